"""How a run ended, in plain sentences."""

from __future__ import annotations

from ....module_utils._types import Json
from ..._codes import AGENT_CODES, blockers
from .wording import counted, names, span, when

TITLES = {
    "cluster_reset": "Cluster reset",
    "rancher_cluster_restore": "Restore through Rancher",
    "rancher_cluster_snapshot": "Snapshot through Rancher",
    "rancher_server_backup": "Rancher backup",
    "rancher_server_cleanup": "Rancher cleanup",
    "rancher_server_rollback": "Rancher rollback",
}
_SENTENCES = {
    "reset": "The cluster has a quorum again, and is verified.",
    "undone": "The earlier data is back, and the cluster is verified.",
    "verified": "The members agree, and every API server and kubelet that was found is up to date.",
    "purged": "The set-aside data is deleted. No earlier restore can be undone.",
    "cleaned": "Nothing of Rancher's is left but what the plan spares.",
    "unchanged": "There was nothing left to do, and nothing was changed.",
}


def _restored(report: Json) -> str:
    if version := report.get("rancher_version"):
        return f"Rancher {version} was restored from the backup, and is ready."
    created = (report.get("snapshot") or {}).get("created")
    target = f"its state of {when(created)}" if created else "the snapshot"
    return f"The cluster was restored to {target}, and verified."


def _saved(report: Json) -> str:
    if backup := report.get("backup"):
        return f"Rancher was backed up, {'and the file is' if backup['verified'] else 'but the file is NOT'} verified."
    offsite = sum(bool(each.get("url")) for each in report["saved"])
    return f"Saved and verified {counted(len(report['saved']), 'snapshot')}, with {offsite or 'none'} in S3."


def _lapses(report: Json) -> int:
    """How many clusters did not pass their audit or their drill."""
    audits = sum(each["status"] in ("failed", "unreachable") for each in report.get("fleet", []))
    return int(audits or sum(each["outcome"] != "passed" for each in report.get("drills", [])))


def _share(some: int, total: int, noun: str) -> str:
    return f"The {noun}" if total == 1 else f"{some} of {counted(total, noun)}"


def _audited(report: Json) -> str:
    fleet = report["fleet"]
    if bad := _lapses(report):
        return f"{_share(bad, len(fleet), 'cluster')} did not pass the audit."
    warned = sum(each["status"] == "warning" for each in fleet)
    return f"{counted(len(fleet), 'cluster')} passed the audit" + (f", {warned} with warnings." if warned else ".")


def _drilled(report: Json) -> str:
    drills = report["drills"]
    if bad := _lapses(report):
        return f"{_share(bad, len(drills), 'drill')} failed."
    return f"{counted(len(drills), 'snapshot')} restored into a throw-away etcd, with the right content."


def _diagnosed(report: Json) -> str:
    causes = [each for each in report["diagnosis"]["causes"] if each["kind"] == "cause"]
    return f"The likeliest cause: {causes[0]['title']}" if causes else "No known cause was found."


def _achieved(report: Json) -> str | None:
    """A run over many clusters may do its work and fail all the same."""
    for field, describe in (("fleet", _audited), ("drills", _drilled), ("saved", _saved)):
        if report.get(field):
            return describe(report)
    return None


def _failed(report: Json, down: Json | None) -> list[str]:
    steps = report.get("steps", [])
    if down and not down["over"]:
        subject = "Rancher" if report["runbook"] == "rancher_server_rollback" else "the cluster"
        # Another tool may have stopped nothing, and a stop or a start may have worked on only some hosts.
        is_partial = any(step["failed"] and step["name"] in ("fence", "stop", "unfence", "start") for step in steps)
        state = "may still be" if is_partial or any(step["name"] == "cede" for step in steps) else "is still"
        return [
            f"The run failed, and {subject} {state} down.",
            f"The outage began at {when(down['started'])}, and had lasted {span(down['seconds'])} when the run ended.",
        ]
    codes = {each["code"] for each in blockers(report["findings"])}
    if any(step["name"] == "finish" for step in steps) and codes and codes <= set(AGENT_CODES):
        return ["The servers are restored and verified, but some kubelets are not."]
    if down:
        return ["The servers are back, but the result is not verified."]
    if report.get("hosts") and report["runbook"] != "purge" and not report.get("resumed"):
        return ["The run failed before its outage began."]
    return ["The run failed."]


def _sentences(report: Json, down: Json | None) -> list[str]:
    outcome, found = report["outcome"], len(blockers(report["findings"]))
    if achieved := _achieved(report):
        if outcome not in ("failed", "blocked") or _lapses(report):
            return [achieved]
        return [f"The run failed on {counted(found, 'finding')}.", achieved]
    if outcome == "blocked":
        return [f"{counted(found, 'finding')} stopped this run, and nothing was changed."]
    if outcome == "failed":
        return _failed(report, down)
    if outcome == "planned":
        return ["This is a plan. Nothing has been changed."]
    if outcome == "passed":
        scope = " of this snapshot" if report["snapshot"] else ", but no snapshot was checked"
        return [f"Nothing blocks a restore{scope}."]
    describe = {"restored": _restored, "saved": _saved, "diagnosed": _diagnosed}.get(outcome)
    return [describe(report) if describe else _SENTENCES.get(outcome, f"The run ended as {outcome}.")]


def sentences(report: Json, down: Json | None) -> list[str]:
    """The first is the page's heading. down is the timeline's outage."""
    found = _sentences(report, down)
    if accepted := [each["code"] for each in report["findings"] if each.get("accepted")]:
        found.append(f"The operator accepted what would have failed the run: {names(accepted, 4)}.")
    if report.get("resumed") and report["outcome"] != "passed":
        found.append("An earlier run began this plan, and may have stopped the cluster. Times are of this run alone.")
    return found
