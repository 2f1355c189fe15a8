"""The one exception family."""

from __future__ import annotations


class LifeboatError(Exception):
    """A failure that an operator can act on: what went wrong, and what to do next."""

    def __init__(self, message: str, fix: str = "", code: str = "step_failed") -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.code = code
