"""Waits that end."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from .._errors import LifeboatError

T = TypeVar("T")


def retry(attempt: Callable[[], T], *, timeout: float, what: str, fix: str, pause: float = 0.2) -> T:
    """Call attempt until it stops raising LifeboatError."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return attempt()
        except LifeboatError as error:
            if time.monotonic() >= deadline:
                raise LifeboatError(f"Waited {timeout:.0f} s for {what}. {error.message}", fix) from None
        time.sleep(pause)


def bounded(work: Callable[[], T], *, timeout: float) -> T:
    """Run work that may block in the kernel, as on a dead NFS mount. Raises TimeoutError."""
    results: list[T] = []
    errors: list[Exception] = []

    def call() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(timeout)
    if errors:
        raise errors[0]
    if not results:
        raise TimeoutError(f"no answer within {timeout:.0f} s")
    return results[0]
