"""Which failures are worth another try, and for how long."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import TypeVar

from .._errors import LifeboatError

T = TypeVar("T")
_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 5.0


class Transient(LifeboatError):
    """A failure that may pass by itself."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message, fix, "s3_unreachable")


def invalid(message: str, fix: str) -> LifeboatError:
    return LifeboatError(message, fix, "s3_settings_invalid")


def persist(attempt: Callable[[], T], timeout: float, position: Callable[[], int] = lambda: 0) -> T:
    """Call attempt until it stops raising Transient. The timeout starts anew whenever position has grown."""
    since, reached, pause, tries = time.monotonic(), position(), _FIRST_PAUSE, 0
    while True:
        try:
            return attempt()
        except Transient as error:
            if position() > reached:
                since, reached, pause, tries = time.monotonic(), position(), _FIRST_PAUSE, 0
            tries += 1
            waited = time.monotonic() - since
            if waited + pause > timeout:
                effort = f" Gave up after {tries} tries in {waited:.0f} s." if tries > 1 else ""
                raise LifeboatError(error.message + effort, error.fix, error.code) from None
        # Spread out, since every server of a cluster meets the same outage.
        time.sleep(pause * random.uniform(0.75, 1))
        pause = min(pause * 2, _LONGEST_PAUSE)
