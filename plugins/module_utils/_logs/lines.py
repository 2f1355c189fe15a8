"""What one log line says of itself. Every pattern here is bounded, as a line may be anything."""

from __future__ import annotations

import calendar
import contextlib
import json
import re
import time

_ESCAPES = re.compile(r"(?:\x1b|#033|\\u001b|\\x1b)\[[0-9;?]{0,32}[A-Za-z]")
_DATED = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d):(\d\d):(\d\d)(?:[.,]\d{1,9})?(?:Z|([+-])(\d\d):?(\d\d))?", re.ASCII
)
_KLOG = re.compile(r"[IWEF](\d\d)(\d\d) (\d\d):(\d\d):(\d\d)\.", re.ASCII)
_EPOCH = re.compile(r'"ts":(\d{10})\b', re.ASCII)
_HEAD = 160
_FATAL = re.compile(
    r"level\W{1,8}(?:fatal|panic)|fata\[|\[fatal\]|\bf\d{4} \d\d:|panic: |^error: |\]: error: |^fatal: | c \| "
)
_ERROR = re.compile(r"level\W{1,8}error|erro\[|\[error\]|\be\d{4} \d\d:| e \| ")
_MILD = re.compile(r"level\W{1,8}(?:info|warn|debug|trace)|(?:info|warn|debu|trac)[\[\]]|\b[iw]\d{4} \d\d:| [inw] \| ")
_TROUBLE = re.compile(r"\b(?:error|failed|failure|cannot|unable)\b")
_CALLER = re.compile(
    r"(?:remote-addr|rejected connection from|remote-peer-id-from|remote-peer-server-name)"
    r'[\\":= ]{1,8}(\[[0-9a-f:.]{2,45}\]|[0-9a-f.]{7,16})'
)
_PEER_ID = re.compile(r'(?:peer-id[\\":= ]{1,8}|member )([0-9a-f]{7,16})\b')
_PEER_URL = re.compile(r"https?://((?:\[[0-9a-f:.]{2,45}\]|[a-z0-9.-]{1,253}):\d{1,5})\b")


def _unwrap(line: str) -> str:
    """An entry of `journalctl -o json`, or of Docker's json-file driver."""
    with contextlib.suppress(ValueError, LookupError, TypeError, OverflowError, OSError, RecursionError):
        entry = json.loads(line)
        if "log" in entry:
            return f"{entry['time']} {entry['log'].rstrip()}" if isinstance(entry["log"], str) else line
        message = entry["MESSAGE"]
        # The journal gives a message with control characters as numbers.
        text = bytes(message).decode(errors="replace") if isinstance(message, list) else str(message)
        stamp = time.gmtime(int(entry["__REALTIME_TIMESTAMP"]) // 10**6)
        return f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', stamp)} {text}"
    return line


def clean(line: str) -> str:
    if line.startswith("{") and ('"MESSAGE"' in line or line.startswith('{"log"')):
        line = _unwrap(line)
    return _ESCAPES.sub("", line).rstrip()


def time_of(line: str, now: float | None) -> int | None:
    """klog gives no year and no zone, so its time is known only on the host that wrote it, which passes now."""
    with contextlib.suppress(ValueError, OverflowError):
        if dated := _DATED.search(line, 0, _HEAD):
            offset = int(f"{dated[7]}1") * (int(dated[8]) * 3600 + int(dated[9]) * 60) if dated[7] else 0
            seconds = calendar.timegm(tuple(map(int, dated.groups()[:6]))) - offset
            return seconds if 0 < seconds < 2**33 else None
        if epoch := _EPOCH.search(line, 0, _HEAD):
            return int(epoch[1])
        if now is not None and (klog := _KLOG.match(line)):
            month, day, hour, minute, second = map(int, klog.groups())
            today = time.localtime(now)
            year = today.tm_year - (month > today.tm_mon)
            return int(time.mktime((year, month, day, hour, minute, second, 0, 0, -1)))
    return None


def severity(lowered: str) -> str | None:
    """The worst level counts: Rancher's agent quotes a fatal line at level info."""
    head = lowered[: 2 * _HEAD]
    if _FATAL.search(head):
        return "fatal"
    return "error" if _ERROR.search(head) or (not _MILD.search(head) and _TROUBLE.search(head)) else None


def caller(lowered: str) -> str | None:
    """The IP address or the member id of whom etcd has turned away."""
    found = _CALLER.search(lowered)
    return found[1].strip("[]") if found else None


def peer(lowered: str) -> tuple[str, ...]:
    """From a line about etcd's membership: the member's id, then its addresses."""
    addresses = _PEER_URL.findall(lowered)[:4]
    member = _PEER_ID.search(lowered)
    return (member[1] if member else "", *addresses) if addresses else ()
