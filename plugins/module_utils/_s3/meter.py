"""How far a transfer has come."""

from __future__ import annotations

import time

from .._types import Progress
from .._units import size_text

_INTERVAL = 1.0


class Meter:
    def __init__(self, progress: Progress, verb: str, total: int) -> None:
        self._progress, self._verb, self._total = progress, verb, total
        self._reached = 0
        self._due = 0.0

    def position(self) -> int:
        return self._reached

    def reach(self, position: int) -> None:
        """Bytes that are sent a second time are no progress."""
        if position <= self._reached:
            return
        self._reached = position
        if position == self._total or time.monotonic() >= self._due:
            self._due = time.monotonic() + _INTERVAL
            self._progress(f"{self._verb} {size_text(position)} of {size_text(self._total)}")
