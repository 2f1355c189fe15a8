"""A Rancher runbook's report, and the text that ends its run."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._types import Json
from .._codes import blockers
from .._output import report as reports
from .._output.findings import finding_lines
from .._output.summary import paste
from .._output.text import printable
from .engine import Outcome, plan_lines
from .run import Runbook


def build(request: Json, runbook: Runbook, outcome: Outcome, now: float) -> Json:
    """With every field that the other runbooks' reports have."""
    clusters = [{"name": outcome.cluster, "distribution": "rancher"}] if outcome.cluster else []
    blank = {"findings": [], "plan": None, "apply": False, "outcome": outcome.name, "clusters": clusters}
    report = reports.build(request, {**blank, "loss": outcome.proposal.loss}, [], None, now)
    report.update(outcome.proposal.report, findings=outcome.findings, steps=outcome.steps)
    for result in outcome.operation.results.values() if outcome.operation else []:
        report.update(result.get("report", {}))
    if outcome.plan and outcome.name != "blocked" and runbook.destructive:
        report["plan_id"] = outcome.plan["id"]
        report["command"] = outcome.command if outcome.name in ("planned", "failed") else None
    return report


def _ending(request: Json, runbook: Runbook, outcome: Outcome, report: Json) -> Iterator[str]:
    if outcome.name == "blocked":
        yield f"BLOCKED by {len(blockers(outcome.findings))} of the findings above. Nothing has been changed."
    elif outcome.name == "unchanged":
        yield (
            f"UNCHANGED: {report['plan_id']} has already finished."
            if report["plan_id"]
            else "UNCHANGED: nothing to do."
        )
    elif not report["command"] and outcome.name in ("planned", "failed"):
        yield f"{outcome.name.upper()}: {request['runbook']}"
    elif outcome.name == "planned":
        yield "Nothing has been changed. To apply this plan:"
        yield from paste(request, report["command"])
    elif outcome.name == "failed":
        yield f"FAILED: {report['plan_id']}"
        yield "When the cause is fixed, this goes on from where it stopped:"
        yield from paste(request, report["command"])
    elif outcome.operation:
        yield from map(printable, runbook.closing(outcome.operation))


def summary(request: Json, runbook: Runbook, outcome: Outcome, report: Json) -> str:
    plan = list(plan_lines(runbook, outcome)) if outcome.name == "planned" else []
    shown = blockers(outcome.findings) if outcome.name == "failed" else outcome.findings
    lines = ["", *plan, *finding_lines(shown, with_info=False), "", *_ending(request, runbook, outcome, report), ""]
    return "\n".join(lines).replace("\n\n\n", "\n\n")
