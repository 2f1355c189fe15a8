"""What drills have shown, one small file each, on the drilled cluster's etcd hosts. docs/drill.md has the format."""

from __future__ import annotations

import contextlib
import json
import os
import re

from .._errors import LifeboatError
from .._host import files
from .._types import Json
from .._walk.workspace import Workspace

FORMAT = 1
KEPT = 50
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", re.ASCII)
_OWN_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]+\.json", re.ASCII)


def _folder(state_dir: str) -> str:
    return os.path.join(state_dir, "drills")


def _read(path: str) -> Json | None:
    with contextlib.suppress(LifeboatError, OSError, ValueError, LookupError, TypeError, RecursionError):
        record = json.loads(files.read_text(path) or "")
        is_dated = _TIME.fullmatch(record["started"]) and _TIME.fullmatch(record["finished"])
        is_whole = isinstance(record["snapshot"], dict) and isinstance(record["cluster"], str)
        if record["format"] == FORMAT and record["outcome"] in ("passed", "failed") and is_dated and is_whole:
            return dict(record)
    return None


def _by_name(state_dir: str) -> dict[str, Json]:
    folder = _folder(state_dir)
    found = {name: _read(os.path.join(folder, name)) for name in files.list_folder(folder) if name.endswith(".json")}
    return {name: record for name, record in found.items() if record}


def read_all(state_dir: str) -> list[Json]:
    """Newest first. A damaged record, or one of a later format, is passed over."""
    return sorted(_by_name(state_dir).values(), key=lambda record: str(record["finished"]), reverse=True)


def write(state_dir: str, record: Json, run: str) -> str:
    """Keeps the newest records, and the last drill that passed however many have failed since."""
    Workspace(state_dir).create()
    folder = files.make_folder(_folder(state_dir))
    new = f"{re.sub('[-:]', '', record['finished'])}-{run}.json"
    files.write_json(os.path.join(folder, new), record)
    passed = [name for name, each in _by_name(state_dir).items() if each["outcome"] == "passed"]
    own = [name for name in files.list_folder(folder) if _OWN_NAME.fullmatch(name)]
    for name in set(own[:-KEPT]) - {new, *passed[-1:]}:
        files.remove(os.path.join(folder, name))
    return os.path.join(folder, new)
