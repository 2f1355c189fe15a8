"""A run's report. docs/reports.md describes the format."""

from __future__ import annotations

from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._types import Json
from ...module_utils._units import time_text
from .._checks.hosts import on_host
from .._codes import blockers, settle
from .._evidence import election
from . import outage

FORMAT = 1
_SUCCESS = {
    "restore": "restored",
    "cluster_reset": "reset",
    "undo": "undone",
    "purge": "purged",
    "snapshot": "saved",
    "verify": "verified",
    "audit": "audited",
    "drill": "drilled",
    "rancher_cluster_restore": "restored",
    "rancher_cluster_snapshot": "saved",
}
_SECTION_FIELDS = ("retention", "bundles", "fleet", "drills")
_SAVED_FACTS = ("path", "cluster", "sha256", "size", "revision", "key_count", "created")


def _step_findings(steps: list[Json]) -> list[Finding]:
    found = []
    for entry in steps:
        if (entry["error"] or {}).get("code") == "agent_not_restarted":
            continue  # The verdict has it.
        if error := entry["error"]:
            # The verification decides about a worker that went silent: it may have restarted all the same.
            report = warning if entry["step"] == "agents" else blocker
            message = f"Step {entry['step']} failed: {error['message']}"
            found.append(report(error["code"], message, error["fix"], entry["host"]))
        elif restarted := entry["result"].get("restarted"):
            message = "It held Rancher's restore up, so its rke2 service was restarted."
            found += [warning("rancher_windows_restarted", message, "Check its pods.", name) for name in restarted]
        elif note := entry["result"].get("note"):
            found.append(info("safety_snapshot_failed", note, "Use lifeboat.kube.undo to go back.", entry["host"]))
        else:
            found += [on_host(each, each["host"] or entry["host"]) for each in entry["result"].get("findings", [])]
    return found


def _timeline(steps: list[Json], origin: float) -> list[Json]:
    timeline = []
    for name in dict.fromkeys(entry["step"] for entry in steps):
        own = [entry for entry in steps if entry["step"] == name]
        started = min(entry["started"] for entry in own)
        timeline.append(
            {
                "name": name,
                "hosts": sorted(entry["host"] for entry in own),
                "started": time_text(started),
                "offset": round(started - origin, 1),
                "seconds": round(max(entry["finished"] for entry in own) - started, 1),
                "failed": any(entry["error"] for entry in own),
                "failed_hosts": sorted(entry["host"] for entry in own if entry["error"]),
            }
        )
    return timeline


def _parts(decision: Json) -> Json:
    """What the plan asks of each host."""
    plan = decision["plan"] or {}
    parts = plan.get("parts", {})
    return {
        "hosts": {name: part["role"] for name, part in parts.items()},
        "sources": {name: part["source"]["kind"] for name, part in parts.items() if part.get("source")},
        "agents": decision.get("agents", []),
        "powered_off": plan.get("vouched", []),
        "delegate": plan.get("delegate"),
        "undoes": plan.get("undoes"),
        "resumed": bool(decision.get("resumed")),
        "purge": [
            {"host": name, "path": each["path"], "size": each["size"]}
            for name, part in sorted(parts.items())
            for each in part.get("delete", [])
        ],
    }


def _results(steps: list[Json], name: str) -> list[Json]:
    done = sorted((each for each in steps if each["step"] == name and not each["error"]), key=lambda each: each["host"])
    return [{"host": each["host"], **each["result"]} for each in done]


def _outcome(request: Json, decision: Json, steps: list[Json], verdict: Json | None, failed: bool) -> str:
    if not steps and verdict is None:
        has_failed = decision["apply"] or (failed and decision["outcome"] != "blocked")
        return "failed" if has_failed else str(decision["outcome"])
    if failed or (decision["apply"] and not _results(steps, "finish")):
        return "failed"
    return _SUCCESS[request["runbook"]]


def build(request: Json, decision: Json, steps: list[Json], verdict: Json | None, now: float) -> Json:
    # A failed step cannot be accepted afterwards.
    sections = decision.get("sections", [])
    added = settle([each for section in sections for each in section["findings"]], request["options"]["accept"])
    findings = settle([*decision["findings"], *_step_findings(steps), *(verdict or {}).get("findings", []), *added], [])
    plan = decision["plan"] or {}
    outcome = _outcome(request, decision, steps, verdict, bool(blockers(findings)))
    timeline = _timeline(steps, request["started"])
    down = outage.find(timeline, now - request["started"])
    return {
        "format": FORMAT,
        "runbook": request["runbook"],
        "outcome": outcome,
        "plan_id": plan.get("id") if outcome not in ("blocked", "passed") else None,
        "findings": findings,
        "started": time_text(request["started"]),
        "finished": time_text(now),
        "check_mode": request["check_mode"],
        "clusters": decision["clusters"],
        "accepted": request["options"]["accept"],
        "command": decision.get("command") if outcome in ("planned", "failed") else None,
        "snapshot": plan.get("snapshot"),
        **_parts(decision),
        "seed": plan.get("seed") or election.seed(steps),
        "deleted_nodes": plan.get("delete_nodes", []),
        "loss": decision["loss"],
        "steps": timeline,
        "outage": down,
        "outage_seconds": down["seconds"] if down and down["over"] else None,
        "saved": [
            {"host": each["host"], "url": each.get("url"), **{name: each[name] for name in _SAVED_FACTS}}
            for each in _results(steps, "save")
        ],
        "safety_snapshot": next(
            ({"host": r["host"], "path": r["path"]} for r in _results(steps, "safety") if "path" in r), None
        ),
        **{name: [each for part in sections for each in part["fields"].get(name, [])] for name in _SECTION_FIELDS},
        "kept": {
            **{each["host"]: each["path"] for each in _results(steps, "keep")},
            **{each["host"]: each["state_copy"] for each in _results(steps, "delegate") if each.get("state_copy")},
        },
        "set_aside": {each["host"]: each["path"] for each in _results(steps, "set_aside") if each["path"]},
    }
