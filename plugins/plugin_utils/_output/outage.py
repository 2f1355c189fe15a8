"""When a run had the cluster down, read from its timeline."""

from __future__ import annotations

from ...module_utils._types import Json

# A step that shows the kind of walk, the step that begins its outage, and the one that ends it.
_WALKS = (
    ("keep", "cede", "delegate"),  # Here the fence stops only the removed hosts.
    ("cede", "cede", "delegate"),
    ("quiet", "stop", "start"),  # Rancher's own rollback.
    ("fence", "fence", "unfence"),
)


def find(timeline: list[Json], length: float) -> Json | None:
    """An outage that is not over lasts to the end of the run, which took length seconds."""
    steps = {step["name"]: step for step in timeline}
    first, last = next(((steps.get(a), steps.get(b)) for sign, a, b in _WALKS if sign in steps), (None, None))
    if not first:
        return None
    end = last["offset"] + last["seconds"] if last and not last["failed"] else None
    seconds = round((length if end is None else end) - first["offset"], 1)
    return {"started": first["started"], "offset": first["offset"], "seconds": seconds, "over": end is not None}
