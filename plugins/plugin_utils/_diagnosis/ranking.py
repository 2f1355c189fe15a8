"""From sightings to the diagnosis: what is most likely comes first."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._types import Json
from ...module_utils._units import time_text
from .advice import Advice
from .catalogue import KINDS
from .quotation import inert, quote
from .redaction import Redactor
from .sighting import Sighting

_LAST_ERRORS = 10


def _once(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Two logs may tell of the same failures, so their counts are not added."""
    best: dict[object, Sighting] = {}
    for seen in sorted(sightings, key=lambda seen: (-seen.count, seen.first is None)):
        best.setdefault((seen.id, seen.host or seen.values.get("cluster"), seen.address), seen)
    return list(best.values())


def _rank(seen: Sighting) -> tuple[int, bool, bool, int, float, str]:
    kind = KINDS.index(seen.kind)
    is_final = seen.is_fatal and seen.kind == "cause"
    return kind, not is_final, seen.is_consequence, seen.signature.order, seen.first or 0, seen.host or ""


def _facts(seen: Sighting, redactor: Redactor) -> Json:
    phrases = [each[0] for each in seen.signature.match] if seen.id else []
    return {
        "host": seen.host and inert(seen.host),
        "source": seen.source,
        "evidence": quote(seen.evidence, redactor, phrases),
        "count": seen.count,
        "first": time_text(seen.first) if seen.first else None,
        "last": time_text(seen.last) if seen.last else None,
    }


def log_summary(host: str | None, log: Json, redactor: Redactor) -> Json:
    problem = quote(log["problem"], redactor) if log.get("problem") else None
    read = {"lines": log.get("lines", 0), "complete": log.get("complete", False), "problem": problem}
    return {"host": host, "source": log["source"], **read}


def diagnosis(sightings: list[Sighting], logs: list[Json], advice: Advice, redactor: Redactor) -> Json:
    """logs are the summaries of what was read, and of what could not be."""

    def known(seen: Sighting) -> Json:
        return {"id": seen.id, "title": seen.signature.title, **_facts(seen, redactor)}

    def cause(seen: Sighting) -> Json:
        where = {"cluster": advice.cluster(seen), "address": seen.address and inert(seen.address)}
        todo = {"fix": seen.signature.fix, "command": advice.command(seen)}
        return {**known(seen), "kind": seen.kind, **where, **todo}

    today = _once(seen for seen in sightings if seen.id and not seen.is_overcome)
    explained = {seen.host for seen in today if seen.kind == "cause"}
    earlier = _once(seen for seen in sightings if seen.id and seen.is_overcome)

    def is_harmless(seen: Sighting) -> bool:
        return seen.kind == "harmless" or (seen.signature.bystander and seen.host in explained)

    errors = [seen for seen in sightings if not seen.id and not seen.is_overcome]
    errors.sort(key=lambda seen: (not seen.is_fatal, -(seen.last or 0), seen.age))
    return {
        "causes": [cause(seen) for seen in sorted(today, key=_rank) if not is_harmless(seen)],
        "overcome": [known(seen) for seen in sorted(earlier, key=_rank) if seen.kind == "cause"],
        "harmless": [known(seen) for seen in sorted(today, key=_rank) if is_harmless(seen)],
        "last_errors": [{**_facts(seen, redactor), "fatal": seen.is_fatal} for seen in errors[:_LAST_ERRORS]],
        "logs": logs,
    }
