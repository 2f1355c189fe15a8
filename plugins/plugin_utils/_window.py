"""The change window, outside which no new destructive plan is applied."""

from __future__ import annotations

import re
import zoneinfo
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Any

from ..module_utils._findings import Finding, blocker, warning
from ..module_utils._types import Json
from ..module_utils._units import time_text
from ..module_utils._walk.workspace import SAFETY_SNAPSHOT
from ._options import duration

_DEFAULT_MARGIN = "30m"
_MAX_LENGTH = 10_000
_ROLLBACK = "rancher_server_rollback"
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DATE = r"\d{4}-\d\d-\d\d"
_WINDOW = re.compile(
    rf"(?:(?P<first>{_DATE})[ t]|(?P<days>[a-z][a-z, -]*) )?(?P<opens>\d\d?:\d\d) ?- ?"
    rf"(?:(?P<last>{_DATE})[ t])?(?P<closes>\d\d?:\d\d)(?: (?P<zone>\S+))?",
    re.ASCII,
)
_EXAMPLES = "Write it as `Sat,Sun 22:00-04:00 Europe/Berlin` or `2027-01-09 22:00 - 2027-01-10 04:00 UTC`."

Span = tuple[float, float]


def _weekday(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(word) >= 3 and name.startswith(word):
            return number
    raise ValueError(f"has `{word}`, which is no day of the week")


def _weekdays(text: str | None) -> frozenset[int]:
    if text in (None, "daily"):
        return frozenset(range(7))
    found: set[int] = set()
    for part in str(text).replace(" -", "-").replace("- ", "-").replace(",", " ").split():
        start, dash, end = part.partition("-")
        first, last = _weekday(start), _weekday(end if dash else start)
        found.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(found)


def _clock(text: str) -> timedelta:
    hours, minutes = map(int, text.split(":"))
    if minutes > 59 or (hours, minutes) > (24, 0):
        raise ValueError(f"has `{text}`, which is no time of day")
    return timedelta(hours=hours, minutes=minutes)


def _date(text: str) -> date:
    try:
        if 1970 < (day := date.fromisoformat(text)).year < 3000:
            return day
    except ValueError:
        pass
    raise ValueError(f"has `{text}`, which is no date")


def _zone(text: str | None) -> tzinfo:
    if text in (None, "utc", "z"):
        return timezone.utc
    for name in zoneinfo.available_timezones():
        if name.lower() == text:
            return zoneinfo.ZoneInfo(name)
    raise ValueError(f"has `{text}`, which is no time zone that this controller knows")


@dataclass(frozen=True)
class _Window:
    # It opens on one date, or else on these days of the week. The times count from that day's midnight.
    first: date | None
    weekdays: frozenset[int]
    opens: timedelta
    closes: timedelta
    zone: tzinfo

    def spans(self, now: float) -> Iterator[Span]:
        today = datetime.fromtimestamp(now, self.zone).date()
        for day in [self.first] if self.first else (today + timedelta(days) for days in range(-1, 9)):
            if day.weekday() in self.weekdays:
                midnight = datetime(day.year, day.month, day.day, tzinfo=self.zone)
                yield (midnight + self.opens).timestamp(), (midnight + self.closes).timestamp()


def _read_one(text: str) -> _Window:
    match = _WINDOW.fullmatch(text)
    if not match or (match["last"] and not match["first"]):
        raise ValueError(f"has `{text[:80]}`, which is no window")
    first = _date(match["first"]) if match["first"] else None
    opens, closes = _clock(match["opens"]), _clock(match["closes"])
    if first and match["last"]:
        closes += _date(match["last"]) - first
    elif closes < opens:
        closes += timedelta(days=1)
    if closes <= opens:
        raise ValueError(f"has `{text}`, which does not end after it begins")
    return _Window(first, _weekdays(match["days"]), opens, closes, _zone(match["zone"]))


def spans(value: Any, now: float) -> list[Span]:
    """The windows that have not closed, in order, with those that touch as one. Raises ValueError."""
    text = ";".join(map(str, value)) if isinstance(value, list) else str(value)
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"is longer than {_MAX_LENGTH} characters")
    parts = [" ".join(part.split()) for part in re.split("[;\n]", text.lower().replace("\u2013", "-").lstrip("\ufeff"))]
    joined: list[Span] = []
    for start, end in sorted(span for part in parts if part for span in _read_one(part).spans(now)):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return [span for span in joined if span[1] > now]


def holds_walk(runbook: str, decision: Json) -> bool:
    """What ends an outage is never held back: an undo, a resumed walk, or one that takes over from a broken one."""
    plan = decision["plan"]
    if not plan or decision["outcome"] != "planned" or runbook == "undo":
        return False
    # After a restore by Rancher or `rke`, the only undo is to restore its safety snapshot.
    last, path = decision.get("last_walk"), (plan["snapshot"] or {}).get("path") or ""
    goes_back = last and path.endswith(f"/{last}/{SAFETY_SNAPSHOT}")
    return not (decision["resumed"] or plan["inherits"] or decision.get("continues") or goes_back)


def holds_rancher(plan: Json, last: Json | None) -> bool:
    """The same for Rancher's own runbooks. last is the journal's last operation."""
    if not last:
        return True
    earlier, results, is_open = last["plan"], last["results"], last["state"] == "open"
    if earlier["runbook"] != _ROLLBACK:
        return not is_open
    if plan["runbook"] != _ROLLBACK:
        return True
    if is_open and (plan["id"] == earlier["id"] or "stop" in results or earlier["supersedes"]):
        return False
    safety = results.get("safety", {}).get("report")
    return not safety or safety["safety_backup"]["filename"] != plan["backup"]["filename"]


def findings(options: Json, now: float, *, applies: bool) -> list[Finding]:
    """For a new destructive plan. Until it is applied, a closed window is only a warning."""
    if not options["window"]:
        return []
    name = "lifeboat_window"
    try:
        coming = spans(options["window"], now)
        name += "_margin"
        margin = duration(options["window_margin"] or _DEFAULT_MARGIN)
    except ValueError as error:
        return [blocker("variable_invalid", f"{name} {error}.", "Correct it." if "margin" in name else _EXAMPLES)]
    left = coming[0][1] - now if coming and coming[0][0] <= now else None
    if left is not None and left >= margin:
        return []
    message = "The change window is closed."
    if left is not None:
        message = f"The change window closes in {left // 60:.0f} min, and {margin / 60:.0f} min must be left."
    start = next((start for start, end in coming if start > now and end - start >= margin), None)
    wait = f"Apply the plan from {time_text(start)}" if start else "No later window is long enough: set another"
    report = blocker if applies else warning
    return [report("change_window", message, f"{wait}. In an emergency, add -e lifeboat_accept=change_window.")]
