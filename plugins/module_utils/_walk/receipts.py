"""The rule that orders a walk, applied on the controller and again on each host."""

from __future__ import annotations

from collections.abc import Iterable

from .._types import Json

# A dead worker holds nothing up, and a server that is sent the snapshot checks it for itself.
_OPTIONAL_STEPS = ("export", "agents")


def missing(plan: Json, step: str, epoch: int, receipts: Iterable[Json]) -> list[tuple[str, str]]:
    """Return each (step, host) that comes before this step and has given this run no receipt."""
    given = {(each["step"], each["host"]) for each in receipts if (each["plan"], each["epoch"]) == (plan["id"], epoch)}
    absent: list[tuple[str, str]] = []
    for earlier in plan["steps"]:
        if earlier["name"] == step:
            break
        if earlier["name"] not in _OPTIONAL_STEPS:
            absent += [(earlier["name"], host) for host in earlier["hosts"] if (earlier["name"], host) not in given]
    return absent
