"""What a cluster reset settles behind the fence, read from its steps' results."""

from __future__ import annotations

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json


def _results(steps: list[Json], name: str) -> dict[str, Json]:
    return {entry["host"]: entry["result"] for entry in steps if entry["step"] == name and not entry["error"]}


def seed(steps: list[Json]) -> str | None:
    """The most advanced member, and of equals the first by name. The journals keep the positions, so it is stable."""
    positions = {host: result["position"] for host, result in sorted(_results(steps, "elect").items())}
    return max((host for host in positions if positions[host]), key=lambda host: positions[host], default=None)


def settled(steps: list[Json]) -> Json:
    """Raises LifeboatError if there was an election, and nobody won."""
    answers = _results(steps, "elect")
    if not answers:
        return {}
    if not seed(steps):
        problems = " ".join(f"{host}: {result['problem']}" for host, result in sorted(answers.items()))
        fix = "Restore a snapshot, or run lifeboat.kube.undo."
        raise LifeboatError(f"No member has sound data. {problems}", fix, "reset_unavailable")
    return {"seed": seed(steps), **_results(steps, "capture").get(str(seed(steps)), {})}
