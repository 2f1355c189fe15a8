"""Findings as text."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._types import Json
from .._codes import ACCEPTABLE
from .text import HOSTS, WIDTH, printable, some

_WARNINGS = 6


def _wrapped(text: str, indent: str) -> list[str]:
    if "ansible-playbook " in text:  # A command must stay whole, to be pasted.
        return [indent + printable(text)]
    wrapper = textwrap.TextWrapper(WIDTH, indent, "    ", break_long_words=False, break_on_hyphens=False)
    # A short command stays on one line too. printable leaves no NUL of the text's own.
    joined = re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), printable(text))
    return [line.replace("\0", " ") for line in wrapper.wrap(joined)]


def finding_lines(findings: list[Json], *, with_info: bool) -> Iterator[str]:
    """Every blocker, and as many warnings as fit. The same problem on several hosts is said once."""
    grouped = defaultdict(list)
    for finding in findings:
        if with_info or finding["severity"] != "info":
            label = "accepted" if finding.get("accepted") else finding["severity"]
            grouped[label, finding["code"], finding["message"], finding["fix"]].append(finding["host"])
    hidden, room = [], len(grouped) if with_info else _WARNINGS
    for (label, code, message, fix), hosts in grouped.items():
        room -= label != "blocker"
        if room < 0:
            hidden.append(code)
            continue
        where = f" [{some(sorted(filter(None, hosts)), HOSTS)}]" if any(hosts) else ""
        first, *quoted = message.split("\n")
        yield from _wrapped(f"{label.upper()} {code}{where}: {first}", "")
        yield from (f"    | {printable(line)}" for line in quoted)
        if label != "accepted":
            accept = (
                f" (lifeboat_accept={code})"
                if label == "blocker" and code in ACCEPTABLE and "accept" in fix.lower()
                else ""
            )
            yield from _wrapped(f"Fix: {fix}{accept}", "    ")
    if hidden:
        yield f"{len(hidden)} more warnings ({', '.join(dict.fromkeys(hidden))}) are in the report."
