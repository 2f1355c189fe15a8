"""Everything that a diagnosis draws on: the discovered hosts, what was gathered from them, and Rancher's view."""

from __future__ import annotations

from ...module_utils._types import Json
from .._evidence import machines
from .._evidence.cluster import Cluster, group, read_hosts
from .._evidence.host import Host
from .._evidence.membership import Membership

AGENT_UNITS = ("rancher-system-agent", "rancher-wins")


def _as_it_is_now(node: Json, gathered: Json) -> Json:
    if not (present := gathered.get("present")):
        return node
    evidence = node["private"]
    state, storage = {**evidence["state"], **present["state"]}, {**evidence["storage"], "journal": present["journal"]}
    return {**node, "private": {**evidence, "state": state, "storage": storage}}


class Case:
    """has_walked tells that this run has changed the hosts since it discovered them."""

    def __init__(self, request: Json, nodes: Json, gathered: Json, rancher: Json | None, has_walked: bool) -> None:
        self.request, self.rancher, self.has_walked = request, rancher, has_walked
        self._gathered = gathered
        current = {name: _as_it_is_now(node or {}, gathered.get(name, {})) for name, node in nodes.items()}
        self.hosts = read_hosts(request, current)
        self.clusters = group(self.hosts, [])
        self.memberships = {cluster: Membership(cluster) for cluster in self.clusters if cluster.etcd_hosts}

    def gathered(self, host: Host) -> Json:
        return dict(self._gathered.get(host.name, {}))

    def logs(self, host: Host) -> list[Json]:
        return list(self.gathered(host).get("logs", []))

    def is_current(self, host: Host) -> bool:
        """Whether its state is that of this moment."""
        return host.is_read and (not self.has_walked or "present" in self.gathered(host))

    def machine_of(self, host: Host) -> Json | None:
        """Even one that is being deleted."""
        known: list[Json] = self.rancher["machines"] if self.rancher else []
        return next((machine for machine in known if machines.is_at(machine, host)), None)

    def host_of(self, machine: Json) -> Host | None:
        return next((host for host in self.hosts if self.machine_of(host) is machine), None)

    def is_ranchers(self, cluster: Cluster) -> bool:
        """Whether Rancher's view is of this cluster."""
        return any(self.machine_of(host) for host in cluster.hosts)
