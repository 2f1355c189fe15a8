"""Runs one step on one host, and only if the journal and the receipts allow it."""

from __future__ import annotations

from collections.abc import Callable

from .._distributions.registry import distribution_for
from .._distributions.rke1.archive import MAX_STATE_SIZE
from .._errors import LifeboatError
from .._etcd.client import Etcd
from .._host import files
from .._types import Json, Progress
from . import closing, delegation, jobs, outage, preparation, receipts, recovery, survivors
from .context import Context
from .journal import Journal
from .workspace import Workspace


def _is_done(operation: Json, step: str) -> bool:
    return bool(operation["steps"].get(step, {}).get("finished"))


def _how_far(context: Context) -> Json:
    return {"staged": _is_done(context.operation, "stage"), "adopted": "adopt" in context.operation["steps"]}


_HANDLERS: dict[str, Callable[[Context], Json]] = {
    "claim": _how_far,
    "lock": _how_far,
    "stage": preparation.stage,
    "safety": preparation.safety,
    "equip": survivors.equip,
    "fence": outage.fence,
    "elect": survivors.elect,
    "capture": survivors.capture,
    "set_aside": outage.set_aside,
    "restore": outage.restore,
    "rejoin": recovery.rejoin,
    "quorum": recovery.quorum,
    "attach": recovery.attach,
    "join": recovery.join,
    "unfence": recovery.unfence,
    "prune": recovery.prune,
    "place": delegation.place,
    "keep": delegation.keep,
    "cede": delegation.cede,
    "adopt": delegation.adopt,
    "purge": closing.purge,
    "finish": closing.finish,
}
NAMES = (*_HANDLERS, "agents")
_LOCKING = ("claim", "lock")
# The other steps establish something that a reboot can undo, so a resumed run repeats them.
_ONCE = ("stage", "equip", "safety", "elect", "capture", "set_aside", "restore", "prune", "purge", "keep", "adopt")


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
    if order["inputs"].get("again") or not (step in _ONCE and _is_done(operation, step)):
        journal.begin(operation, step)
        context = Context(
            host=order["host"],
            layout=order["layout"],
            workspace=workspace,
            journal=journal,
            operation=operation,
            inputs=order["inputs"],
            timeout=order["timeout"],
            progress=progress,
        )
        journal.end(operation, step, _HANDLERS[step](context))
    return dict(operation["steps"][step]["result"])


def _restart_agent(order: Json) -> Json:
    """Needs no journal: it is harmless at any time, and a worker has none."""
    _require_turn(order["plan"], order)
    inputs = order["inputs"]
    distribution_for(order["layout"]).restart_agent(inputs.get("own_token"), inputs.get("cluster"), order["timeout"])
    return {}


def _credentials(layout: Json) -> Json | None:
    """Read anew for each run, as they are secret and so are not in the journal."""
    if admitted := distribution_for(layout).credentials():
        etcd = Etcd(layout["etcd"]["endpoint"])
        member_ids = [member["id"] for member in etcd.members()]
        return {**admitted, "cluster_id": etcd.status()["cluster_id"], "member_ids": member_ids}
    return None


def run(order: Json) -> Json:
    """Return the step's `result`, its `error`, or its `progress` if it needs another call."""
    if order["step"] == "agents":
        return {"result": _restart_agent(order)}
    workspace = Workspace(order["layout"]["state_dir"])
    answer = jobs.run(
        workspace,
        f"{order['run']}-{order['step']}",
        lambda progress: _perform(order, workspace, progress),
        lock="walk",
        timeout=order["timeout"],
        patience=order["patience"],
    )
    if answer.get("result", {}).get("serves"):
        answer["result"]["credentials"] = _credentials(order["layout"])
    if order["step"] == "cede" and "result" in answer:
        state = files.read_text(workspace.staged_state(order["plan"]["id"]), MAX_STATE_SIZE)
        answer["result"]["credentials"] = {"rke_state": state} if state else None
    return answer
