"""Read and set the conditions in a status."""

from __future__ import annotations

from tests.lab.rancher.api import Json
from tests.lab.rancher.objects import timestamp


def find(status: Json, kind: str) -> Json:
    return next((each for each in status.get("conditions", []) if each["type"] == kind), {})


def put(status: Json, kind: str, value: str, clock: str = "lastUpdateTime", **details: str) -> None:
    """Leaves an equal condition alone. `clock` is the field for the time, which Cluster API names differently."""
    wanted = {"type": kind, "status": value, **{key: text for key, text in details.items() if text}}
    found = find(status, kind)
    if not found:
        status.setdefault("conditions", []).append(found)
    if {key: text for key, text in found.items() if key != clock} != wanted:
        found.clear()
        found.update({**wanted, clock: timestamp()})
