"""When a run gets a diagnosis, and how it joins the report and the last words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ...module_utils._errors import LifeboatError, failure
from ...module_utils._types import Json
from .._codes import blockers
from .._output.publication import publish
from .._output.text import printable
from . import bundle, ranking, text
from .advice import Advice
from .redaction import Redactor

# Any other blocker is about the input, and says all that there is to say.
_EXPLAINED_BY_LOGS = frozenset({
    "cluster_split", "etcd_unreadable", "member_running", "no_cluster", "quorum_lost", "rancher_agent_down",
    "rancher_busy", "rancher_paused", "reset_unavailable",
})  # fmt: skip


@dataclass
class Result:
    diagnosis: Json
    # For the bundle: what is known of the hosts, and the digests, each with its host.
    state: Json = field(default_factory=dict)
    logs: list[Json] = field(default_factory=list)
    clusters: list[Json] = field(default_factory=list)


def is_wanted(report: Json) -> bool:
    codes = {finding["code"] for finding in blockers(report["findings"])}
    if report["outcome"] == "blocked":
        return bool(codes & _EXPLAINED_BY_LOGS) and "variable_invalid" not in codes
    return report["outcome"] in ("failed", "diagnosed")


def errors(report: Json) -> list[tuple[str | None, str]]:
    return [(finding["host"] or None, finding["message"]) for finding in blockers(report["findings"])]


def _inquire(inquiry: Callable[[], Result], redactor: Redactor) -> tuple[Result, str | None]:
    """Whatever goes wrong here must not hide how the run has ended."""
    try:
        return inquiry(), None
    except Exception as error:
        gap = ranking.log_summary(None, {"source": "diagnosis", "problem": failure(error)["message"]}, redactor)
        return Result(ranking.diagnosis([], [gap], Advice(None, {}), redactor)), f"No diagnosis: {gap['problem']}"


def _save(request: Json, report: Json, result: Result, redactor: Redactor) -> tuple[list[str], str | None]:
    if not request["options"]["support_bundle"]:
        return [], None
    if request["check_mode"]:
        return ["With --check, no support bundle is written."], None
    try:
        path = bundle.write(request, report, result.state, result.logs, redactor)
    except LifeboatError as error:
        problem = printable(f"No support bundle was written. {error.message} {error.fix}")
        return [problem], problem
    report["support_bundle"] = path
    return [printable(f"Support bundle: {path} (redacted, but read it before you share it)")], None


def conclude(
    request: Json, report: Json, inquiry: Callable[[], Result], redactor: Redactor, summary: Callable[[Json], str]
) -> tuple[str, Json]:
    """Returns the text that ends the run, and what it publishes. summary gives the text without a diagnosis."""
    result, crash = _inquire(inquiry, redactor)
    findings = [{**each, "message": redactor.text(each["message"])} for each in report["findings"]]
    report = {**report, "findings": findings, "diagnosis": result.diagnosis}
    report["clusters"] = report["clusters"] or result.clusters
    notes, problem = _save(request, report, result, redactor)
    section = "\n".join([*text.lines(result.diagnosis, is_brief=report["outcome"] != "diagnosed"), *notes])
    # The last words are the last paragraph.
    before, _, last_words = summary(report).rpartition("\n\n")
    published = publish(request, report)
    words = f"{before}\n\n{section}\n\n{last_words}".replace("\n\n\n", "\n\n")
    return words, {**published, "error": published["error"] or crash or problem}
