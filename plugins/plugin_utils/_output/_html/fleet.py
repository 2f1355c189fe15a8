"""An audit's clusters, the worst first, with their snapshots' ages drawn against the limit."""

from __future__ import annotations

from ....module_utils._types import Json
from .wording import counted, names, percent, size

_WORST_FIRST = ("failed", "unreachable", "warning", "ok")
# Each bar is to the scale of its own cluster's limit, so that the limits line up.
_LIMITS_SHOWN = 1.5
_ONE_SCREEN = 12


def _age(where: str, copy: Json | None, limit: float) -> Json:
    if not copy or copy["age_seconds"] is None:
        return {"where": where, "seconds": None, "exists": bool(copy)}
    seconds, scale = copy["age_seconds"], limit * _LIMITS_SHOWN
    bar = {"width": percent(max(seconds, scale / 100), scale), "limit": percent(limit, scale)}
    return {"where": where, "seconds": seconds, "is_over": seconds > limit, **bar}


def _remarks(cluster: Json) -> list[str]:
    remarks = []
    if damaged := sum(copy["state"] == "damaged" for copy in cluster["snapshots"]):
        remarks.append(counted(damaged, "damaged file"))
    if cluster["unfenced"]:
        remarks.append(f"Unfenced: {names(cluster['unfenced'], 3)}")
    if cluster["set_aside"]:
        remarks.append(f"{size(sum(each['size'] or 0 for each in cluster['set_aside']))} set aside")
    return remarks


def _files(cluster: Json) -> list[Json]:
    """Those that the verdict rests on, and those that need a hand."""
    damaged = [copy for copy in cluster["snapshots"] if copy["state"] == "damaged"]
    aside = [{**each, "state": "set aside"} for each in cluster["set_aside"]]
    return [*filter(None, (cluster["local"], cluster["offsite"])), *damaged, *aside]


def rows(fleet: list[Json]) -> list[Json]:
    found = []
    for cluster in sorted(fleet, key=lambda each: (_WORST_FIRST.index(each["status"]), each["label"])):
        ages = [_age("Local", cluster["local"], cluster["max_age_seconds"])]
        if cluster["has_offsite"]:
            ages.append(_age("Off-site", cluster["offsite"], cluster["max_age_seconds"]))
        found.append({**cluster, "ages": ages, "remarks": _remarks(cluster), "files": _files(cluster)})
    return found


def split(clusters: list[Json]) -> tuple[list[Json], list[Json]]:
    """What stands above the findings, and what below: the clusters that passed must not bury them."""
    if len(clusters) <= _ONE_SCREEN:
        return clusters, []
    failed = sum(each["status"] in ("failed", "unreachable") for each in clusters)
    return clusters[:failed], clusters[failed:]
