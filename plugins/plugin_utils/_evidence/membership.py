"""Who belongs to etcd's cluster, by etcd's own word, and which host each member is."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass

from ...module_utils._host.addresses import is_loopback, split_address, url_address
from ...module_utils._types import Json
from .cluster import Cluster
from .host import Host


@dataclass
class Member:
    name: str
    peer_urls: list[str]
    host: Host | None

    @property
    def addresses(self) -> list[str]:
        return [url_address(url) for url in self.peer_urls]

    @property
    def names(self) -> set[str]:
        machines = [machine for url in self.peer_urls if not is_loopback(machine := split_address(url)[0])]
        # RKE2 and K3s name a member after its Node.
        node = re.sub(r"-[0-9a-f]{8}$", "", self.name)
        return {name.lower() for name in [self.name, node, *self.addresses, *machines] if name}

    def as_json(self) -> Json:
        return {"name": self.name, "peer_urls": self.peer_urls, "host": self.host.name if self.host else None}


def member_name(entry: Json) -> str:
    """A member that never started has no name, and etcd before 3.5.20 does not store the name of one that joined."""
    return str(entry["name"] or url_address(entry["peer_urls"][0]))


def _host_of(entry: Json, hosts: list[Host]) -> Host | None:
    """Never by the member's name: a rebuilt machine takes that over, while the old one may still run."""
    identity = (entry.get("cluster_id"), entry.get("id"))
    proven = (host for host in hosts if host.view and (host.view["cluster_id"], host.view["member_id"]) == identity)
    named = (host for host in hosts if host.name == entry.get("host"))
    addressed = (host for host in hosts if set(entry["peer_urls"]) & set(host.etcd["peer_urls"]))
    return next(itertools.chain(named, proven, addressed), None)


def match(entries: list[Json], hosts: list[Host]) -> list[Member]:
    """etcd 3.4 keeps the members from before a restore on disk, so a host or an address counts once."""
    members: dict[object, Member] = {}
    for entry in entries:
        host = _host_of(entry, hosts)
        members.setdefault(host or frozenset(entry["peer_urls"]), Member(member_name(entry), entry["peer_urls"], host))
    return sorted(members.values(), key=lambda member: member.name)


def _known_to(host: Host) -> list[Json]:
    view = host.view
    return [
        {**entry, "cluster_id": view["cluster_id"], "host": host.name if entry["id"] == view["member_id"] else None}
        for entry in view["members"]
    ]


def _witnesses(cluster: Cluster) -> list[Host]:
    """The hosts that know the membership, the most trustworthy first."""
    walk = cluster.history.last_walk

    def rank(host: Host) -> tuple[bool, bool, int, bool]:
        took_part = bool(walk and walk.plan["parts"].get(host.name, {}).get("role") == "member")
        return took_part, host.has_quorum, host.view["revision"], bool(host.status)

    return sorted((host for host in cluster.etcd_hosts if host.view and not host.is_retired), key=rank, reverse=True)


class Membership:
    def __init__(self, cluster: Cluster) -> None:
        witnesses = _witnesses(cluster)
        self.cluster_id: str | None = witnesses[0].view["cluster_id"] if witnesses else None
        own = [host for host in witnesses if host.view["cluster_id"] == self.cluster_id]
        # The member whose data stands for the cluster's.
        self.lead: Host | None = max(
            own, key=lambda host: (host.has_quorum, 0 if host.has_quorum else host.view["revision"]), default=None
        )
        # Members that were each restored alone, with etcd's defaults, even share their ids.
        self.rivals = [
            host
            for host in witnesses
            if self.lead
            and host is not self.lead
            and host.has_quorum
            and (host not in own or len(host.view["members"]) == 1)
        ]
        self.members = match(self._entries(cluster), cluster.etcd_hosts)

    def _entries(self, cluster: Cluster) -> list[Json]:
        unfinished = cluster.history.unfinished
        if unfinished and {"set_aside", "cede"} & unfinished.begun:
            return list(unfinished.plan["members"])
        if self.lead:
            return [entry for host in (self.lead, *self.rivals) for entry in _known_to(host)]
        # All data is lost. kubeadm's lists are partial, so every host's counts.
        configured = [host.etcd for host in cluster.etcd_hosts if not host.is_retired]
        return [{"name": etcd["name"], "peer_urls": etcd["peer_urls"]} for etcd in configured] + [
            {"name": url_address(url), "peer_urls": [url]} for etcd in configured for url in etcd["initial_peer_urls"]
        ]

    def member_at(self, host: Host) -> Member | None:
        return next((member for member in self.members if member.host is host), None)

    @property
    def absent(self) -> list[Member]:
        return [member for member in self.members if not member.host]

    @property
    def has_quorum(self) -> bool:
        return bool(self.lead and self.lead.has_quorum)
