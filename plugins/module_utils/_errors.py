"""The one exception family."""

from __future__ import annotations


class LifeboatError(Exception):
    """A failure that an operator can act on: what went wrong, and what to do next."""

    def __init__(self, message: str, fix: str = "", code: str = "step_failed") -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.code = code


def failure(error: Exception) -> dict[str, str]:
    """Describe any error as a `code`, a `message` and a `fix`."""
    if isinstance(error, LifeboatError):
        return {"code": error.code, "message": error.message, "fix": error.fix}
    if isinstance(error, PermissionError):
        return {"code": "not_privileged", "message": f"{error}.", "fix": "Run with --become, as a user who may sudo."}
    if isinstance(error, OSError):
        return {"code": "step_failed", "message": f"{error}.", "fix": "Check the disk and the path."}
    return {"code": "step_failed", "message": f"Unexpected {type(error).__name__}: {error}", "fix": "Report this."}
