"""Everything known about one cluster when a runbook decides."""

from __future__ import annotations

from functools import cached_property

from ...module_utils._host.addresses import is_loopback
from ...module_utils._types import Json
from .._options import for_cluster
from .cluster import Cluster
from .host import Host
from .membership import Membership


class Situation:
    def __init__(self, request: Json, hosts: list[Host], cluster: Cluster, surveys: list[Json]) -> None:
        self.request = request
        self.options: Json = request["options"]
        self.all_hosts = hosts
        self.cluster = cluster
        self.history = cluster.history
        self.membership = Membership(cluster)
        self.surveys = surveys
        # The variables that may differ from cluster to cluster.
        self.settings, self.settings_findings = for_cluster(request, [host.name for host in cluster.hosts])

    @property
    def wanted(self) -> str:
        """lifeboat_snapshot or, if that names one of Rancher's records, where its file is."""
        wanted = str((self.request["rancher"] or {}).get("source") or self.options["snapshot"] or "latest")
        # On blank hosts it was chosen with its bundle.
        chosen = self.cluster.recovery.get("snapshot")
        is_settled = chosen and (self.cluster.recovery["run"] == self.request["run"] or wanted.lower() == "latest")
        return str(chosen) if is_settled else wanted

    def surveyed(self, part: str) -> Json:
        return next((survey[part] for survey in self.surveys if survey.get(part)), {})

    @property
    def snapshot(self) -> Json:
        """What the reader found, or nothing if the snapshot is not sound."""
        info = self.surveyed("snapshot").get("info", {})
        return info if info.get("valid") else {}

    @property
    def present(self) -> Json:
        present = self.surveyed("present")
        return {} if "error" in present else present

    @property
    def nodes(self) -> list[Json]:
        """Today's Nodes or, if today's data cannot be read, the snapshot's."""
        lead = self.membership.lead
        return list((self.present or self.snapshot or (lead.status if lead else {})).get("nodes", []))

    @property
    def kubelet_hosts(self) -> list[Host]:
        """Leaves out a worker that was taken out of service: its kubelet is off, and it has no Node."""
        registered = {node["name"] for node in self.nodes}
        return [
            host
            for host in self.cluster.hosts
            if host.kubelet.get("cas")
            and (host.is_server or host.is_retired or host.kubelet["age"] is not None or host.node in registered)
        ]

    def host_of_node(self, node: Json) -> Host | None:
        """By name, else by address for a server whose kubelet is unknown."""
        named = (host for host in self.cluster.hosts if host.node == node["name"])
        addressed = (host for host in self.cluster.servers if not host.node and host.names & node_names(node))
        return next(named, None) or next(addressed, None)

    def took_snapshot(self, file: Json) -> bool:
        """By its manifest, if it has one. A cluster is named after its CA, so a rotation gives it another name."""
        if file["cluster"] in (None, self.cluster.name):
            return True
        if uid := self.membership.lead and self.membership.lead.status.get("cluster_uid"):
            return bool(file["cluster_uid"] == uid)
        return self.cluster.is_seeding and any(file["member"] == host.etcd["name"] for host in self.cluster.etcd_hosts)

    def s3_host(self, host: Host) -> Host | None:
        """The host whose S3 settings hold for this one. A server with no API cannot read the Secret itself."""
        secret = host.supervisor.get("s3_secret")
        readers = [each for each in self.cluster.servers if secret and each.supervisor.get("s3_secret") == secret]
        return next((each for each in [host, *readers] if each.layout["s3"] is not None), None)

    def unread_host(self, names: set[str]) -> Host | None:
        return next((host for host in self.all_hosts if not host.is_read and host.names & names), None)

    def aliases(self, words: list[str]) -> set[str]:
        """Every name and address of the machines that words name."""
        machines = [host.names for host in self.all_hosts if not host.is_read]
        machines += [member.names for member in self.membership.members]
        machines += [node_names(node) for source in (self.present, self.snapshot) for node in source.get("nodes", [])]
        machines += [set(old["names"]) for old in self.cluster.former if not old["heir"]]
        if walk := self.history.last_walk:
            machines += [set(part["names"]) for part in walk.plan["parts"].values()]
        found = {word.lower() for word in words}
        # An inventory name leads to an address, and that to a member or a Node.
        for _ in range(2):
            found = found.union(*(names for names in machines if names & found))
        return found

    @property
    def known_names(self) -> set[str]:
        """Every machine that the cluster or its journals know of."""
        walk = self.history.last_walk
        names = [member.names for member in self.membership.members] + [node_names(node) for node in self.nodes]
        return self.vouched.union(*names, walk.plan["vouched"] if walk else [])

    @cached_property
    def vouched(self) -> set[str]:
        """To replace a server is to say that it is off."""
        replaced = {name for old in self.cluster.former if old["heir"] for name in old["names"]}
        return self.aliases(self.options["powered_off"]) | replaced.difference(
            *(host.names for host in self.cluster.hosts)
        )


def node_names(node: Json) -> set[str]:
    return {name.lower() for name in [node["name"], *node["addresses"]] if not is_loopback(name)}
