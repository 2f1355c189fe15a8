"""Boils a log of any length down to its notable lines, each with its first occurrence and its count."""

from __future__ import annotations

import re
import time
import zlib
from collections import Counter
from collections.abc import Iterable

from .._types import Json
from . import lines

MAX_LINES = 1_000_000
_MAX_TEXT = 4000
_MAX_TAIL_SIZE = 8 * 2**20
# Each sort of entry has its own room, so that a flood of one cannot push out another.
_ROOM = {"fatal": 10, "error": 40, "named": 200}
_NUMBERS = re.compile(r"\b[0-9a-f]{4,}\b|\d+")


class Rules:
    """Names, each with its alternatives. A line must hold every phrase of one alternative."""

    def __init__(self, rules: list[Json]) -> None:
        self._alternatives = [(each[0], each[1:], rule["name"]) for rule in rules for each in rule["match"]]

    def first(self, lowered: str) -> tuple[str | None, int]:
        """The first name that fits, and where in the line."""
        for anchor, others, name in self._alternatives:
            if anchor in lowered and all(phrase in lowered for phrase in others):
                return name, lowered.index(anchor)
        return None, 0


def _clip(line: str, start: int = 0) -> str:
    """Cuts between words, since half a secret could not be recognised."""
    if len(line) <= _MAX_TEXT:
        return line
    start = start if start > _MAX_TEXT // 2 else 0
    rest = line[start : start + _MAX_TEXT + 1]
    return rest if len(rest) <= _MAX_TEXT else rest.rpartition(" ")[0] + " ..."


class _Entries:
    def __init__(self, rules: Json) -> None:
        self._signatures, self._marks = Rules(rules["signatures"]), Rules(rules["marks"])
        self._used: Counter[str] = Counter()
        self._later_marks: tuple[str, ...] = ()
        self.found: dict[object, Json] = {}

    def _has_room(self, key: object, sort: str) -> bool:
        if key not in self.found:
            self._used[sort] += 1
        return key in self.found or self._used[sort] <= _ROOM[sort]

    def add(self, line: str, when: int | None, age: int) -> None:
        lowered = line.lower()
        (signature, start), mark = self._signatures.first(lowered), self._marks.first(lowered)[0]
        severity = lines.severity(lowered)
        if not (signature or mark or severity):
            return
        caller = lines.caller(lowered) if signature else None
        peer = lines.peer(lowered) if mark == "peer" else ()
        key: tuple[object, ...] = (signature, mark, severity, self._later_marks)
        shape = _NUMBERS.sub("", lowered[:600]) if severity and not signature else None
        if (caller or peer) and self._has_room((*key, caller, peer), "named"):
            key += (caller, peer)
        elif shape and severity and self._has_room((*key, shape), severity):
            key += (shape,)
        elif signature or mark:
            caller, peer = None, ()
        else:
            return
        if key not in self.found:
            facts: Json = {
                "signature": signature,
                "mark": mark,
                "severity": severity,
                "caller": caller,
                "peer": list(peer),
            }
            facts.update(shape=zlib.crc32((shape or "").encode(errors="replace")), later=list(self._later_marks))
            self.found[key] = {**facts, "age": age, "count": 0, "last": when}
        entry = self.found[key]
        entry.update(text=_clip(line, start), first=when, count=entry["count"] + 1)
        if mark and mark not in self._later_marks:
            self._later_marks += (mark,)


def digest(
    newest_first: Iterable[str],
    rules: Json,
    *,
    keep: int = 0,
    since: float = 0,
    now: float | None = None,
    seconds: float = float("inf"),
) -> Json:
    """Reading backwards, a limit costs the oldest lines. keep is how many of the newest are returned whole.

    An entry's `later` names the marks, such as a healthy start, that follow it in the log.
    """
    entries, deadline = _Entries(rules), time.monotonic() + seconds
    tail: list[str] = []
    log: Json = {"lines": 0, "complete": True, "newest": None, "oldest": None}
    room = _MAX_TAIL_SIZE
    for line in filter(None, map(lines.clean, newest_first)):
        when = lines.time_of(line, now)
        if when is not None and when < since:
            break
        if log["lines"] >= MAX_LINES or time.monotonic() > deadline:
            log["complete"] = False
            break
        entries.add(line, when, log["lines"])
        log["lines"] += 1
        log.update(newest=log["newest"] or when, oldest=when or log["oldest"])
        if len(tail) < keep and room > 0:
            tail.append(_clip(line))
            room -= len(tail[-1])
    return {**log, "entries": list(entries.found.values()), "tail": tail[::-1]}
