"""A snapshot folder: where its path really leads, and what lies in it."""

from __future__ import annotations

import os
import re
import stat

from .._distributions.protocol import COPY_NAME
from .._distributions.rke1 import visibility
from .._findings import Finding, blocker, info, warning
from .._host import files
from .._host.links import follow
from .._host.waiting import bounded
from .._types import Json
from . import manifest

DEFAULT_SNAPSHOT_DIR = "/var/backups/lifeboat"
_PATIENCE = 20
_SNAPSHOT_SUFFIXES = (".db", ".zip", ".gz", ".snapshot", ".snap")
# As RKE2 and K3s name theirs.
_NATIVE_NAME = re.compile(r"[^.].*-(\d{10})(\.zip)?")


def time_in_name(path: str) -> int | None:
    match = _NATIVE_NAME.fullmatch(os.path.basename(path))
    return int(match[1]) if match else None


def is_snapshot_name(name: str, *, native: bool) -> bool:
    if COPY_NAME.fullmatch(name):
        return False  # It is as new as its restore, and not as its content.
    return name.lower().endswith(_SNAPSHOT_SUFFIXES) or (native and time_in_name(name) is not None)


def named(wanted: str | None, names: list[str], listed: list[str]) -> list[str]:
    """The files that a name means: itself, with a suffix, or the label given when they were saved. None means any."""
    if wanted is None:
        return listed
    name = re.escape(wanted)
    for pattern, pool in (
        (name, names),
        (rf"{name}(\.\w+)+", names),
        (rf"{name}_[^_]+_\d{{8}}T\d{{6}}Z\.(db|zip)|{name}-.+-\d{{10}}(\.zip)?", listed),
    ):
        if found := [each for each in pool if re.fullmatch(pattern, each)]:
            return found
    return []


def _findings(path: str, resolved: str | None, links: list[Json]) -> list[Finding]:
    missing = "snapshot_dir_missing"
    if resolved is None:
        return [blocker(missing, f"{path} is a loop of symbolic links.", f"Replace {links[0]['path']} with a folder.")]
    if any(link["dangling"] for link in links):
        return [blocker(missing, f"{path} links to {resolved}, which does not exist.", f"Mount or create {resolved}.")]
    found = []
    if links:
        found.append(
            info("snapshot_dir_symlink", f"{path} leads to {resolved}, which is used.", f"Keep {resolved} mounted.")
        )
    if os.path.isdir(resolved):
        return found
    if os.path.exists(resolved):
        return [*found, blocker(missing, f"{path} is not a folder.", "Set lifeboat_snapshot_dir to a folder.")]
    if path == DEFAULT_SNAPSHOT_DIR or os.path.isdir(os.path.dirname(resolved)):
        return [*found, info(missing, f"{path} does not exist yet.", "Run lifeboat.kube.snapshot, which creates it.")]
    # Creating the whole path could hide a volume that is not mounted.
    return [*found, blocker(missing, f"Neither {path} nor its parent exists.", f"Mount or create {path}.")]


def _native_findings(path: str, found: list[Finding]) -> list[Finding]:
    """What Lifeboat works around by itself, RKE2 and K3s do not."""
    if os.path.islink(path) and os.path.isdir(path):
        message = f"{path} is a link, which the server saves through but does not list: its retention never prunes."
        found[0] = warning("snapshot_dir_symlink", message, f"Set etcd-snapshot-dir to {path}/, with the slash.")
    elif not os.path.lexists(path):
        if path.rstrip("/").endswith("/server/db/snapshots"):
            found[-1] = info("snapshot_dir_missing", f"{path} does not exist yet.", "The first snapshot creates it.")
        elif found[-1]["severity"] == "info":
            message = f"{path} does not exist, so the server's own snapshots fail."
            found[-1] = warning("snapshot_dir_missing", message, f"Create {path}.")
    return found


def _rke1_findings(path: str, found: list[Finding]) -> list[Finding]:
    if not os.path.lexists(path):
        return [info("snapshot_dir_missing", f"{path} does not exist yet.", "The first snapshot creates it.")]
    return (visibility.findings(os.path.abspath(path)) if os.path.isdir(path) else []) or found


_OTHER_USERS = {"rke2": _native_findings, "k3s": _native_findings, "rke1": _rke1_findings}


def inspect(path: str, *, used_by: str | None = None) -> Json:
    """used_by is the distribution that uses the folder too."""

    def look() -> Json:
        resolved, links = follow(path)
        found = _findings(path, resolved, links)
        return {
            "resolved": resolved,
            "links": links,
            "exists": os.path.isdir(path),
            "disk": files.disk(resolved) if resolved else None,
            "findings": _OTHER_USERS[used_by](path, found) if used_by in _OTHER_USERS else found,
        }

    try:
        return bounded(look, timeout=_PATIENCE)
    except OSError as error:
        finding = blocker("snapshot_dir_missing", f"Cannot look at {path}: {error}.", f"Check the mount under {path}.")
        return {"resolved": None, "links": [], "exists": False, "disk": None, "findings": [finding]}


def _describe(path: str, native: bool) -> Json | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return {"path": path, "size": status.st_size, **manifest.origin(path, time_in_name(path) if native else None)}


def candidates(folder: str | None, wanted: str | None, *, native: bool) -> list[Json]:
    """List the snapshots in folder, and the file that wanted names, whatever its suffix. Raises OSError."""

    def look() -> list[Json]:
        names = files.list_folder(folder) if folder else []
        paths = {os.path.join(folder or "", name) for name in names if is_snapshot_name(name, native=native)}
        listed = [{**entry, "listed": True} for path in sorted(paths) if (entry := _describe(path, native))]
        asked = os.path.join(folder or "/", wanted) if wanted and (folder or os.path.isabs(wanted)) else None
        extra = _describe(asked, native) if asked and asked not in paths else None
        return [*listed, {**extra, "listed": False}] if extra else listed

    return bounded(look, timeout=_PATIENCE)
