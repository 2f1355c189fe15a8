"""Read JSON of unknown quality. Like a protobuf field, whatever is absent or of another type reads as empty."""

from __future__ import annotations

import json
from typing import Any

from .._types import Json


def load(data: bytes) -> Json | None:
    try:
        # No number is needed, and converting a very long one to int takes quadratic time.
        document = json.loads(data, parse_int=float)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def _at(document: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        document = document.get(name) if isinstance(document, dict) else None
    return document


def text(document: Any, *path: str) -> str:
    value = _at(document, path)
    # JSON can spell half of a surrogate pair, which nothing downstream could encode.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def items(document: Any, *path: str) -> list[Any]:
    value = _at(document, path)
    return value if isinstance(value, list) else []


def texts(document: Any, *path: str) -> list[str]:
    return [text(item) for item in items(document, *path) if isinstance(item, str)]


def text_map(document: Any, *path: str) -> dict[str, str]:
    value = _at(document, path)
    return {text(name): text(item) for name, item in value.items()} if isinstance(value, dict) else {}
