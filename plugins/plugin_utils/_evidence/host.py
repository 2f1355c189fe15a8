"""One host's evidence, as node_info returned it."""

from __future__ import annotations

from functools import cached_property

from ...module_utils._host.addresses import is_loopback, split_address, url_address
from ...module_utils._types import Json


class Host:
    def __init__(self, name: str, address: str, result: Json) -> None:
        self.name = name
        self.address = address
        self.result = result
        evidence = result.get("private") or {}
        self.layout: Json = evidence.get("layout") or {}
        self.state: Json = evidence.get("state") or {}
        self.storage: Json = evidence.get("storage") or {}
        self.facts: Json = evidence.get("facts") or {}
        self.etcd: Json = self.layout.get("etcd") or {}
        self.etcd_state: Json = self.state.get("etcd") or {}
        self.status: Json = self.etcd_state.get("status") or {}
        self.stored: Json = self.etcd_state.get("stored") or {}
        self.apiserver: Json = self.layout.get("apiserver") or {}
        self.kubelet: Json = self.layout.get("kubelet") or {}
        self.supervisor: Json = self.layout.get("supervisor") or {}
        # Its entry in RKE1's cluster.yml.
        self.rke_node: Json = self.layout.get("rke1", {}).get("node") or {}
        self.journal: Json = self.storage.get("journal") or {"operations": [], "epoch": 0, "cluster": None}

    @property
    def is_read(self) -> bool:
        return bool(self.layout)

    @property
    def is_server(self) -> bool:
        return bool(self.layout.get("services"))

    @property
    def is_windows(self) -> bool:
        return bool(self.supervisor.get("windows"))

    @property
    def is_blank(self) -> bool:
        """RKE2 or K3s is installed, and has never run."""
        return bool(self.supervisor) and not self.marks

    @property
    def furnished(self) -> Json:
        """The note of the recovery bundle that this host has its files from, until that restore is verified."""
        marker, operations = self.facts.get("furnished") or {}, self.journal["operations"]
        is_past = any(each["verified"] for each in operations) or (self.view and not operations)
        return {} if is_past and not marker.get("is_foreseen") else marker

    @property
    def node(self) -> str | None:
        return self.kubelet.get("node")

    @property
    def has_quorum(self) -> bool:
        return bool(self.status.get("quorum"))

    @property
    def etcd_runs(self) -> bool:
        services = self.state.get("services", [])
        return bool(self.status) or any(each["component"] == "etcd" and each["running"] for each in services)

    @property
    def view(self) -> Json:
        """The member's ids, members, revision and size: live, else from its disk, else empty."""
        return self.status or self.stored

    @property
    def is_retired(self) -> bool:
        """Removed by an earlier plan, and still fenced."""
        parts = [*self.state.get("services", []), *([self.kubelet] if self.kubelet else [])]
        return bool(self.journal.get("retired_by")) and all(part["fenced"] for part in parts)

    def operation(self, plan_id: str | None) -> Json | None:
        return next((each for each in self.journal["operations"] if each["plan"]["id"] == plan_id), None)

    def certificates(self, paths: list[str]) -> list[Json]:
        return [each for path in paths for each in self.state["pki"]["certificates"].get(path, [])]

    @property
    def etcd_cas(self) -> list[Json]:
        endpoints = self.apiserver.get("etcd_endpoints", [])
        paths = [*self.etcd.get("ca_files", []), *(endpoint["ca"] for endpoint in endpoints)]
        return self.certificates(paths) if self.state else []

    @property
    def cluster_cas(self) -> list[str]:
        own = self.certificates(self.apiserver["ca_files"]) if self.apiserver else []
        return [*(each["fingerprint"] for each in own), *self.kubelet.get("cas", [])]

    @cached_property
    def names(self) -> set[str]:
        """Everything that an operator, a Node or a member list may call this host."""
        urls = self.etcd.get("peer_urls", [])
        names = [self.name, self.address, self.node, self.etcd.get("name"), self.apiserver.get("address")]
        names += [*self.facts.get("addresses", []), *(split_address(url)[0] for url in urls)]
        return {name.lower() for name in names if name and not is_loopback(name)}

    def _url_mark(self, url: str) -> str:
        machine = self.facts["boot_id"] if is_loopback(split_address(url)[0]) else ""
        return f"url:{machine}:{url_address(url)}"

    @cached_property
    def marks(self) -> list[str]:
        """What ties this host to a cluster, best first. Hosts that share a mark are one cluster."""
        etcd_marks = [f"etcd-ca:{each['fingerprint']}" for each in self.etcd_cas]
        cluster_marks = [f"ca:{fingerprint}" for fingerprint in self.cluster_cas]
        marks = etcd_marks + cluster_marks if self.layout["distribution"] == "etcd" else cluster_marks + etcd_marks
        if self.view:
            marks.append(f"etcd-id:{self.view['cluster_id']}")
        if not etcd_marks and not self.supervisor:
            urls = [
                url for name in ("peer_urls", "client_urls", "initial_peer_urls") for url in self.etcd.get(name, [])
            ]
            urls += [endpoint["url"] for endpoint in self.apiserver.get("etcd_endpoints", [])]
            marks += [self._url_mark(url) for url in urls]
        if self.rke_node:
            marks.append("url:cluster.yml")
        if self.furnished and not self.journal["operations"]:
            return [f"journal:{self.furnished['cluster']}", *marks, *(f"ca:{each}" for each in self.furnished["cas"])]
        if not self._journal_holds():
            return marks
        if self.supervisor:
            # A restore takes the CA back in time, and an agent has the other one until it restarts.
            marks += [f"ca:{fingerprint}" for fingerprint in self.journal["operations"][-1]["plan"]["cas"]]
        return [f"journal:{self.journal['cluster']}", *marks]

    def _journal_holds(self) -> bool:
        """A host that was reset and has joined another cluster keeps its old journal."""
        if not self.journal["operations"]:
            return False
        last = self.journal["operations"][-1]
        # A reset that was cut off leaves CAs of its own making.
        if self.supervisor and "restore" in last["steps"] and not last["steps"]["restore"]["finished"]:
            return True
        # Rancher and `rke` delete the CAs, and write the snapshot's.
        if "cede" in last["steps"] and not last["verified"]:
            return True
        current = {*self.cluster_cas, *(each["fingerprint"] for each in self.etcd_cas)}
        return not current or bool(current & set(last["plan"]["cas"]))
