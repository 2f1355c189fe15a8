"""A plan: each server's part, the steps, and the id that an operator confirms. It is frozen in the journals."""

from __future__ import annotations

import hashlib
import json

from ...module_utils._distributions.settings import DEFAULT_PEER_URL
from ...module_utils._host.addresses import url_address
from ...module_utils._types import Json
from ...module_utils._walk.journal import STOPPING
from .._checks import nodes
from .._evidence.host import Host
from .._evidence.membership import Member
from .._evidence.situation import Situation, node_names
from .steps import Steps

FORMAT = 1


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def part(host: Host, role: str, **details: object) -> Json:
    return {"role": role, "node": host.node, "names": sorted(host.names), **details}


def member_entry(host: Host, known: Member | None) -> Json:
    """The configured peer URL wins, as the address may have changed. etcd's default only means that none is set."""
    etcd = host.layout.get("rke1", {}).get("next_etcd") or host.etcd
    urls = etcd["peer_urls"]
    if known and urls == [DEFAULT_PEER_URL]:
        urls = known.peer_urls
    return {"name": etcd["name"], "peer_urls": urls, "host": host.name}


def unfenced(situation: Situation) -> list[Json]:
    """The members that were vouched for, now or in an earlier plan, and that no fence has reached since."""
    walk = situation.history.last_walk
    entries = {entry["name"]: entry for entry in (walk.plan["unfenced"] if walk else [])}
    for member in situation.membership.absent:
        if member.names & situation.vouched:
            entries[member.name] = {"name": member.name, "addresses": member.addresses, "names": sorted(member.names)}
    for old in situation.cluster.former:
        addresses = [url_address(url) for url in old["peer_urls"]]
        if addresses and situation.vouched.intersection(old["names"]):
            entries = {name: entry for name, entry in entries.items() if not set(addresses) & set(entry["addresses"])}
            names = sorted(situation.vouched.intersection(old["names"]))
            entries[old["name"]] = {"name": old["name"], "addresses": addresses, "names": names}
    in_play = {url_address(url) for host in situation.cluster.etcd_hosts for url in host.etcd["peer_urls"]}
    return [entry for entry in entries.values() if not in_play.intersection(entry["addresses"])]


def _excused_nodes(situation: Situation, parts: Json) -> list[str]:
    """The Nodes whose kubelet is not expected back."""
    walk = situation.history.last_walk
    known = [*situation.nodes, *situation.snapshot.get("nodes", [])]
    excused = {node["name"] for node in known if node_names(node) & situation.vouched}
    excused.update(nodes.gone(situation), walk.plan["excused_nodes"] if walk else [])
    for host in situation.cluster.hosts:
        role = parts.get(host.name, {}).get("role")
        if host.node and (role == "removed" or (host.is_retired and not role)):
            excused.add(host.node)
        else:
            excused.discard(host.node)
    return sorted(excused)


def _cas(situation: Situation) -> list[str]:
    """On RKE2 and K3s, also those that this walk or the last may bring back."""
    cas, found, walk = set(situation.cluster.cas), situation.surveyed("bootstrap"), situation.history.last_walk
    if situation.cluster.is_seeding:
        cas.update(found.get("cas", []), found.get("etcd_cas", []), walk.plan["cas"] if walk else [])
    return sorted(cas)


def _before(situation: Situation, inherits: str | None) -> Json:
    if inherited := situation.history.find(inherits):
        return dict(inherited.plan["before"])
    membership = situation.membership
    return {"cluster_id": membership.cluster_id, "members": [member.as_json() for member in membership.members]}


def build(situation: Situation, *, subject: object, parts: Json, steps: Steps, **details: object) -> Json:
    """subject is what the plan is about: a snapshot's hash, the plan to undo, or the paths to delete."""
    runbook, cluster, history = situation.request["runbook"], situation.cluster, situation.history
    runbook = "restore" if runbook == "preflight" else runbook
    roles = {name: entry["role"] for name, entry in parts.items()}
    intent = _digest([runbook, cluster.name, subject, roles])
    plan_id = f"{runbook}-{_digest([intent, history.last.id if history.last else None])[:10]}"
    plan: Json = {
        "format": FORMAT,
        "id": plan_id,
        "intent": intent,
        "runbook": runbook,
        "cluster": cluster.name,
        "cas": _cas(situation),
        "distribution": cluster.distribution,
        "parts": parts,
        "servers": sorted(parts),
        "steps": [{"name": name, "hosts": hosts} for name, hosts in steps],
        "outage": any(name in STOPPING for name, _ in steps),
        "supersedes": history.open.id if history.open else None,
        "inherits": None,
        "snapshot": None,
        "members": [],
        "canary": True,
        # A new token gives a new cluster id, so that an old member cannot rejoin.
        "cluster_token": f"lifeboat-{plan_id}-{situation.request['run']}",
        "max_unpacked_size": situation.options["max_unpacked_size"],
        "unfenced": unfenced(situation),
        "vouched": sorted(situation.vouched),
        "excused_nodes": _excused_nodes(situation, parts),
        **details,
    }
    return {**plan, "before": _before(situation, plan["inherits"])}
