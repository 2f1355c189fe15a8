"""The result of every check."""

from __future__ import annotations

from typing import TypedDict


class Finding(TypedDict):
    code: str
    severity: str
    host: str
    message: str
    fix: str


def blocker(code: str, message: str, fix: str, host: str = "") -> Finding:
    return Finding(code=code, severity="blocker", host=host, message=message, fix=fix)


def warning(code: str, message: str, fix: str, host: str = "") -> Finding:
    return Finding(code=code, severity="warning", host=host, message=message, fix=fix)


def info(code: str, message: str, fix: str, host: str = "") -> Finding:
    return Finding(code=code, severity="info", host=host, message=message, fix=fix)
