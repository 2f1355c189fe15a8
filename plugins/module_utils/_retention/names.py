"""The names of the files that `snapshot` makes. Each holds the time of its run, which all members share."""

from __future__ import annotations

import calendar
import re
import time

_STAMP = "%Y%m%dT%H%M%SZ"
_ANY_MEMBER = r"[A-Za-z0-9.-]+"


def stamp(started: float) -> str:
    return time.strftime(_STAMP, time.gmtime(started))


def _safe(member: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]", "-", member)[:80]


def plain(label: str, member: str, started: float) -> str:
    return f"{label}_{_safe(member)}_{stamp(started)}.db"


def native(label: str, member: str, started: float, *, compressed: bool) -> str:
    """As RKE2 and K3s name theirs, so that they list it."""
    return f"{label}-{_safe(member)}-{started:.0f}{'.zip' if compressed else ''}"


def for_rke(label: str, started: float) -> str:
    """`rke` adds `.zip`, and uses the one name on every host."""
    return f"{label}_rke_{stamp(started)}"


def run_of(name: str, label: str, member: str | None = None) -> int | None:
    """The time of the run, if this is a name for that label. Only the member tells `a-b` on `c` from `a` on `b-c`."""
    start, who = re.escape(label), _ANY_MEMBER if member is None else re.escape(_safe(member))
    if match := re.fullmatch(rf"{start}-{who}-([0-9]{{10}})(?:\.zip)?", name):
        return int(match[1])
    when = "([0-9]{8}T[0-9]{6}Z)"
    if match := re.fullmatch(rf"{start}_(?:{who}_{when}\.db|rke_{when}(?:\.zip)?)", name):
        try:
            return calendar.timegm(time.strptime(match[1] or match[2], _STAMP))
        except ValueError:
            return None
    return None
