"""Values as a reader wants them. These are the templates' filters."""

from __future__ import annotations

import calendar
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ....module_utils._types import Json
from ....module_utils._units import duration_text, size_text, time_text
from ..text import some

UNKNOWN = "unknown"
_NAME_LENGTH = 120


def seconds_at(moment: str | float) -> float:
    """Reports hold UTC text, and seconds where they quote a manifest."""
    return calendar.timegm(time.strptime(moment, "%Y-%m-%dT%H:%M:%SZ")) if isinstance(moment, str) else moment


def when(moment: str | float | None) -> str:
    if not moment:
        return UNKNOWN
    return (moment if isinstance(moment, str) else time_text(moment)).replace("T", " ").replace("Z", " UTC")


def span(seconds: float | None) -> str:
    if not isinstance(seconds, (int, float)):
        return UNKNOWN
    text = f"{seconds:.1f} s" if 0 <= seconds < 10 else duration_text(seconds)
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def size(amount: float | None) -> str:
    return size_text(amount).replace(" ", "\N{NO-BREAK SPACE}") if isinstance(amount, (int, float)) else UNKNOWN


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def name(text: str | None) -> str:
    """The middle goes, as names that are this long differ at either end."""
    text, half = text or "", _NAME_LENGTH // 2
    return text if len(text) <= _NAME_LENGTH else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"


def names(items: Iterable[str | None], shown: int = 12, total: int | None = None) -> str:
    return some([name(item) for item in dict.fromkeys(items) if item], shown, total)


def qualified(item: Json) -> str:
    return "/".join(filter(None, (item["namespace"], item["name"])))


def alike(entries: Iterable[Json], *fields: str) -> list[list[Json]]:
    """The same thing on many hosts is said once."""
    groups: dict[tuple[Any, ...], list[Json]] = defaultdict(list)
    for entry in entries:
        groups[tuple(entry.get(field) for field in fields)].append(entry)
    return list(groups.values())


def percent(part: float, whole: float) -> str:
    return f"{100 * min(max(part / whole, 0), 1) if whole > 0 else 0:.2f}%"


FILTERS = {each.__name__: each for each in (when, span, size, counted, name, names, qualified, alike)}
