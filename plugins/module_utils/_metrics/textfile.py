"""A file for node_exporter's textfile collector.

Its comments hold one JSON entry for each cluster, and its samples are made from those. So one rename replaces both.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from .._errors import LifeboatError
from .._types import Json
from .catalogue import HELP

FORMAT = 1
_HEADER = "# lifeboat format "
_ENTRY = "# lifeboat cluster "
_FIELDS = {"id": str, "label": str, "hosts": list, "is_known": bool, "values": dict}


def _is_entry(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and all(isinstance(entry.get(name), kind) for name, kind in _FIELDS.items())
        and all(type(host) is str for host in entry["hosts"])
        and all(type(value) in (int, float) for value in entry["values"].values())
    )


def parse(text: str, path: str) -> list[Json]:
    """What cannot be understood is not overwritten: it may hold another job's last success."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not lines:
        return []
    fix = "Move it away. The next run of each job writes its clusters again."
    header = re.fullmatch(_HEADER + "([0-9]{1,9})", lines[0])
    if not header:
        raise LifeboatError(f"{path} was not written by Lifeboat.", fix)
    if int(header[1]) > FORMAT:
        raise LifeboatError(f"{path} was written by a newer Lifeboat.", "Upgrade lifeboat.kube for this job too.")
    try:
        entries = [json.loads(line[len(_ENTRY) :]) for line in lines if line.startswith(_ENTRY)]
    except (ValueError, RecursionError):
        entries = [None]
    if not all(map(_is_entry, entries)):
        raise LifeboatError(f"{path} has a damaged `{_ENTRY.strip()}` line.", fix)
    return list({entry["id"]: entry for entry in entries}.values())


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _lines(runbook: str, entries: list[Json]) -> Iterator[str]:
    yield f"{_HEADER}{FORMAT}"
    yield from (_ENTRY + json.dumps(entry, sort_keys=True) for entry in entries)
    for key, meaning in HELP[runbook].items():
        name, holders = f"lifeboat_{runbook}_{key}", [entry for entry in entries if key in entry["values"]]
        if holders:
            yield f"# HELP {name} {meaning}"
            yield f"# TYPE {name} gauge"
        for entry in holders:
            labels = f"cluster_id={_quoted(entry['id'])},cluster_label={_quoted(entry['label'])}"
            yield f"{name}{{{labels}}} {entry['values'][key]}"


def render(runbook: str, entries: list[Json]) -> bytes:
    lines = _lines(runbook, sorted(entries, key=lambda entry: entry["id"]))
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")
