"""Environment files and command lines, read as systemd and Go programs read them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?P<name>[A-Za-z_]\w*)[ \t]*=[ \t]*
        (?: "(?P<double>(?:\\.|[^"\\])*)" | '(?P<single>[^']*)' | (?P<bare>(?:\\.|[^\\\n])*) )""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")


def parse_environment_file(text: str) -> dict[str, str]:
    values = {}
    for match in _ASSIGNMENT.finditer(re.sub(r"\r\n?", "\n", text)):
        if match["single"] is not None:
            value = match["single"]
        elif match["double"] is not None:
            value = re.sub(r'\\(["\\`$])|\\\n', r"\1", match["double"])
        else:
            value = re.sub(r"\\\n|\\(.)", r"\1", match["bare"].rstrip(" \t"))
        values[match["name"]] = value
    return values


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def expand_command(command: str, environment: Mapping[str, str]) -> list[str]:
    return split_words(_VARIABLE.sub(lambda match: environment.get(match[1] or match[2], ""), command))


def parse_flags(argv: Sequence[str]) -> dict[str, str]:
    """Read `--name=value`, `--name value` and `--switch`. The last of a name wins."""
    flags = {}
    for word, following in zip(argv, [*argv[1:], "-"]):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            flags[name] = value if equals else "true" if following.startswith("-") else following
    return flags
