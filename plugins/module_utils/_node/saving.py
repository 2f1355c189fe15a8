"""Taking a snapshot. A file gets its final name only once it is verified."""

from __future__ import annotations

import os

from .._distributions.registry import distribution_for
from .._errors import LifeboatError
from .._etcd.client import Etcd
from .._host import files
from .._snapshot.reader import Snapshot, read_snapshot
from .._types import Json, Progress
from .._walk import jobs
from .._walk.workspace import Workspace
from . import manifest

_UNFINISHED = ".lifeboat-unfinished-"


def read_sound(path: str, max_unpacked_size: int) -> Snapshot:
    snapshot = read_snapshot(path, max_unpacked_size=max_unpacked_size)
    if not snapshot.info["valid"]:
        first = snapshot.findings[0]
        raise LifeboatError(first["message"], first["fix"], first["code"])
    return snapshot


def save_verified(layout: Json, path: str, origin: Json, progress: Progress) -> Json:
    """Save to a new file, and return the manifest written beside it."""
    if os.path.lexists(path):
        raise LifeboatError(f"{path} exists already.", "Run again in a second, or with another name.")
    # Named after the member, as members may share a folder. This also clears what a killed run has left.
    member = layout["etcd"]["name"]
    unfinished = os.path.join(os.path.dirname(path), _UNFINISHED + member.replace("/", "_"))
    files.remove(unfinished)
    try:
        distribution_for(layout).save(unfinished, progress)
        progress("checking the snapshot")
        snapshot = read_snapshot(unfinished)
        if snapshot.findings:
            first = snapshot.findings[0]
            fix = "Check this member's disk and log. Use another member's snapshot."
            raise LifeboatError(f"etcd gave a snapshot that is not sound: {first['message']}", fix, first["code"])
        written = manifest.write(
            path, snapshot.info, {**origin, "distribution": layout["distribution"], "member": member}
        )
        files.rename(unfinished, path)
    finally:
        files.remove(unfinished)
    return written


def _take_snapshot(layout: Json, file_name: str, origin: Json, progress: Progress) -> Json:
    # A member that is cut off would give an old state.
    Etcd(layout["etcd"]["endpoint"]).require_quorum()
    folder = layout["snapshot_dir"]
    files.make_folder(os.path.realpath(folder))
    path = os.path.join(folder, file_name)
    return {"path": path, **save_verified(layout, path, origin, progress)}


def run(order: Json) -> Json:
    return jobs.run(
        Workspace(order["layout"]["state_dir"]),
        f"{order['run']}-save",
        lambda progress: _take_snapshot(order["layout"], order["file_name"], order["origin"], progress),
        lock="save",
        timeout=order["timeout"],
        patience=order["patience"],
    )
