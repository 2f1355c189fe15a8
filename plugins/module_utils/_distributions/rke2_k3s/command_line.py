"""The command line of RKE2's and K3s's supervisor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

ROLES = ("server", "agent")
ALIASES = {"c": "config", "d": "data-dir", "i": "node-ip", "l": "log", "s": "server", "t": "token"}


def role(argv: Sequence[str]) -> str | None:
    return next((word for word in argv[1:] if word in ROLES), None)


def _groups(argv: Sequence[str]) -> Iterator[tuple[str | None, list[str]]]:
    """Yield each flag's long name with its words. The program and the subcommand have no name."""
    subcommand = argv.index(role(argv), 1) if role(argv) else 0
    position = 0
    while position < len(argv):
        word, following = argv[position], position + 1
        if not word.startswith("-"):
            yield None, [word]
        else:
            name = word.lstrip("-").partition("=")[0]
            if "=" not in word and following not in (len(argv), subcommand) and not argv[following].startswith("-"):
                following += 1
            yield ALIASES.get(name, name), list(argv[position:following])
        position = following


def flags(argv: Sequence[str]) -> dict[str, list[str]]:
    """Every value of every flag, in order."""
    found: dict[str, list[str]] = {}
    for name, words in _groups(argv):
        if name:
            _, equals, value = words[0].partition("=")
            found.setdefault(name, []).append(value if equals else words[1] if words[1:] else "true")
    return found


def without(argv: Sequence[str], unwanted: Callable[[str], bool]) -> list[str]:
    return [word for name, words in _groups(argv) if not (name and unwanted(name)) for word in words]


def spelling(argv: Sequence[str], name: str) -> str:
    """The supervisor refuses two spellings of one flag."""
    return next((words[0].partition("=")[0] for each, words in _groups(argv) if each == name), f"--{name}")
