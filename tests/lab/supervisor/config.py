"""Merge the config file, its drop-ins, the environment and the command line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from . import flags, log
from .flags import Flag
from .gates import Release
from .log import Fatal

_TRUE = ("1", "t", "T", "true", "TRUE", "True")
_FALSE = ("0", "f", "F", "false", "FALSE", "False")


@dataclass
class Settings:
    given: dict[str, list[str]]
    defaults: dict[str, str]
    operands: list[str]

    def __getitem__(self, name: str) -> str:
        return self.given[name][-1] if name in self.given else self.defaults.get(name, "")

    def on(self, name: str) -> bool:
        return self[name] in _TRUE

    def items(self, name: str) -> list[str]:
        return self.given.get(name, [])


def load(command: str, arguments: Sequence[str], env: Mapping[str, str], release: Release) -> Settings:
    known = flags.of(command, release)
    spellings = {spelling: flag for flag in known for spelling in (flag.name, *flag.aliases)}
    operands: list[str] = []
    typed = list(_parse(arguments, spellings, operands))
    named = [value for spelling, value in typed if spellings[spelling].name == "config"]
    default = named[-1] if named else f"/etc/rancher/{release.product}/config.yaml"
    pairs = []
    for key, values in read_files(Path(env.get(f"{release.product.upper()}_CONFIG_FILE") or default)).items():
        if command in ("token", "certificate") and key != "data-dir":
            continue
        if key in spellings:
            pairs += [(key, value) for value in values]
        else:
            log.warning(f"Unknown flag --{key} found in config.yaml, skipping\n")
    given: dict[str, list[str]] = {}
    used: dict[str, str] = {}
    for spelling, value in [*pairs, *typed]:
        flag = spellings[spelling]
        if used.setdefault(flag.name, spelling) != spelling:
            raise Fatal(f"Cannot use two forms of the same flag: {spelling} {used[flag.name]}")
        if flag.kind is bool and value not in (*_TRUE, *_FALSE):
            raise Fatal(f'invalid boolean value "{value}" for -{spelling}: parse error')
        given.setdefault(flag.name, []).append(value)
    for flag in known:
        if flag.env and env.get(flag.env):
            given.setdefault(flag.name, [env[flag.env]])
    return Settings(given, {flag.name: flag.default for flag in known}, operands)


def read_files(path: Path) -> dict[str, list[str]]:
    drop_ins = sorted(Path(f"{path}.d").glob("*"))
    files = [path, *(file for file in drop_ins if file.name.lower().endswith((".yaml", ".yml")))]
    merged: dict[str, list[str]] = {}
    for file in filter(Path.is_file, files):
        try:
            document = dict(yaml.safe_load(file.read_text()) or {})
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise Fatal(f"yaml: {error}") from None
        for key, value in document.items():
            name = str(key).removesuffix("+")
            earlier = merged.get(name, []) if name != str(key) else []
            merged[name] = earlier + [_text(item) for item in (value if isinstance(value, list) else [value])]
    return merged


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).strip()


def _parse(arguments: Sequence[str], spellings: Mapping[str, Flag], operands: list[str]) -> Iterator[tuple[str, str]]:
    rest = list(arguments)
    # As in Go, the first word that is no flag ends the flags: `--etcd-s3 false` turns S3 on and drops the rest.
    while rest and rest[0].startswith("-"):
        spelling, equals, value = rest.pop(0).lstrip("-").partition("=")
        if spelling not in spellings:
            raise Fatal(f"flag provided but not defined: -{spelling}")
        if not equals:
            if spellings[spelling].kind is not bool and not rest:
                raise Fatal(f"flag needs an argument: -{spelling}")
            value = "true" if spellings[spelling].kind is bool else rest.pop(0)
        yield spelling, value
    operands += rest
