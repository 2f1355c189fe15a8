"""Environment files and command lines, read as systemd and Go programs read them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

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


def service_command(texts: Iterable[str]) -> str:
    """The ExecStart that holds after a unit file and its drop-ins, on one line and still quoted."""
    command = ""
    for text in texts:
        section = ""
        lines = [line.strip() for line in re.split(r"\r\n?|\n", text) if not line.lstrip().startswith(("#", ";"))]
        for line in "\n".join([*lines, ""]).replace("\\\n", " ").split("\n"):
            name, _, value = line.partition("=")
            if line.startswith("["):
                section = line
            elif section == "[Service]" and name.strip() == "ExecStart":
                command = value.strip()
    return command


def split_command(command: str, environment: Mapping[str, str]) -> list[str]:
    """systemd splits first. `$NAME` counts only as a word of its own, which is then split again."""
    argv = []
    for word in split_words(command.lstrip("-+!:").replace("%%", "%")):
        if re.fullmatch(r"\$\w+", word):
            argv += split_words(environment.get(word[1:], ""))
        else:
            argv.append(re.sub(r"\$\$|\$\{(\w+)\}", lambda m: environment.get(m[1], "") if m[1] else "$", word))
    return argv


def quote_word(word: str) -> str:
    """For a unit's command line."""
    return '"' + re.sub(r"[$%]", r"\g<0>\g<0>", re.sub(r'["\\]', r"\\\g<0>", word)) + '"'


def parse_flags(argv: Sequence[str]) -> dict[str, str]:
    """Read `--name=value`, `--name value` and `--switch`. The last of a name wins."""
    flags = {}
    for word, following in zip(argv, [*argv[1:], "-"]):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            flags[name] = value if equals else "true" if following.startswith("-") else following
    return flags
