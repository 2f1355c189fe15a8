"""Which host takes which step of a walk."""

from __future__ import annotations

from ...module_utils._types import Json
from .._evidence.situation import Situation

Steps = list[tuple[str, list[str]]]


def hosts_with(parts: Json, *roles: str) -> list[str]:
    return sorted(name for name, entry in parts.items() if entry["role"] in roles)


def members_with(parts: Json, *kinds: str) -> list[str]:
    return [name for name in hosts_with(parts, "member") if parts[name]["source"]["kind"] in kinds]


def locking(servers: list[str]) -> Steps:
    """The first server is claimed alone, so that of two operators exactly one gets it."""
    return [("claim", servers[:1]), ("lock", servers[1:])]


def _until_the_swap(situation: Situation, parts: Json) -> Steps:
    lead, members = situation.membership.lead, hosts_with(parts, "member")
    fence = [("safety", [lead.name] if lead and lead.name in parts else []), ("fence", sorted(parts))]
    if not members_with(parts, "survivor"):
        return [("export", []), ("stage", members_with(parts, "snapshot", "aside", "in_place")), *fence]
    # A cluster reset knows its source only once nothing moves.
    spread: Steps = [("capture", members), ("export", []), ("stage", members)]
    return [("equip", members), *fence, ("elect", members), *([] if situation.cluster.is_seeding else spread)]


def walk(situation: Situation, parts: Json, *, prunes: bool = False) -> Steps:
    members, is_seeding = hosts_with(parts, "member"), situation.cluster.is_seeding
    # On RKE2 and K3s, a server without etcd has credentials to set aside too.
    attached = hosts_with(parts, "control_plane") if is_seeding else []
    joining: Steps = [("attach", attached), ("join", members_with(parts, "join", "survivor"))]
    api_hosts = [host.name for host in situation.cluster.api_hosts if host.name in (*members, *attached)]
    return [
        *locking(sorted(parts)),
        *_until_the_swap(situation, parts),
        ("set_aside", sorted(members + attached)),
        ("restore", sorted(members + attached)),
        ("rejoin", members),
        ("quorum", members_with(parts, "snapshot", "aside", "in_place", "survivor")),
        *(joining if is_seeding else []),
        ("unfence", hosts_with(parts, "member", "control_plane", "agent")),
        *([("prune", api_hosts[:1])] if prunes else []),
        ("agents", []),
        ("finish", sorted(parts)),
    ]
