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
_FROM_SNAPSHOT = ("sha256", "size", "revision", "key_count", "etcd_version", "cluster_uid", "members", "encryption")


def write(snapshot_path: str, snapshot: Json, source: Json) -> Json:
    """source says where the snapshot came from: cluster, distribution, member and kubernetes_version."""
    manifest = {"format": FORMAT, "created": time_text(time.time()), **source}
    manifest.update({name: snapshot[name] for name in _FROM_SNAPSHOT})
    files.write_json(snapshot_path + SUFFIX, manifest)
    return manifest


def read(snapshot_path: str) -> Json | None:
    """Return None if there is none. Raises LifeboatError if it cannot be used."""
    path = snapshot_path + SUFFIX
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


def origin(snapshot_path: str) -> Json:
    """When, and of which `cluster`. Copying a file changes its modification time, but not its manifest."""
    with contextlib.suppress(LifeboatError):
        if manifest := read(snapshot_path):
            return {"created": _seconds(manifest["created"]), "cluster": manifest.get("cluster")}
    return {"created": os.path.getmtime(snapshot_path), "cluster": None}
