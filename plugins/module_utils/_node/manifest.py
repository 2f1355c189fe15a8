"""The manifest beside each snapshot."""

from __future__ import annotations

import calendar
import contextlib
import json
import os
import time

from .._errors import LifeboatError
from .._host import files
from .._types import Json
from .._units import time_text

FORMAT = 1
SUFFIX = ".manifest.json"
# RKE2 and K3s take every file in their folder for a snapshot, and keep their own notes in this one beside it.
HIDDEN_FOLDER = ".metadata"
_FROM_SNAPSHOT = ("sha256", "size", "revision", "key_count", "etcd_version", "cluster_uid", "members", "encryption")


def _hidden(snapshot_path: str) -> str:
    folder, name = os.path.split(snapshot_path)
    return os.path.join(os.path.dirname(os.path.normpath(folder)), HIDDEN_FOLDER, name + SUFFIX)


def locate(snapshot_path: str) -> str:
    beside = snapshot_path + SUFFIX
    return _hidden(snapshot_path) if not os.path.exists(beside) and os.path.exists(_hidden(snapshot_path)) else beside


def write(snapshot_path: str, snapshot: Json, source: Json, *, hidden: bool = False) -> Json:
    """source says where the snapshot came from: cluster, distribution, member and kubernetes_version."""
    manifest = {"format": FORMAT, "created": time_text(time.time()), **source}
    manifest.update({name: snapshot[name] for name in _FROM_SNAPSHOT})
    path = _hidden(snapshot_path) if hidden else snapshot_path + SUFFIX
    files.make_folder(os.path.dirname(path))
    files.write_json(path, manifest)
    return manifest


def read(snapshot_path: str) -> Json | None:
    """Return None if there is none. Raises LifeboatError if it cannot be used."""
    path = locate(snapshot_path)
    try:
        text = files.read_text(path)
        if text is None:
            return None
        manifest = json.loads(text)
        if manifest["format"] > FORMAT:
            raise LifeboatError(f"{path} has format {manifest['format']}.", "Upgrade lifeboat.kube.")
        _seconds(manifest["created"])
        return {**manifest, "sha256": str(manifest["sha256"]).lower()}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise LifeboatError(f"{path} is damaged or cannot be read.", f"Restore {path}, or remove it.") from None


def _seconds(text: str) -> int:
    return calendar.timegm(time.strptime(text, "%Y-%m-%dT%H:%M:%SZ"))


def origin(snapshot_path: str, named_time: int | None = None) -> Json:
    """When, and of which `cluster`. Copying a file changes its modification time, but not its manifest."""
    with contextlib.suppress(LifeboatError):
        if manifest := read(snapshot_path):
            whose = {name: manifest.get(name) for name in ("cluster", "cluster_uid", "member")}
            return {"created": _seconds(manifest["created"]), **whose}
    return {"created": named_time or os.path.getmtime(snapshot_path), "cluster": None}
