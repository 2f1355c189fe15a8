"""Which of an object's fields a schema prunes. Paths only: a value, or a map's key, may be secret."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....module_utils._types import Json

_IMPLICIT = ("apiVersion", "kind", "metadata")


def _pruned(value: Any, schema: Json, path: str, keeps: bool = False) -> Iterator[tuple[str, Any]]:
    keeps = keeps or bool(schema.get("x-kubernetes-preserve-unknown-fields"))
    if isinstance(value, list):
        for item in value:
            yield from _pruned(item, schema.get("items") or {}, f"{path}[]", keeps)
    elif isinstance(value, dict):
        known, others = schema.get("properties") or {}, schema.get("additionalProperties")
        is_resource = not path or schema.get("x-kubernetes-embedded-resource")
        for name, item in value.items():
            if is_resource and name in _IMPLICIT:
                continue
            if name in known:
                yield from _pruned(item, known[name] or {}, f"{path}.{name}")
            elif others is not None:
                yield from _pruned(item, others if isinstance(others, dict) else {}, f"{path}.*")
            elif not keeps:
                yield f"{path}.{name}", item


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if path or name not in _IMPLICIT:
                yield from _leaves(item, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, f"{path}[]")
    else:
        yield path, repr(value)


def dropped(item: Json, schemas: list[Json], converted: Json | None = None) -> set[str]:
    """converted is what a webhook makes of it. A value that it moves to another field is not lost."""
    lost = [each for schema in schemas for each in _pruned(item, schema, "")]
    if converted is None:
        return {path[1:] for path, _ in lost}
    moved = {value for _, value in set(_leaves(converted)) - set(_leaves(item))}
    gone = {path[1:] for path, value in lost if any(leaf not in moved for _, leaf in _leaves(value, path))}
    return gone | dropped(converted, schemas)
