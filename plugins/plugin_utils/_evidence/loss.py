"""What a restore loses, revives and changes: the difference between two indexes."""

from __future__ import annotations

from collections import defaultdict

from ...module_utils._etcd.index import CANARY_PREFIX, Index
from ...module_utils._snapshot.kubernetes import classify
from ...module_utils._types import Json

EFFECTS = ("lost", "revived", "changed")
_NAMES_KEPT = 50
# Rewritten every few seconds, so they would bury what matters.
_ROUTINE = ("events", "leases")


def _place(key: bytes, prefix: str | None) -> tuple[str, str, str] | None:
    """Return a key's kind, namespace and name, or None if it is routine."""
    if prefix is not None and key.startswith(prefix.rstrip("/").encode() + b"/"):
        place = classify(key, prefix)
        return None if place is None or place[0] in _ROUTINE else place
    if key == b"compact_rev_key":
        return None
    text = key.decode(errors="backslashreplace")
    folder, slash, _ = text[1:].partition("/")
    return "keys", text[:1] + folder if slash else "", text


def _summary(keys: list[bytes], prefix: str | None) -> Json:
    groups = defaultdict(list)
    for key in keys:
        if place := _place(key, prefix):
            groups[place[:2]].append(place[2])
    ordered = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    count = sum(len(names) for names in groups.values())
    return {
        "count": count,
        "routine": len(keys) - count,
        "groups": [
            {"kind": kind, "namespace": namespace, "count": len(names), "names": sorted(names)[:_NAMES_KEPT]}
            for (kind, namespace), names in ordered
        ],
    }


def compare(present: Index, target: Index, prefix: str | None) -> Json:
    keys = {
        "lost": present.keys() - target.keys(),
        "revived": target.keys() - present.keys(),
        "changed": {key for key, version in present.items() if target.get(key, version) != version},
    }
    return {
        effect: _summary([key for key in keys[effect] if not key.startswith(CANARY_PREFIX)], prefix)
        for effect in EFFECTS
    }
