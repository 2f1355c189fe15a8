"""What RKE1's containers see of the snapshot folder.

Saving mounts the folder itself, and Docker follows its links on the host. Restoring mounts its parent, so there the
links below the parent are followed inside the container.
"""

from __future__ import annotations

import os

from ..._findings import Finding, blocker, warning
from ..._host import files, processes
from ..._host.links import MAX_LINKS

SNAPSHOT_DIR = "/opt/rke/etcd-snapshots"
_SCRATCH = "etcd-snapshots-restore"
# Emptied on every node by a restore. The first three move with prefix_path.
_WIPED_UNDER_PREFIX = ("/var/lib/etcd", "/etc/kubernetes", "/var/lib/cni")
_WIPED = ("/etc/cni", "/opt/cni", "/var/run/calico")
_FILES_NAMED = 3


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def in_container(path: str, source: str, mount: str) -> str | None:
    """Follow path in a container that has the host's source at mount. Return the host's path, or None if it is lost."""
    current, pending, hops = "/", path.split("/"), 0

    def on_host(inside: str) -> str:
        return os.path.normpath(os.path.join(os.path.realpath(source), os.path.relpath(inside, mount)))

    while pending:
        candidate = os.path.normpath(os.path.join(current, pending.pop(0)))
        if not is_within(candidate, mount):
            # Of the rest, only the folders that lead to the mount are sure to exist.
            if not is_within(mount, candidate):
                return None
            current = candidate
        elif not os.path.islink(on_host(candidate)):
            if not (os.path.isdir if pending else os.path.lexists)(on_host(candidate)):
                return None
            current = candidate
        elif (hops := hops + 1) > MAX_LINKS:
            return None
        else:
            target = os.readlink(on_host(candidate))
            current, pending = "/" if os.path.isabs(target) else current, target.split("/") + pending
    return on_host(current) if is_within(current, mount) else None


def _is_seen(path: str, inside: str, source: str, mount: str) -> bool:
    found = in_container(inside, source, mount)
    return bool(found and processes.same_file(found, path))


def is_readable(folder: str) -> bool:
    """Whether the restore container finds this folder."""
    return _is_seen(folder, folder, os.path.dirname(folder), os.path.dirname(folder))


def wiped_by_restore(path: str, folder: str, prefix: str = "/") -> str | None:
    """Name the folder that `rke` empties, if path lies in one. folder is the snapshot folder."""
    wiped = [os.path.join(os.path.dirname(folder), _SCRATCH), *(prefix + each for each in _WIPED_UNDER_PREFIX), *_WIPED]
    real = os.path.realpath(path)
    return next((each for each in map(os.path.realpath, wiped) if is_within(real, each)), None)


def _lost_files(folder: str) -> list[str]:
    paths = {name: os.path.join(folder, name) for name in files.list_folder(folder)}
    return [
        name
        for name, path in paths.items()
        if os.path.islink(path) and not _is_seen(path, f"/backup/{name}", folder, "/backup")
    ]


def findings(folder: str) -> list[Finding]:
    """For a folder that exists on the host."""
    found, parent, target = [], os.path.dirname(folder), os.path.realpath(folder)
    if not is_readable(folder):
        message = (
            f"{folder} leads to {target} by a link that the restore container cannot follow, as it sees only "
            f"{parent}. Saving works, and restoring fails with `no such file or directory`."
        )
        fix = "Replace the link with a bind mount. A restore with lifeboat_rke_bind_mount=true does so."
        found.append(blocker("snapshot_dir_symlink", message, fix))
    if wiped := wiped_by_restore(folder, folder):
        message = f"{folder} leads into {wiped}, which `rke` empties during a restore."
        found.append(warning("rke_folder_wiped", message, "Move the snapshots elsewhere."))
    if lost := _lost_files(folder):
        names = ", ".join(lost[:_FILES_NAMED]) + (" and others" if len(lost) > _FILES_NAMED else "")
        message = f"`rke` cannot open {names}: a link to a file must be relative, and stay inside {folder}."
        found.append(warning("snapshot_dir_symlink", message, "Copy the file. Lifeboat's own restore does so."))
    return found
