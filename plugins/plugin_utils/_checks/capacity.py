"""Checks of disk space and etcd's quota."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._types import Json
from ...module_utils._units import size_text
from .._evidence.host import Host

# etcd allocates two log segments of 64 MB ahead.
LOG_SIZE = 128 << 20
TOOLS_SIZE = 100 << 20
_SPARE = 32 << 20
_NEAR = 0.8


def disk_space(host: str, needs: list[tuple[Json, int]]) -> Iterator[Finding]:
    """needs pairs a disk with bytes. Those on one file system add up."""
    by_device = defaultdict(list)
    for disk, size in needs:
        if size:
            by_device[disk["device"]].append((disk, size))
    for entries in by_device.values():
        needed, free = sum(size for _, size in entries) + _SPARE, entries[0][0]["free"]
        if needed > free:
            paths = " and ".join(dict.fromkeys(disk["path"] for disk, _ in entries))
            message = f"{size_text(needed)} is needed for {paths}, and {size_text(free)} is free."
            yield blocker("disk_space", message, "Free some space. lifeboat.kube.purge deletes set-aside data.", host)


def quota_today(host: Host) -> Iterator[Finding]:
    quota, size = host.etcd["quota"], host.view.get("size", 0)
    if quota and size > _NEAR * quota:
        message = f"The database takes {size_text(size)} of a quota of {size_text(quota)}."
        yield warning("quota_near", message, "Compact and defragment, or raise quota-backend-bytes.", host.name)


def quota_for(host: Host, size: int, *, was_full: bool) -> Iterator[Finding]:
    quota = host.etcd["quota"]
    if quota and size > _NEAR * quota:
        message = f"The snapshot takes {size_text(size)} of a quota of {size_text(quota)}."
        fix = "Raise quota-backend-bytes first."
        # etcd raises its alarm just below the quota.
        if size >= quota or was_full:
            yield blocker("quota_exceeded", f"{message} The restored etcd would be full again.", fix, host.name)
        else:
            yield warning("quota_near", message, fix, host.name)
