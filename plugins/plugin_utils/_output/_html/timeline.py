"""A run's steps, laid out on one axis."""

from __future__ import annotations

from ....module_utils._types import Json
from .. import outage
from .wording import percent, seconds_at

_TITLES = {
    "claim": "Lock the first server",
    "lock": "Lock the other servers",
    "export": "Fetch the snapshot",
    "stage": "Stage the new data",
    "equip": "Get the tools ready",
    "place": "Put the copy in place",
    "safety": "Take a safety snapshot",
    "keep": "Copy data and credentials",
    "fence": "Fence the servers",
    "cede": "Hand over",
    "delegate": "Rancher or rke works",
    "adopt": "Note what was restored",
    "elect": "Choose the survivor",
    "capture": "Copy its data",
    "set_aside": "Set the old data aside",
    "restore": "Put the data in place",
    "rejoin": "Start etcd",
    "quorum": "Wait for a quorum",
    "attach": "Start servers without etcd",
    "join": "Join the other members",
    "unfence": "Start the control plane",
    "prune": "Delete Nodes",
    "agents": "Restart the kubelets",
    "finish": "Close the journal",
    "purge": "Delete set-aside data",
    "save": "Save and verify",
    "bundle": "Store the recovery bundle",
    "retention": "Apply the retention",
}
_RANCHER_TITLES = {
    "backup": "Back up and read back",
    "quiet": "End other restores",
    "safety": "Take a safety backup",
    "stop": "Stop Rancher",
    "migrate": "Migrate the CRDs",
    "compare": "Compare with the backup",
    "helm": "Roll the release back",
    "start": "Start Rancher",
    "delete": "Delete Rancher's objects",
    "verify": "Look for leftovers",
}


def _placed(report: Json) -> list[Json]:
    """A step without an offset has only whole seconds, so it is kept from starting before the last one has ended."""
    steps, end = [], 0.0
    for step in report["steps"]:
        offset = step.get("offset", max(seconds_at(step["started"]) - seconds_at(report["started"]), end))
        steps.append({**step, "offset": offset})
        end = offset + step["seconds"]
    return steps


def _unrecorded(steps: list[Json], has_outage: bool) -> list[Json]:
    """Planning and verifying change nothing and so are no steps, but they take their time."""
    blank = {"name": "", "hosts": [], "failed": False}
    found = [{**blank, "title": "Check and plan", "offset": 0, "seconds": steps[0]["offset"]}]
    if has_outage and steps[-1]["name"] == "finish":
        start = max(step["offset"] + step["seconds"] for step in steps[:-1])
        found.append({**blank, "title": "Verify", "offset": start, "seconds": steps[-1]["offset"] - start})
    return [each for each in found if each["seconds"] > 0]


def _bar(entry: Json, length: float) -> Json:
    seconds = max(entry["seconds"], length / 200)
    return {**entry, "x": percent(min(entry["offset"], length - seconds), length), "width": percent(seconds, length)}


def lay_out(report: Json) -> Json | None:
    if not report.get("steps"):
        return None
    steps = _placed(report)
    ends = [step["offset"] + step["seconds"] for step in steps]
    length = max(seconds_at(report["finished"]) - seconds_at(report["started"]), *ends)
    down = report.get("outage") or outage.find(steps, length)
    if down:
        down = {**down, "seconds": report.get("outage_seconds") or down["seconds"]}
        end = down["offset"] + down["seconds"]
        length = max(length, end) if down["over"] else max(end, *ends)
    titles = _RANCHER_TITLES if report["runbook"].startswith("rancher_server_") else _TITLES
    rows = []
    for step in sorted([*_unrecorded(steps, bool(down)), *steps], key=lambda step: step["offset"]):
        title = step.get("title") or titles.get(step["name"]) or step["name"].replace("_", " ").capitalize()
        is_down = bool(down and 0 <= step["offset"] + step["seconds"] / 2 - down["offset"] <= down["seconds"])
        rows.append({**_bar(step, length), "title": title, "is_down": is_down})
    return {"rows": rows, "length": length, "outage": down and _bar(down, length)}
