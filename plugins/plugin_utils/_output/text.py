"""Plain text for an operator's screen."""

from __future__ import annotations

from collections.abc import Iterator

WIDTH = 110
LABEL = 10
HOSTS = 6


def printable(text: str) -> str:
    """A name from a cluster must not be able to steer the terminal, or forge a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def some(names: list[str], shown: int, total: int | None = None) -> str:
    more = (len(names) if total is None else total) - min(shown, len(names))
    return ", ".join(names[:shown]) + (f" and {more} more" if more else "")


def rows(label: str, texts: list[str]) -> Iterator[str]:
    for number, text in enumerate(texts):
        yield f"{label if not number else '':<{LABEL}}{printable(text)}"
