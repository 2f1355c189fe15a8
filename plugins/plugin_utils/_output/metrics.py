"""What a run has measured, cluster by cluster. module_utils/_metrics merges it into the file."""

from __future__ import annotations

import hashlib

from ...module_utils._types import Json
from .._codes import blockers
from .._runbooks.fleet import Fleet
from ._html.wording import seconds_at
from .text import printable

_LABEL_LENGTH = 200
Reading = tuple[bool, Json]


def _taken(copy: Json | None) -> float:
    return seconds_at(copy["created"]) if copy and copy["created"] else 0


def _snapshot(report: Json, name: str) -> Reading:
    saved = [each for each in report["saved"] if each["cluster"] == name]
    if not saved:
        return False, {}
    newest = max(saved, key=_taken)
    values = {"local_timestamp_seconds": _taken(newest), "size_bytes": newest["size"], "keys": newest["key_count"]}
    if offsite := [_taken(each) for each in saved if each["url"]]:
        values["offsite_timestamp_seconds"] = max(offsite)
    return True, values


def _audit(report: Json, name: str) -> Reading:
    cluster = next((each for each in report["fleet"] if each["name"] == name), None)
    if not cluster or not cluster.get("checked", True):
        return False, {}
    drill = cluster["last_drill"]
    return cluster["status"] != "failed", {
        "local_timestamp_seconds": _taken(cluster["local"]),
        "offsite_timestamp_seconds": _taken(cluster["offsite"]) if cluster["has_offsite"] else None,
        "max_age_seconds": cluster["max_age_seconds"],
        "damaged_snapshots": sum(copy["state"] == "damaged" for copy in cluster["snapshots"]),
        "snapshot_opens": None if cluster["opens"] is None else int(cluster["opens"]),
        "preflight_passed": cluster["preflight"] and int(cluster["preflight"] == "passed"),
        "drill_timestamp_seconds": seconds_at(drill["finished"]) if drill else 0,
        "drill_passed": int(drill["outcome"] == "passed") if drill else None,
        "unfenced_members": len(cluster["unfenced"]),
        "set_aside_bytes": sum(each["size"] or 0 for each in cluster["set_aside"]),
    }


def _drill(report: Json, name: str) -> Reading:
    drill = next((each for each in report["drills"] if each["cluster"] == name), None)
    if not drill or drill["outcome"] != "passed":
        return False, {}
    return True, {
        "snapshot_timestamp_seconds": _taken(drill["snapshot"]) or None,
        "restore_duration_seconds": drill["restore_seconds"],
        "keys": drill["key_count"],
    }


_READERS = {"snapshot": _snapshot, "audit": _audit, "drill": _drill}


def _shown(label: str) -> str:
    return printable(label)[:_LABEL_LENGTH]


def identified(request: Json, report: Json, node_results: dict[str, Json]) -> list[Json]:
    """The clusters whose fingerprint this run has learned, each with its name, label and hosts."""
    if report["fleet"]:
        return [each for each in report["fleet"] if each["distribution"] and each["status"] != "unreachable"]
    fleet = Fleet(request, node_results, [])
    return [
        {**described, "hosts": [host.name for host in situation.cluster.hosts]}
        for described, situation in zip(fleet.described(), fleet.situations)
    ]


def order(request: Json, report: Json, clusters: list[Json]) -> Json:
    # Anyone can read the file, so it lists no addresses.
    keys = {
        name: hashlib.sha256(ascii((name, address)).encode()).hexdigest()[:12]
        for name, address in request["hosts"].items()
    }
    # A finding about a whole cluster lists its hosts.
    blamed = [{each["host"], *each["host"].split(", ")} for each in blockers(report["findings"])]
    placed: set[str] = set()
    measured = []
    for cluster in clusters:
        names = set(cluster["hosts"])
        placed |= names
        is_done, values = _READERS[report["runbook"]](report, cluster["name"])
        measured.append(
            {
                "id": cluster["name"],
                "label": _shown(cluster["label"]),
                "hosts": [keys[name] for name in names],
                "succeeded": is_done and all(map(names.isdisjoint, blamed)),
                "values": values,
            }
        )
    unplaced = set(keys) - placed
    is_explained = not all(each["succeeded"] for each in measured) and all(map(unplaced.isdisjoint, blamed))
    finished = seconds_at(report["finished"])
    return {
        "runbook": report["runbook"],
        "finished": finished,
        "seconds": finished - seconds_at(report["started"]),
        "clusters": measured,
        "play": list(map(_shown, keys)),
        "unplaced": {_shown(name): keys[name] for name in unplaced},
        "has_stray_failure": report["outcome"] in ("blocked", "failed") and not is_explained,
    }
