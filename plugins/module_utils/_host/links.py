"""Following a path, link by link."""

from __future__ import annotations

import os

from .._types import Json

MAX_LINKS = 40  # The kernel's limit.


def follow(path: str) -> tuple[str | None, list[Json]]:
    """Return where path ends (None for a loop), and every link on the way."""
    links: list[Json] = []
    resolved, pending = "/", os.path.join(os.getcwd(), path).split("/")
    while pending:
        candidate = os.path.normpath(os.path.join(resolved, pending.pop(0)))
        if not os.path.islink(candidate):
            resolved = candidate
            continue
        if len(links) == MAX_LINKS:
            return None, links
        target = os.readlink(candidate)
        links.append({"path": candidate, "target": target, "dangling": not os.path.exists(candidate)})
        resolved, pending = "/" if os.path.isabs(target) else resolved, target.split("/") + pending
    return resolved, links
