"""The text that ends a run: what happened, and what to type next."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._types import Json
from ...module_utils._units import size_text
from .. import _awx
from .._codes import AGENT_CODES, blockers
from . import command
from .findings import finding_lines
from .plan import plan_lines
from .text import printable

_AFTERWARDS = (
    "revision_not_bumped",
    "node_gone",
    "node_new",
    "node_replaced",
    "member_left_out",
    "token_overridden",
    "server_url_stale",
    "pki_mismatch",
)
_NEEDS_NEW_PLAN = ("rancher_plan_failed", "rancher_request_changed")
_DONE = {
    "saved": "each file has a manifest, and holds every Secret. Keep a copy off these hosts.",
    "audited": "every cluster has a good, fresh snapshot.",
    "drilled": "each snapshot was restored into a throw-away etcd, and its content is right.",
    "verified": "the members agree, and every API server and kubelet that was found is up to date.",
}


def paste(request: Json, text: str) -> Iterator[str]:
    yield f"  {printable(text)}"
    if withheld := request["command"]["withheld"]:
        yield f"  and, as before: {printable(' '.join(withheld))}"
    if _awx.is_job():
        yield "  In AWX, use that playbook's workflow, with those variables as its answers."


def _other_runbook(request: Json, runbook: str) -> str:
    kept = {name: value for name, value in request["command"]["variables"].items() if name != "lifeboat_snapshot"}
    return command.render({**request["command"], "variables": kept}, {}, runbook)


def _way_back(request: Json, report: Json) -> Iterator[str]:
    if safety := report["safety_snapshot"]:
        yield "To go back, restore the safety snapshot:"
        mode = (
            {"lifeboat_rancher_restore_config": "none"}
            if request["options"]["rancher_restore_config"] != "none"
            else {}
        )
        yield from paste(request, command.render(request["command"], {"lifeboat_snapshot": safety["path"], **mode}))


def _failure(request: Json, report: Json) -> Iterator[str]:
    yield f"FAILED: {report['plan_id'] or report['runbook']}"
    if not report["plan_id"]:
        return
    steps = {step["name"] for step in report["steps"]}
    if "finish" in steps and {each["code"] for each in blockers(report["findings"])} <= set(AGENT_CODES):
        yield "The servers are restored and verified. The kubelets named above are not."
    elif "cede" in steps:
        yield "The cluster may be down. What it had before is in the safety snapshot and the copies on each server."
    elif "fence" not in steps:
        yield "This run has stopped nothing."
    elif "unfence" not in steps:
        yield "The cluster is down: it stays fenced until you finish or undo."
    if any(each["code"] in _NEEDS_NEW_PLAN for each in report["findings"]):
        yield "When the cause is fixed, this plans a new request:"
        yield from paste(request, command.render(request["command"], {}))
        return
    yield "When the cause is fixed, this goes on from where it stopped:"
    yield from paste(request, report["command"])
    if "cede" in steps:
        yield from _way_back(request, report)
    elif report["runbook"] in ("restore", "cluster_reset", "rancher_cluster_restore"):
        yield "To go back instead:"
        yield from paste(request, _other_runbook(request, "undo"))


def _success(request: Json, report: Json) -> Iterator[str]:
    outcome = report["outcome"]
    if report["outage_seconds"] is None:
        yield f"{outcome.upper()}: {_DONE.get(outcome) or report['plan_id']}"
        return
    yield f"{outcome.upper()} and verified: {report['plan_id']}, with an outage of {report['outage_seconds']:.0f} s."
    if report["runbook"] == "cluster_reset":
        yield printable(f"The data is {report['seed']}'s.")
    if safety := report["safety_snapshot"]:
        yield printable(f"Safety snapshot: {safety['host']}:{safety['path']}")
    if report["kept"]:
        yield "Copies of the earlier data and credentials are kept until lifeboat.kube.purge."
        yield from _way_back(request, report)
    if report["set_aside"]:
        yield "The earlier data is set aside until lifeboat.kube.purge. To bring it back:"
        yield from paste(request, _other_runbook(request, "undo"))


def _ending(request: Json, decision: Json, report: Json) -> Iterator[str]:
    outcome = report["outcome"]
    if outcome == "blocked":
        yield f"BLOCKED by {len(blockers(report['findings']))} of the findings above. Nothing has been changed."
    elif outcome == "passed":
        yield "PASSED: nothing blocks a restore" + (
            " of this snapshot." if decision["plan"] else ", but no snapshot was checked."
        )
    elif outcome == "unchanged":
        yield (
            f"UNCHANGED: {report['plan_id']} has already finished."
            if report["plan_id"]
            else "UNCHANGED: nothing to purge."
        )
    elif outcome == "planned" and decision["plan"]:
        yield "Nothing has been changed. To apply this plan:"
        yield from paste(request, report["command"])
    elif outcome == "planned" and report["runbook"] == "drill":
        yield "PLANNED: without --check, the drill runs."
    elif outcome == "planned":
        yield printable(f"PLANNED: without --check, a snapshot is saved on {', '.join(decision['saves'])}.")
    elif outcome == "failed":
        yield from _failure(request, report)
    else:
        yield from _success(request, report)


def announcement(request: Json, decision: Json) -> str:
    """Shown before a confirmed plan is applied."""
    return "\n".join(
        ["", *plan_lines(decision, request["started"]), *finding_lines(decision["findings"], with_info=False)]
    )


def _still_relevant(decision: Json, report: Json) -> list[Json]:
    """A walk has shown its warnings with its plan. Only those that leave something to do are repeated."""
    if not decision["apply"]:
        return list(report["findings"])
    if report["outcome"] == "failed":
        return blockers(report["findings"])
    return [each for each in report["findings"] if each not in decision["findings"] or each["code"] in _AFTERWARDS]


def summary(request: Json, decision: Json, report: Json) -> str:
    lines = [""]
    if decision["plan"] and report["outcome"] in ("planned", "passed"):
        lines += plan_lines(decision, request["started"])
    for saved in report["saved"]:
        facts = f"revision {saved['revision']}, {saved['key_count']} keys, {size_text(saved['size'])}, verified"
        lines.append(printable(f"{saved['host']}:{saved['path']} ({facts})"))
        if saved["url"]:
            lines.append(printable(f"  {saved['url']} (read back, and verified)"))
    lines += [printable(line) for section in decision.get("sections", []) for line in section["lines"]]
    lines += finding_lines(_still_relevant(decision, report), with_info=request["runbook"] == "preflight")
    return "\n".join([*lines, "", *_ending(request, decision, report), ""]).replace("\n\n\n", "\n\n")
