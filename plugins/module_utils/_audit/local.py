"""One host's part of an audit: its snapshot files, their twins in the bucket, and its drill records."""

from __future__ import annotations

import contextlib
import os
import time

from .._drill import records
from .._errors import LifeboatError
from .._node import manifest
from .._node.survey import survey_snapshot
from .._s3 import etag
from .._s3.check import check
from .._types import Json
from . import copies

# The search for a good file may take the whole timeout, and the files that are older than it this share.
_SHARE_OF_OLDER = 0.2


def _describe(file: Json, now: float) -> Json:
    recorded = None
    with contextlib.suppress(LifeboatError):
        recorded = manifest.read(file["path"])
    created = file["created"] if recorded else copies.taken_at(os.path.basename(file["path"]), file["created"])
    return copies.new(file["path"], created, file["size"], recorded, now)


def _read(copy: Json, order: Json) -> Json:
    survey = survey_snapshot({**copies.reading_order(order), "path": copy["path"]})
    copy.update(copies.verdict(copy["path"], survey, order))
    return survey


def _verify(found: list[Json], order: Json) -> Json | None:
    """Read the files from the newest on, and return the survey of the first good one."""
    newest, deadline = None, time.monotonic() + order["timeout"]
    for copy in [each for each in found if not each["problem"]]:
        survey = _read(copy, order)
        if copy["problem"] and not os.path.lexists(copy["path"]):
            found.remove(copy)  # Pruned since discovery.
        elif copy["state"] == copies.GOOD and not newest:
            newest, deadline = survey, min(deadline, time.monotonic() + order["timeout"] * _SHARE_OF_OLDER)
        if time.monotonic() >= deadline:
            break
    return newest


def _is_twin(copy: Json, entry: Json) -> bool:
    try:
        return entry["size"] == copy["size"] and etag.matches(copy["path"], entry["etag"])
    except OSError:
        return False


def _twins(found: list[Json], objects: list[Json], order: Json) -> list[Json]:
    """Compare good files with the objects of their names."""
    by_name, twins = {entry["name"]: entry for entry in objects}, []
    deadline = time.monotonic() + order["timeout"] * _SHARE_OF_OLDER
    for copy in found:
        if copy["state"] != copies.GOOD or not (entry := by_name.get(os.path.basename(copy["path"]))):
            continue
        # `rke` gives each member's file the same name, and uploads only one.
        if (is_same := _is_twin(copy, entry)) or not order["for_rke"]:
            twins.append({**copy, "key": entry["key"], "etag": entry["etag"], "is_same": is_same})
        if time.monotonic() >= deadline:
            break
    return twins


def _last_drill(order: Json) -> Json | None:
    own = (record for record in records.read_all(order["state_dir"]) if record["cluster"] == order["cluster"]["name"])
    return next(own, None)


def inspect(order: Json) -> Json:
    found = [_describe(file, order["now"]) for file in order["files"]]
    found.sort(key=lambda copy: (copy["created"], copy["path"]), reverse=True)
    result = {"survey": _verify(found, order), "copies": found, "drill": _last_drill(order)}
    if not order["s3"]:
        return result
    bucket = check(order["s3"], write=False)
    twins = _twins(found, bucket["objects"], order)
    return {**result, "bucket": {"usable": bucket["usable"], "findings": bucket["findings"], "twins": twins}}
