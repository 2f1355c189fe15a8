"""A host's answer as entries of the report, lines of the summary and findings. Only the report has every file."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._types import Json
from ...module_utils._units import size_text, time_text
from .orders import Hold

_MAX_LINES = 10
_MAX_NAMES = 3
_BY_HAND = "Delete it by hand once you do not need it."
_IF_INTENDED = "run once with -e lifeboat_accept=retention_held."
_REASONS = {
    "manifest": (
        "its manifest is damaged, cannot be read, or is from a later release",
        "Check its manifest and who may read it, upgrade lifeboat.kube, or delete the snapshot by hand.",
    ),
    "stranger": (
        "its manifest fits this cluster only in part, so the cluster was wiped, or another has its CA or its data",
        "If the cluster has lost its data, restore it. Otherwise give each cluster its own folder, or delete by hand.",
    ),
    "changed": (
        "it is damaged or was replaced, as it differs from its manifest, and it counts for no rule",
        "Check the storage, then delete it by hand.",
    ),
    "future": ("it is dated after this run, so a clock has jumped", f"Check the controller's clock. {_BY_HAND}"),
    "pause": (
        "only a long pause in the snapshots makes it too old, and a clock that has jumped looks the same",
        f"It goes later by itself. If the date is right and it is to go now, {_IF_INTENDED}",
    ),
    "fuller": (
        "it has over twice the keys of the new snapshot, so the cluster may have lost data",
        f"If it has, restore it. If it has shrunk on purpose, {_IF_INTENDED}",
    ),
    "source": ("the open plan {detail} restores it", "Finish that plan, or run lifeboat.kube.undo."),
    "linked": ("a symbolic link in the folder leads to it", "Remove the link to let it go."),
    "locked": ("it is under {detail}", "It goes once the lock has ended. Let the rules keep it for as long."),
}


def held(hold: Hold, host: str, where: str = "") -> Finding:
    return warning(
        "retention_held", f"No old snapshot is deleted{where and f' from {where}'}: {hold[0]}.", hold[1], host
    )


def failed(error: Json, host: str, what: str = "Old snapshots could not be deleted") -> Finding:
    return blocker("retention_failed", f"{what}: {error['message']}", error["fix"], host)


def _grouped(entries: list[Json], key: Callable[[Json], object]) -> Iterator[tuple[Json, str]]:
    """The first entry of each group, and some of the group's names."""
    groups: dict[object, list[Json]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    for group in groups.values():
        more = f" and {len(group) - _MAX_NAMES} more" if len(group) > _MAX_NAMES else ""
        yield group[0], ", ".join(str(entry["name"]) for entry in group[:_MAX_NAMES]) + more


def findings(place: Json, host: str) -> Iterator[Finding]:
    where = place["where"]
    for first, listed in _grouped(place["held"], lambda entry: (entry["reason"], entry["detail"].partition(" ")[0])):
        if first["reason"] == "new":
            yield held(
                (f"the new one, {listed}, is gone, has changed or has no manifest", "Check the storage."), host, where
            )
        else:
            why, fix = _REASONS[first["reason"]]
            each = "" if listed == first["name"] else "For each, "
            why = why.format(detail=first["detail"])
            message = f"Kept in {where}: {listed}. {each}{why if each else why[0].upper() + why[1:]}."
            yield warning("retention_held", message, fix, host)
    for first, listed in _grouped(place["failed"], lambda entry: (entry["name"] is None, entry["fix"])):
        yield failed(first, host, f"{where} could not be pruned{f' of {listed}' if first['name'] else ''}")
    if place.get("keeps_versions"):
        message = f"{where} is versioned, so what was deleted is hidden, and still takes space."
        yield info("retention_held", message, "Add a lifecycle rule that expires noncurrent versions.", host)


def entries(place: Json, cluster: str, host: str) -> Iterator[Json]:
    for each in place["going"]:
        facts = {"created": time_text(each["run"]), "size": each["size"], "deleted": each["deleted"]}
        yield {"cluster": cluster, "host": host, "path": f"{place['where']}/{each['name']}", **facts}


def lines(place: Json, host: str, *, check_mode: bool) -> Iterator[str]:
    going = [each for each in place["going"] if each["deleted"] or check_mode]
    verb = "would delete" if check_mode else "deleted"
    if not going:
        if check_mode and not place["failed"]:
            yield f"{host}: {verb} nothing from {place['where']}"
        return
    amount = f"{len(going)} old snapshot{'s' * (len(going) > 1)} ({size_text(sum(each['size'] for each in going))})"
    yield f"{host}: {verb} {amount} from {place['where']}"
    yield from (f"  {each['name']}" for each in going[:_MAX_LINES])
    if len(going) > _MAX_LINES:
        yield f"  and {len(going) - _MAX_LINES} more, which -v lists"
    if place.get("keeps_versions"):
        yield "  The bucket is versioned: they take space until a lifecycle rule expires noncurrent versions."
