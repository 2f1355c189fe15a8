"""From the digests of one host's logs to sightings, and which of those are history."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._host.addresses import is_ip
from ...module_utils._logs.digest import digest
from ...module_utils._types import Json
from .catalogue import rules, signatures
from .sighting import Sighting

_SILENCE = 600
_HEALTHY = ("started", "reset")


def from_text(source: str, text: str, keep: int = 0) -> Json:
    """The digest of a log that is on the controller."""
    lines = text.replace("\0", "").replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return {**digest(reversed(lines), rules(), keep=keep), "source": source, "problem": None}


def marked(logs: list[Json], mark: str) -> list[Json]:
    return [entry for log in logs for entry in log["entries"] if entry["mark"] == mark]


def latest(logs: list[Json], mark: str) -> float:
    return max((entry["last"] or 0 for entry in marked(logs, mark)), default=0)


def _is_overcome(entry: Json, log: Json, others: list[Json]) -> bool:
    signature = signatures().get(entry["signature"])
    marks = signature.cleared_by if signature else _HEALTHY
    if any(mark in entry["later"] for mark in marks):
        return True
    if entry["last"] is None:
        return False
    is_silent = bool(signature and signature.repeats) and log["newest"] - entry["last"] > _SILENCE
    return is_silent or any(latest(others, mark) > entry["last"] for mark in marks)


def _address(entry: Json, logs: list[Json]) -> str | None:
    """etcd mostly names a peer by its id, and gives the address only when the membership changes."""
    if not entry["caller"] or is_ip(entry["caller"]):
        return entry["caller"] or None
    peers = (each["peer"] for each in marked(logs, "peer"))
    return next((peer[1] for peer in peers if peer[:1] == [entry["caller"]]), None)


def _absorb(older: Sighting, newer: Sighting) -> Sighting:
    older.count += newer.count
    older.last, older.age = newer.last or older.last, newer.age
    if newer.is_fatal and not older.is_fatal:
        older.evidence, older.is_fatal = newer.evidence, True
    return older


def sightings(host: str | None, logs: list[Json], *, unresolved: tuple[str, ...] = ()) -> Iterator[Sighting]:
    """A healthy start in one log clears the others too, except for the unresolved sources."""
    for log in logs:
        others = [] if log["source"] in unresolved else [each for each in logs if each is not log]
        found: dict[object, Sighting] = {}
        # The newest comes first.
        for entry in log["entries"]:
            if not entry["signature"] and (not entry["severity"] or entry["mark"] in _HEALTHY):
                continue
            seen = Sighting(
                entry["signature"],
                host,
                log["source"],
                entry["text"],
                **{name: entry[name] for name in ("count", "first", "last", "age")},
                address=_address(entry, logs),
                is_fatal=entry["severity"] == "fatal",
                is_overcome=_is_overcome(entry, log, others),
            )
            key = (seen.id or entry["shape"], seen.address, seen.is_overcome)
            if newer := found.get(key):
                # Two wordings of one failure may take turns.
                if newer.first and seen.first and newer.first < seen.first:
                    seen.first, seen.evidence = newer.first, newer.evidence
                seen = _absorb(seen, newer)
            found[key] = seen
        yield from found.values()
