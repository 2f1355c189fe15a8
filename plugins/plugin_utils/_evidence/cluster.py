"""Hosts, grouped into clusters."""

from __future__ import annotations

import hashlib
from functools import cached_property

from ...module_utils._distributions.registry import SEEDING
from ...module_utils._types import Json
from .history import History
from .host import Host


class Cluster:
    def __init__(self, hosts: list[Host]) -> None:
        self.hosts = sorted(hosts, key=lambda host: host.name)
        self.servers = [host for host in self.hosts if host.is_server]
        self.etcd_hosts = [host for host in self.hosts if host.etcd]
        self.api_hosts = [host for host in self.hosts if host.apiserver]
        self.history = History(self.hosts)

    def host(self, name: str) -> Host | None:
        return next((host for host in self.hosts if host.name == name), None)

    @cached_property
    def name(self) -> str:
        """The name in the journals, else the start of the CA's fingerprint, else etcd's cluster id."""
        best = [host.marks[0] for host in self.etcd_hosts or self.hosts if host.marks]
        kinds = ("journal", "ca", "etcd-ca", "etcd-id", "url")
        mark = min(
            best, key=lambda mark: (kinds.index(mark.partition(":")[0]), -best.count(mark), mark), default="url:"
        )
        kind, _, value = mark.partition(":")
        return (hashlib.sha256(value.encode()).hexdigest() if kind == "url" else value)[:16]

    @property
    def distribution(self) -> str:
        return str((self.etcd_hosts or self.hosts)[0].layout["distribution"])

    @property
    def is_seeding(self) -> bool:
        """Whether one server is restored and the others join it."""
        return self.distribution in SEEDING

    @property
    def cas(self) -> list[str]:
        etcd_cas = {each["fingerprint"] for host in self.hosts for each in host.etcd_cas}
        return sorted(etcd_cas.union(*(host.cluster_cas for host in self.hosts)))

    @property
    def etcd_ca_data(self) -> str:
        own = "\n".join(sorted({each["pem"] for host in self.hosts for each in host.etcd_cas}))
        return own or str(self.recovery.get("etcd_ca_data", ""))

    @cached_property
    def recovery(self) -> Json:
        """During a restore onto blank hosts: its bundle, its snapshot and the `former` servers."""
        return next((host.furnished for host in self.hosts if host.furnished), {})

    @property
    def replaced_nodes(self) -> set[str]:
        """The Nodes of former servers whose successors go by other names."""
        return {old["node"] for old in self.former if old["heir"] and old["node"]} - {host.node for host in self.hosts}

    @property
    def former(self) -> list[Json]:
        return list(self.recovery.get("former", []))

    @property
    def kubernetes_version(self) -> str | None:
        return next((host.state["apiserver"]["version"] for host in self.api_hosts), None)


def read_hosts(request: Json, nodes: dict[str, Json]) -> list[Host]:
    return [Host(name, address, nodes.get(name) or {}) for name, address in sorted(request["hosts"].items())]


def group(hosts: list[Host], new: list[str]) -> list[Cluster]:
    """A blank host takes part only if new names it."""
    groups: list[tuple[set[str], list[Host]]] = []
    for host in hosts:
        if not host.is_read or not host.layout["distribution"] or host.is_blank:
            continue
        related = [each for each in groups if each[0].intersection(host.marks)]
        groups = [each for each in groups if each not in related]
        groups.append((set(host.marks).union(*(marks for marks, _ in related)), [host]))
        groups[-1][1].extend(member for _, members in related for member in members)
    if len(groups) == 1:
        groups[0][1].extend(host for host in hosts if host.is_blank and host.name in new)
    return sorted((Cluster(members) for _, members in groups), key=lambda cluster: cluster.hosts[0].name)
