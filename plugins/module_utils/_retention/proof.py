"""Whether a manifest proves that Lifeboat made a file, for this cluster and under this name."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from .._node import manifest
from .._types import Json
from . import names

# The values of a manifest's `taken_by`.
LIFEBOAT, RKE, RANCHER = "lifeboat", "rke", "rancher"
# Manifests without `taken_by` were also written for what Rancher took, which RKE2 and K3s name like this.
_NATIVE_LABELS = ("on-demand", "etcd-snapshot")
_REQUIRED = {"cluster": str, "member": str, "distribution": str, "sha256": str, "size": int, "key_count": int}
_OPTIONAL = ("cluster_uid", "taken_by", "folder", "etag")


@dataclass(frozen=True)
class Copy:
    """One member's snapshot in one place."""

    name: str
    run: int
    facts: Json
    # False if only its manifest is left.
    exists: bool


def member_marks(members: list[Json]) -> list[str]:
    """A restore changes a member's id, and a move its address."""
    return sorted({str(mark) for member in members for mark in (member["id"], *member["peer_urls"])})


def facts_of(text: str | bytes) -> Json | None:
    """What retention needs of a manifest. None if it is damaged, or has a format whose meaning is not known here."""
    try:
        document = json.loads(text)
        facts = {name: document[name] for name in _REQUIRED}
        if type(document["format"]) is not int or not 1 <= document["format"] <= manifest.FORMAT:
            return None
        if any(type(facts[name]) is not kind for name, kind in _REQUIRED.items()):
            return None
        if not facts["member"] or facts["key_count"] < 0 or not re.fullmatch("[0-9a-fA-F]{64}", facts["sha256"]):
            return None
        facts.update({name: document.get(name) for name in _OPTIONAL}, sha256=facts["sha256"].lower())
        return {**facts, "marks": member_marks(document["members"])}
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def run_of(name: str, label: str, facts: Json) -> int | None:
    """The file's run, if Lifeboat took it under that label, or had `rke` take it."""
    if facts["taken_by"] is None:
        is_ours = not (facts["distribution"] in ("rke2", "k3s") and label in _NATIVE_LABELS)
    else:
        is_ours = facts["taken_by"] in (LIFEBOAT, RKE)
    return names.run_of(name, label, facts["member"]) if is_ours else None


def is_of(cluster: Json, facts: Json) -> bool:
    """Two of three must agree: the CA, which names a cluster, the UID of kube-system, and a member.

    One is too few. A CA may sign for several clusters, a clone has the UID, and addresses are used again.
    """
    has_name = facts["cluster"] == cluster["name"]
    has_member = not set(facts["marks"]).isdisjoint(cluster["marks"])
    if facts["cluster_uid"]:
        return facts["cluster_uid"] == cluster["uid"] and (has_name or has_member)
    return has_name and has_member


def resembles(cluster: Json, facts: Json) -> bool:
    return bool(facts["cluster"] == cluster["name"] or (cluster["uid"] and facts["cluster_uid"] == cluster["uid"]))
