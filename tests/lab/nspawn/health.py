"""Find out what really runs. A cluster that has just booted reports the statuses that were saved with it."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from tests.lab.commands import wait_for
from tests.lab.errors import LabError
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import DockerTopology, Host, SupervisedTopology

# A container can vanish between the two commands.
_RUNNING = """set -eo pipefail
running=$(ctr -n k8s.io tasks list | awk '$3 == "RUNNING" {print $1}')
for id in $running; do ctr -n k8s.io containers info "$id" 2>/dev/null | tr -d '\\n' && echo || true; done
"""


def running_containers(site: Site, host: Host) -> list[str]:
    """The pod's name for each container that containerd runs, sandboxes aside."""
    if not host.is_node:
        return []
    labels = (json.loads(line).get("Labels") or {} for line in site.run(host, _RUNNING).splitlines())
    return sorted(one["io.kubernetes.pod.name"] for one in labels if one.get("io.cri-containerd.kind") == "container")


def api_is_ready(site: Site, host: Host) -> bool:
    return site.kubectl(host, "get", "--raw=/readyz", "--request-timeout=3s", check=False) == "ok"


def wait_until_ready(site: Site, since: float, timeout: float = 300) -> None:
    """Wait until every member and API server serves, and every kubelet and leader has reported after `since`."""
    topology = site.topology
    planes = topology.planes
    # The stand-in has no scheduler and no kube-proxy.
    supervised = isinstance(topology, SupervisedTopology)
    leaders = {"kube-controller-manager", *(() if supervised else ("kube-scheduler",))}

    def wait(what: str, probe: Callable[..., object], *args: object) -> None:
        wait_for(what, partial(probe, site, *args), timeout, interval=0.5 if supervised else 1)

    for host in topology.members:
        wait(f"etcd on {host.name}", _etcd_is_healthy, host)
    for host in planes:
        wait(f"the API server on {host.name}", api_is_ready, host)
    if isinstance(topology, DockerTopology):
        # No controllers and no pods, so the kubelets' leases are all that there is.
        wait("the leases", _leases_renew, planes[0], since, set())
        return
    wait("the kubelets", _nodes_report, planes[0], since)
    wait("the leases", _leases_renew, planes[0], since, leaders)
    for host in () if supervised else topology.nodes:
        wait(f"kube-proxy on {host.name}", _runs_proxy, host)


def _etcd_is_healthy(site: Site, host: Host) -> bool:
    site.etcdctl(host, "endpoint", "health", "--command-timeout=2s")
    return True


def _runs_proxy(site: Site, host: Host) -> bool:
    return any(pod.startswith("kube-proxy-") for pod in running_containers(site, host))


def _items(site: Site, host: Host, path: str) -> list[dict[str, Any]]:
    return list(json.loads(site.kubectl(host, "get", f"--raw={path}", "--request-timeout=10s"))["items"])


def _after(timestamp: str | None, since: float) -> bool:
    return bool(timestamp) and datetime.fromisoformat(str(timestamp).replace("Z", "+00:00")).timestamp() >= int(since)


def _expect(wanted: set[str], found: set[str]) -> bool:
    if wanted - found:
        raise LabError(f"nothing new from {', '.join(sorted(wanted - found))}")
    return True


def _nodes_report(site: Site, host: Host, since: float) -> bool:
    ready = {
        node["metadata"]["name"]
        for node in _items(site, host, "/api/v1/nodes")
        for state in node["status"].get("conditions", [])
        if (state["type"], state["status"]) == ("Ready", "True") and _after(state.get("lastHeartbeatTime"), since)
        if not any(taint["key"].startswith("node.kubernetes.io/") for taint in node["spec"].get("taints", []))
    }
    return _expect({node.name for node in site.topology.nodes}, ready)


def _leases_renew(site: Site, host: Host, since: float, leaders: set[str]) -> bool:
    leases = _items(site, host, "/apis/coordination.k8s.io/v1/leases")
    renewed = {lease["metadata"]["name"] for lease in leases if _after(lease["spec"].get("renewTime"), since)}
    return _expect({*leaders, *(node.name for node in site.topology.nodes)}, renewed)
