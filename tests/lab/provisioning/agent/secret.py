"""What the planner and the agent both know about a plan Secret."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping
from typing import Any


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def decode(secret: Mapping[str, Any]) -> dict[str, bytes]:
    return {key: base64.b64decode(value or "") for key, value in (secret.get("data") or {}).items()}


def encode(data: Mapping[str, bytes | str | int | None]) -> dict[str, str | None]:
    """None stays, since it deletes a key in a merge patch."""
    return {key: None if value is None else base64.b64encode(_bytes(value)).decode() for key, value in data.items()}


def _bytes(value: bytes | str | int) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()
