"""A file that the login user may read or write, so that Ansible can stream it even under `become`."""

from __future__ import annotations

import os
import shutil

from .._host import files
from .._types import Json
from .workspace import Workspace


def _close(workspace: Workspace, plan_id: str) -> None:
    files.remove(os.path.dirname(workspace.handover(plan_id)))


def _open(workspace: Workspace, plan_id: str, uid: int, source: str | None) -> str:
    """Return the path to write to or, given a source, the path to read it from."""
    if source and uid == os.geteuid():
        return source
    _close(workspace, plan_id)
    workspace.create()
    files.make_folder(workspace.handovers, 0o711)
    path = workspace.handover(plan_id)
    folder = files.make_folder(os.path.dirname(path))
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy:
        if source:
            with open(source, "rb") as original:
                shutil.copyfileobj(original, copy, 1 << 20)
    os.chown(path, uid, -1)
    os.chown(folder, uid, -1)
    return path


def run(order: Json) -> Json:
    workspace = Workspace(order["state_dir"])
    if order.get("close"):
        _close(workspace, order["plan_id"])
        return {}
    return {"path": _open(workspace, order["plan_id"], order["uid"], order.get("source"))}
