"""Lifeboat's own files on a host: the journal and the snapshots."""

from __future__ import annotations

import time

from .._findings import blocker
from .._host import files
from .._types import Json
from .._walk import journal
from .._walk.workspace import Workspace
from . import snapshot_folder


def collect(state_dir: str, snapshot_dir: str, snapshot: str | None, *, used_by: str | None = None) -> Json:
    folder, native = snapshot_folder.inspect(snapshot_dir, used_by=used_by), used_by in ("rke2", "k3s")
    try:
        snapshots = snapshot_folder.candidates(snapshot_dir if folder["exists"] else None, snapshot, native=native)
    except PermissionError:
        raise
    except OSError as error:
        snapshots = []
        message = f"Cannot list the snapshots: {error}."
        folder["findings"].append(blocker("snapshot_dir_missing", message, f"Check the mount under {snapshot_dir}."))
    return {
        "journal": journal.read(Workspace(state_dir)),
        "state_disk": files.disk(state_dir),
        "snapshot_folder": folder,
        "snapshots": snapshots,
        "clock": time.time(),
    }
