"""Runs one step on one host, and only if the journal and the receipts allow it."""

from __future__ import annotations

from collections.abc import Callable

from .._distributions.registry import distribution_for
from .._errors import LifeboatError
from .._host import systemd
from .._host.waiting import retry
from .._types import Json, Progress
from . import closing, jobs, outage, preparation, receipts
from .context import Context
from .journal import Journal
from .workspace import Workspace

_HANDLERS: dict[str, Callable[[Context], Json]] = {
    "claim": lambda context: {"staged": _is_done(context.operation, "stage")},
    "lock": lambda context: {"staged": _is_done(context.operation, "stage")},
    "stage": preparation.stage,
    "safety": preparation.safety,
    "fence": outage.fence,
    "set_aside": outage.set_aside,
    "restore": outage.restore,
    "rejoin": outage.rejoin,
    "quorum": outage.quorum,
    "unfence": outage.unfence,
    "purge": closing.purge,
    "finish": closing.finish,
}
NAMES = (*_HANDLERS, "agents")
_LOCKING = ("claim", "lock")
# The other steps establish something that a reboot can undo, so a resumed run repeats them.
_ONCE = ("stage", "safety", "set_aside", "restore", "purge")


def _is_done(operation: Json, step: str) -> bool:
    return bool(operation["steps"].get(step, {}).get("finished"))


def _require_turn(plan: Json, order: Json) -> None:
    step, host = order["step"], order["host"]
    hosts = next((each["hosts"] for each in plan["steps"] if each["name"] == step), None)
    if hosts is None or (host not in hosts and step != "agents"):
        raise LifeboatError(f"Plan {plan['id']} has no step {step} for {host}.", "Run the whole playbook.", "locked")
    if absent := receipts.missing(plan, step, order["epoch"], order["receipts"]):
        message = f"Step {step} must wait: {absent[0][1]} has given no receipt for step {absent[0][0]}."
        raise LifeboatError(message, "Run the whole playbook.", "locked")


def _perform(order: Json, workspace: Workspace, progress: Progress) -> Json:
    step, journal = order["step"], Journal(workspace)
    if step in _LOCKING:
        _require_turn(order["plan"], order)
        operation = journal.claim(order["plan"], order["epoch"], order["run"])
    else:
        operation = journal.authorize(order["plan"]["id"], order["epoch"], order["run"])
        _require_turn(operation["plan"], order)
    if not (step in _ONCE and _is_done(operation, step)):
        journal.begin(operation, step)
        context = Context(
            host=order["host"],
            layout=order["layout"],
            distribution=distribution_for(order["layout"]),
            workspace=workspace,
            journal=journal,
            operation=operation,
            inputs=order["inputs"],
            timeout=order["timeout"],
            progress=progress,
        )
        journal.end(operation, step, _HANDLERS[step](context))
    return dict(operation["steps"][step]["result"])


def _restart_kubelet(order: Json) -> Json:
    """Needs no journal: it is harmless at any time, and a worker has none."""
    _require_turn(order["plan"], order)
    unit = order["layout"]["kubelet"]["unit"]
    earlier = systemd.state(unit)["pid"]
    systemd.start(unit, again=True)

    def running() -> None:
        if systemd.state(unit)["pid"] in (0, earlier):
            raise LifeboatError("It has no new process.")

    retry(running, timeout=min(order["timeout"], 100), what="the kubelet to start", fix="Read `journalctl -u kubelet`.")
    return {}


def run(order: Json) -> Json:
    """Return the step's `result`, its `error`, or its `progress` if it needs another call."""
    if order["step"] == "agents":
        return {"result": _restart_kubelet(order)}
    workspace = Workspace(order["layout"]["state_dir"])
    return jobs.run(
        workspace,
        f"{order['run']}-{order['step']}",
        lambda progress: _perform(order, workspace, progress),
        lock="walk",
        timeout=order["timeout"],
        patience=order["patience"],
    )
