"""The loss preview as text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._types import Json
from .._evidence.loss import EFFECTS
from .text import LABEL, WIDTH, rows, some

_ROWS, _NAMES = 4, 3
_SINCE = {"lost": "made since then", "revived": "deleted since then", "changed": "modified since then"}
# Controllers make these in bulk. They must not crowd out the one PersistentVolume.
_DERIVED = ("pods", "replicasets", "controllerrevisions", "endpoints", "endpointslices")


def _fitting(start: str, names: list[str], total: int, most: int) -> str:
    short = [name if len(name) <= 60 else name[:57] + "..." for name in names]
    choices = [f"  {start}{some(short, shown, total)}" for shown in range(most, 0, -1)]
    return next((row for row in choices if len(row) <= WIDTH - LABEL), choices[-1])


def _row(groups: list[Json]) -> str:
    """groups are of one kind."""
    first = groups[0]
    if len(groups) > 1:
        count = sum(group["count"] for group in groups)
        return _fitting(f"{count} {first['kind']} in ", [group["namespace"] for group in groups], len(groups), _NAMES)
    place = f" in {first['namespace']}" if first["namespace"] else ""
    return _fitting(f"{first['kind']}{place}: ", first["names"], first["count"], _NAMES)


def _details(groups: list[Json]) -> list[str]:
    """One row for each kind and namespace while they fit, else one for each kind."""
    groups = sorted(groups, key=lambda group: group["kind"] in _DERIVED)
    if len(groups) <= _ROWS:
        return [_row([group]) for group in groups]
    by_kind = defaultdict(list)
    for group in groups:
        by_kind[group["kind"]].append(group)
    kinds = list(by_kind.values())
    rest = [f"{sum(group['count'] for group in kind)} {kind[0]['kind']}" for kind in kinds[_ROWS:]]
    return [*map(_row, kinds[:_ROWS]), *([_fitting("and ", rest, len(rest), len(rest))] if rest else [])]


def loss_lines(loss: Json) -> Iterator[str]:
    for effect in filter(loss.__contains__, EFFECTS):
        count = loss[effect]["count"]
        heading = f"{count} object{'s' * (count != 1)} {_SINCE[effect]}" if count else "nothing"
        yield from rows(effect.capitalize(), [heading, *_details(loss[effect]["groups"])])
