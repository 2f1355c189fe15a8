"""Taking a snapshot. A file gets its final name only once it is verified.

It comes straight from etcd on every distribution: `etcd-snapshot save` exits with 0 after a failed write or upload,
and in some releases prunes the bucket.
"""

from __future__ import annotations

import os
import zipfile
from typing import IO

from .._errors import LifeboatError
from .._etcd.client import Etcd
from .._host import files
from .._snapshot.reader import Snapshot, read_snapshot
from .._types import Json, Progress
from .._units import size_text
from . import manifest

_UNFINISHED = ".lifeboat-unfinished-"


def read_sound(path: str, max_unpacked_size: int) -> Snapshot:
    snapshot = read_snapshot(path, max_unpacked_size=max_unpacked_size)
    if not snapshot.info["valid"]:
        first = snapshot.findings[0]
        raise LifeboatError(first["message"], first["fix"], first["code"])
    return snapshot


def _receive(etcd: Etcd, output: IO[bytes], progress: Progress) -> None:
    total, written = size_text(etcd.status()["size"]), 0
    for chunk in etcd.snapshot():
        written += output.write(chunk)
        progress(f"saved {size_text(written)} of {total}")


def _write(etcd: Etcd, unfinished: str, name: str, progress: Progress) -> None:
    with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        if name.endswith(".zip"):
            archive = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3)
            with archive, archive.open(name.removesuffix(".zip"), "w", force_zip64=True) as entry:
                _receive(etcd, entry, progress)
        else:
            _receive(etcd, file, progress)
        file.flush()
        os.fsync(file.fileno())


def save_verified(layout: Json, path: str, origin: Json, progress: Progress, *, hide_manifest: bool = False) -> Json:
    """Save to a new file. Returns its manifest, and the `token_hashes`."""
    if os.path.lexists(path):
        raise LifeboatError(f"{path} exists already.", "Run again in a second, or with another name.")
    # Named after the member, as members may share a folder. This also clears what a killed run has left.
    member, folder = layout["etcd"]["name"], os.path.dirname(path)
    unfinished = os.path.join(folder, _UNFINISHED + member.replace("/", "_"))
    files.remove(unfinished)
    try:
        _write(Etcd(layout["etcd"]["endpoint"]), unfinished, os.path.basename(path), progress)
        progress("checking the snapshot")
        snapshot = read_snapshot(unfinished, tmp_dir=folder)
        if snapshot.findings:
            first = snapshot.findings[0]
            fix = "Check this member's disk and log. Use another member's snapshot."
            raise LifeboatError(f"etcd gave a snapshot that is not sound: {first['message']}", fix, first["code"])
        source = {**origin, "distribution": layout["distribution"], "member": member}
        written = manifest.write(path, snapshot.info, source, hidden=hide_manifest)
        files.rename(unfinished, path)
    finally:
        files.remove(unfinished)
    return {**written, "token_hashes": snapshot.info["token_hashes"]}
