"""From `lifeboat_snapshot` to one file on one host."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._node.offsite import SCHEME
from ...module_utils._node.snapshot_folder import named
from ...module_utils._types import Json
from .host import Host

CONTROLLER = "controller:"


@dataclass
class Selection:
    # None with a path means the controller.
    host: str | None = None
    path: str | None = None
    created: float | None = None
    findings: list[Finding] = field(default_factory=list)
    # The next newest file, to offer if this one is damaged.
    fallback: str | None = None
    # Where the copy at path came from.
    url: str | None = None

    @property
    def reference(self) -> str:
        """A value of lifeboat_snapshot that still means this file after the next nightly snapshot."""
        return (self.url or str(self.path)) if self.host else f"{CONTROLLER}{self.path}"


def name_on_hosts(wanted: str | None) -> str | None:
    """The name or path for node_info to look for."""
    return None if not wanted or wanted.lower() == "latest" or wanted.startswith((CONTROLLER, SCHEME)) else wanted


def _matches(wanted: str | None, files: list[tuple[Host, Json]]) -> list[tuple[Host, Json]]:
    if wanted is None:
        return [(host, file) for host, file in files if file["listed"]]
    if os.path.isabs(wanted):
        return [(host, file) for host, file in files if os.path.normpath(file["path"]) == os.path.normpath(wanted)]
    names = [os.path.basename(file["path"]) for _, file in files]
    found = named(wanted, names, [name for name, (_, file) in zip(names, files) if file["listed"]])
    return [entry for name, entry in zip(names, files) if name in found]


def _missing(wanted: str, files: list[tuple[Host, Json]]) -> Selection:
    newest = list(dict.fromkeys(os.path.basename(file["path"]) for _, file in files if file["listed"]))[:3]
    fix = f"Set lifeboat_snapshot to one of the newest: {', '.join(newest)}."
    if not newest:
        fix = "Set lifeboat_snapshot_dir, or set lifeboat_snapshot to a path on a host or to controller:PATH."
    message = "No host in the play has a snapshot" + ("." if wanted.lower() == "latest" else f" {wanted}.")
    return Selection(findings=[blocker("snapshot_missing", message, fix)])


def select(wanted: str, hosts: list[Host], working_dir: str, is_ours: Callable[[Json], bool]) -> Selection:
    if wanted.startswith(CONTROLLER):
        return Selection(path=os.path.join(working_dir, os.path.expanduser(wanted[len(CONTROLLER) :])))
    if wanted.startswith(SCHEME):
        return Selection()
    files = [(host, file) for host in hosts for file in host.storage.get("snapshots", [])]
    files.sort(key=lambda entry: (-entry[1]["created"], not entry[0].etcd, entry[0].name, entry[1]["path"]))
    # Clusters may share a folder. Another's snapshot must be asked for by name.
    files = [(host, {**file, "listed": file["listed"] and is_ours(file)}) for host, file in files]
    matches = _matches(name_on_hosts(wanted), files)
    if not matches:
        return _missing(wanted, files)
    host, file = matches[0]
    selection = Selection(host.name, file["path"], file["created"])
    selection.fallback = next(
        (other["path"] for _, other in files if other["listed"] and other["path"] != file["path"]), None
    )
    if others := [
        each.name for each, other in matches if other["path"] == file["path"] and other["size"] != file["size"]
    ]:
        message = f"{', '.join(others)} has a different file at {file['path']}. The newest, on {host.name}, is used."
        selection.findings.append(warning("snapshot_ambiguous", message, "Rename the one that you want.", host.name))
    return selection
