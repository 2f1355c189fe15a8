"""RKE1's zip: the snapshot under its own name, and perhaps the state file."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
import zlib

from ..._host import files
from ..._types import Json

MAX_STATE_SIZE = 64 << 20


def describe(path: str) -> Json:
    """The `name` under which `rke` would find the snapshot inside, and the `state`, which is secret."""
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            states = [each for each in entries if each.filename.endswith(".rkestate")]
            names = [each.filename.removeprefix("/backup/") for each in entries if each.filename.startswith("/backup/")]
            is_sane = states and states[0].file_size <= MAX_STATE_SIZE
            state = archive.read(states[0]).decode("utf-8-sig", errors="replace") if is_sane else None
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, NotImplementedError):
        return {"name": None, "state": None}
    return {"name": next(iter(names), None), "state": state}


def write(snapshot: str, path: str, writer: str) -> None:
    """Make a zip that `rke` restores under the file's name. writer marks it, to tell if hosts share the folder."""
    descriptor, unfinished = tempfile.mkstemp(dir=os.path.dirname(path), prefix=f".{os.path.basename(path)}-")
    try:
        with open(descriptor, "wb") as file, open(snapshot, "rb") as source:
            with zipfile.ZipFile(file, "w") as archive:
                archive.comment = writer.encode()
                with archive.open(f"/backup/{os.path.basename(path)[: -len('.zip')]}", "w", force_zip64=True) as entry:
                    shutil.copyfileobj(source, entry, 1 << 20)
            file.flush()
            os.fsync(descriptor)
        files.rename(unfinished, path)
    finally:
        files.remove(unfinished)


def writer_of(path: str) -> str:
    with zipfile.ZipFile(path) as archive:
        return archive.comment.decode(errors="replace")
