"""The mount table."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

_REMOTE = ("nfs", "cifs", "smb", "ceph", "glusterfs", "lustre", "9p", "virtiofs", "fuse.")


class Mount(NamedTuple):
    point: str
    # The folder of the file system that is mounted there.
    root: str
    kind: str
    source: str

    @property
    def is_remote(self) -> bool:
        return self.kind.startswith(_REMOTE)


def table() -> list[Mount]:
    found = []
    with open("/proc/self/mountinfo", encoding="utf-8", errors="surrogateescape") as rows:
        for row in rows:
            words = [re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), word) for word in row.split(" ")]
            kind, source = words[words.index("-", 6) + 1 :][:2]
            found.append(Mount(words[4], words[3], kind, source))
    return found


def holding(path: str) -> Mount:
    real = os.path.realpath(path) + "/"
    above = [mount for mount in reversed(table()) if real.startswith(mount.point.rstrip("/") + "/")]
    return max(above, key=lambda mount: len(mount.point), default=Mount("/", "/", "", ""))


def identity(folder: str) -> str | None:
    """The same on hosts that share the folder. None on the root file system, which no other host has."""
    mount, status = holding(folder), os.stat(folder)
    if mount.point == "/":
        return None
    place = os.path.normpath(f"{mount.root}/{os.path.relpath(os.path.realpath(folder), mount.point)}")
    # Every host has a /dev/sdb1, and clones even have the same inodes.
    return f"{mount.source} {place} {status.st_ino} {'' if mount.is_remote else status.st_ctime_ns}"
