"""The signatures, read from their data files.

A signature is literal phrases and never a regular expression, so no line can make matching slow.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path

import yaml

from ...module_utils._types import Json

# A line belongs to the first signature that fits, so the specific come before the general.
_FILES = ("rke1", "snapshot", "identity", "host", "membership", "rancher", "operator", "saving", "symptoms", "harmless")
KINDS = ("cause", "symptom", "aside", "harmless")


@dataclass(frozen=True)
class Signature:
    id: str
    kind: str
    title: str
    fix: str
    # advice.py fills in its placeholders.
    command: str
    # Alternatives, each of lower-case phrases that one line must all hold. Empty if only state shows it.
    match: list[list[str]]
    # The marks after which it is history.
    cleared_by: list[str]
    # It is logged again and again while it lasts, so a silence ends it.
    repeats: bool
    # It is harmless where the host has a cause.
    bystander: bool
    # Public reports of it.
    threads: list[str]
    order: int


def _load(name: str) -> list[Json]:
    text = Path(__file__).with_name("signatures").joinpath(f"{name}.yml").read_text(encoding="utf-8")
    return list(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def _phrases(entry: Json) -> list[list[str]]:
    alternatives = ([each] if isinstance(each, str) else each for each in entry.pop("match", []))
    return [[phrase.lower() for phrase in each] for each in alternatives]


@functools.cache
def signatures() -> dict[str, Signature]:
    defaults: Json = {"kind": "cause", "fix": "", "command": "", "cleared_by": ["started", "reset"], "threads": []}
    defaults.update(repeats=False, bystander=False)
    entries = [entry for name in _FILES for entry in _load(name)]
    return {
        entry["id"]: Signature(match=_phrases(entry), order=order, **{**defaults, **entry})
        for order, entry in enumerate(entries)
    }


@functools.cache
def rules() -> Json:
    """What a digest looks for."""
    return {
        "signatures": [{"name": each.id, "match": each.match} for each in signatures().values() if each.match],
        "marks": [{"name": entry["id"], "match": _phrases(entry)} for entry in _load("marks")],
    }
