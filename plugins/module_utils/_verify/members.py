"""Whether the members form one cluster with one history."""

from __future__ import annotations

from .._etcd.client import Etcd
from .._findings import Finding, blocker
from .._types import Json

_READ_LOG = "Read etcd's log on that member."


def _peers(etcd: Etcd, members: list[Json]) -> dict[str, Etcd]:
    own = etcd.status()["member_id"]
    return {
        member["name"]: etcd if member["id"] == own else etcd.at(member["client_urls"][0])
        for member in members
        if member["client_urls"]
    }


def _agreement(peers: dict[str, Etcd], members: list[Json]) -> list[Finding]:
    statuses = {name: peer.status() for name, peer in peers.items()}
    if {status["member_id"] for status in statuses.values()} != {member["id"] for member in members}:
        message = "Not every member has started and answers at its own client URL."
        return [blocker("verify_members", message, "Check each member's log and advertise-client-urls.")]
    found = []
    for field, what in (("cluster_id", "cluster id"), ("leader", "leader")):
        seen = {name: status[field] for name, status in statuses.items()}
        if len(set(seen.values())) > 1 or not all(seen.values()):
            found.append(blocker("verify_members", f"The members do not agree on one {what}: {seen}.", _READ_LOG))
    return found


def _hashes(peers: dict[str, Etcd]) -> list[Finding]:
    first = next(iter(peers.values())).hash()
    # etcd refuses to hash at the compaction point, where an idle, restored cluster stands.
    revision = first["revision"] if first["revision"] > first["compact_revision"] else 0
    hashes = {name: peer.hash(revision)["hash"] for name, peer in peers.items()}
    if len(set(hashes.values())) == 1:
        return []
    message = f"The members' data differs at revision {first['revision']}: hashes {hashes}."
    return [blocker("verify_hash", message, "Restore a snapshot, or replace the member that differs.")]


def check(etcd: Etcd, order: Json) -> list[Finding]:
    etcd.require_quorum()
    members = etcd.members()
    found = [
        blocker("verify_members", f"{member['name']} is a learner and does not vote.", "Run `etcdctl member promote`.")
        for member in members
        if member["is_learner"]
    ]
    members = [member for member in members if not set(member["peer_urls"]) & set(order["excused_urls"])]
    actual = sorted(sorted(member["peer_urls"]) for member in members)
    if order["expected_urls"] is not None and actual != sorted(map(sorted, order["expected_urls"])):
        message = f"The members are {actual}, but the plan has {order['expected_urls']}."
        found.append(blocker("verify_members", message, "Run lifeboat.kube.preflight to see who is missing."))
    found += [
        blocker("etcd_alarm", f"etcd has raised {alarm['alarm']}.", "Remove the cause, then `etcdctl alarm disarm`.")
        for alarm in etcd.alarms()
    ]
    peers = _peers(etcd, members)
    return found or _agreement(peers, members) or _hashes(peers)
