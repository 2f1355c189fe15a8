"""Every host of a play, sorted into clusters."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._types import Json
from .._checks import hosts, nodes
from .._codes import blockers
from .._evidence.cluster import group, read_hosts
from .._evidence.host import Host
from .._evidence.situation import Situation
from . import confirmation

_MANY_CLUSTERS = ("snapshot", "verify", "audit", "drill")


def _other_datastore(among: list[Host]) -> bool:
    return any(host.supervisor.get("datastore", "etcd") != "etcd" for host in among)


class Fleet:
    def __init__(self, request: Json, node_results: dict[str, Json], surveys: list[Json]) -> None:
        self.request = request
        self.hosts: list[Host] = read_hosts(request, node_results)
        clusters = group(self.hosts, request["options"]["new"])
        # Another datastore has a finding of its own.
        self.headless = [each for each in clusters if not each.etcd_hosts and not _other_datastore(each.hosts)]
        self.situations = [Situation(request, self.hosts, each, surveys) for each in clusters if each.etcd_hosts]

    @property
    def only(self) -> Situation | None:
        usable = len(self.situations) == 1 and not any(cluster.servers for cluster in self.headless)
        return self.situations[0] if usable and not blockers(self.request["findings"]) else None

    def label(self, situation: Situation) -> str:
        """What people call a cluster. Its name is a fingerprint."""
        return str(situation.settings["label"] or situation.cluster.etcd_hosts[0].name)

    def described(self) -> list[Json]:
        return [
            {"name": each.cluster.name, "label": self.label(each), "distribution": each.cluster.distribution}
            for each in self.situations
        ]

    def findings(self) -> Iterator[Finding]:
        yield from self.request["findings"]
        harmless, placed = set(), set()
        for situation in self.situations:
            harmless |= nodes.workers(situation)
            placed |= situation.known_names
            if confirmation.confirmed_operation(situation):
                # The frozen plan names every host that is needed.
                harmless |= {host.name.lower() for host in self.hosts}
            yield from hosts.listed_twice(situation.cluster.servers)
            yield from situation.settings_findings
        yield from hosts.unread(
            self.hosts, harmless, placed=placed if self.request["runbook"] in _MANY_CLUSTERS else None
        )
        if not self.situations and _other_datastore(self.hosts):
            return
        if not self.situations:
            yield hosts.without_etcd(self.hosts)
            return
        for cluster in self.headless:
            names = ", ".join(host.name for host in cluster.hosts)
            message = f"{names}: part of a cluster whose etcd hosts are not in the play, or cannot be read."
            # For a nightly snapshot, that is a cluster without a backup.
            report = blocker if cluster.servers or self.request["runbook"] == "snapshot" else warning
            yield report("no_cluster", message, "Add its etcd hosts, or narrow lifeboat_hosts.")
        if len(self.situations) > 1 and self.request["runbook"] not in _MANY_CLUSTERS:
            described = "; ".join(", ".join(host.name for host in each.cluster.servers) for each in self.situations)
            message = f"The play holds {len(self.situations)} clusters: {described}."
            yield blocker("multiple_clusters", message, "Choose one with -e lifeboat_hosts=GROUP.")
