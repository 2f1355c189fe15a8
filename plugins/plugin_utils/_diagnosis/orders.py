"""What each host is to read, and whom it is to probe."""

from __future__ import annotations

import glob

from ...module_utils._distributions.rke2_k3s.folders import Folders
from ...module_utils._host.addresses import is_ip, join_address, split_address
from ...module_utils._types import Json
from ...module_utils._walk.workspace import Workspace
from .._evidence.cluster import Cluster
from .._evidence.host import Host
from .._evidence.machines import names as machine_names
from .._evidence.membership import Member
from .._evidence.situation import Situation, node_names
from .._runbooks.walk import own_addresses
from .case import Case
from .catalogue import rules

# Also for a host whose configuration cannot be read. Only those that it has are read.
_UNITS = ("rancher-system-agent", "rke2-server", "rke2-agent", "k3s", "k3s-agent", "etcd", "kubelet")
_PODS = ("etcd", "kube-apiserver")
_CONTAINERS = ("etcd", "kube-apiserver", "kubelet", "etcd-rolling-snapshots")
_WINDOWS_EVENTS = 20_000


def _units(host: Host) -> list[str]:
    own = [each.get("unit") for each in (host.supervisor, host.kubelet, *host.layout.get("services", []))]
    return list(dict.fromkeys(unit.removesuffix(".service") for unit in [*_UNITS, *own] if unit))


def _files(host: Host) -> dict[str, str]:
    found = {f"{pod} pod": f"/var/log/pods/kube-system_{pod}-*/{pod}/*.log*" for pod in _PODS}
    if host.supervisor:
        name = f"{host.supervisor['product']}.log"
        found[name] = f"/var/log/{name}"
        found["kubelet.log"] = glob.escape(f"{host.supervisor['data_dir']}/agent/logs/kubelet.log")
        found["reset.log"] = Workspace(glob.escape(host.layout["state_dir"])).reset_log("*")
    return found


def is_orphan(case: Case, cluster: Cluster, member: Member) -> bool:
    """Whether its Node or its Machine has been deleted."""
    names = member.names | (member.host.names if member.host else set())
    if case.rancher and case.is_ranchers(cluster):
        by_name = (each for each in case.rancher["machines"] if machine_names(each) & names)
        machine = case.machine_of(member.host) if member.host else next(by_name, None)
        if not machine or machine["is_deleting"]:
            return True
    membership = case.memberships[cluster]
    # In a split, each part has its own Nodes.
    nodes = (
        membership.lead.status["nodes"] if membership.lead and membership.has_quorum and not membership.rivals else []
    )
    has_kubelet = bool(member.host.node) if member.host else all(host.node for host in cluster.etcd_hosts)
    return bool(nodes) and has_kubelet and not any(node_names(node) & names for node in nodes)


def _probes(case: Case, cluster: Cluster, host: Host) -> Json:
    """Only addresses that the membership, the Nodes or the Machines name. The host adds those in etcd's log."""
    situation = Situation(case.request, case.hosts, cluster, [])
    port = split_address(host.etcd["peer_urls"][0])[1] or 2380
    orphans = [member for member in situation.membership.absent if is_orphan(case, cluster, member)]
    machines = case.rancher["machines"] if case.rancher and case.is_ranchers(cluster) else []
    members = {name for member in situation.membership.members for name in member.names}
    others = [each["addresses"] for each in [*situation.nodes, *machines] if "etcd" in each["roles"]]
    former = [address for addresses in others if not members.intersection(addresses) for address in addresses]
    staying = [member for member in situation.membership.members if member not in orphans]
    return {
        "addresses": [
            *(address for member in orphans for address in member.addresses),
            *(join_address(address, port) for address in former if is_ip(address)),
        ],
        "except": [*own_addresses(situation), *(address for member in staying for address in member.addresses)],
        "port": port,
        "ca_data": cluster.etcd_ca_data,
    }


def order(case: Case, host: Host, seconds: float) -> Json:
    options = case.request["options"]
    data_dir = host.supervisor.get("data_dir")
    cluster = next((each for each in case.clusters if host in each.etcd_hosts), None)
    return {
        "hours": options["log_hours"],
        # Whole lines serve the bundle alone.
        "keep": options["log_lines"] if options["support_bundle"] else 0,
        "seconds": seconds,
        "rules": rules(),
        "units": _units(host),
        "containers": list(_CONTAINERS) if host.layout.get("distribution") == "rke1" else [],
        "files": _files(host),
        "database": Folders(data_dir).database if data_dir and host.etcd else None,
        "probes": _probes(case, cluster, host) if cluster and host.etcd.get("peer_urls") else None,
        "layout": host.layout if case.has_walked and host.is_server else None,
        "events": _WINDOWS_EVENTS,
        "kubelet_log": data_dir and f"{data_dir}/agent/logs/kubelet.log",
    }
