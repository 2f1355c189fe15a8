"""Ansible's lazy and tagged values, as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, str):
        # Unlike str(), this sheds the subclass on every ansible-core.
        return "".join([value, ""])
    for kind in (bool, int, float):
        if isinstance(value, kind):
            return kind(value)
    return value
