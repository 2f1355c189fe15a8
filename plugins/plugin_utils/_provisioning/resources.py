"""Where Rancher keeps the clusters that it provisions."""

from __future__ import annotations

from .._kube.api import Api
from .._kube.resources import Resource

CLUSTERS = Resource("provisioning.cattle.io", "v1", "clusters", "Cluster", True)
CONTROL_PLANES = Resource("rke.cattle.io", "v1", "rkecontrolplanes", "RKEControlPlane", True)
SNAPSHOTS = Resource("rke.cattle.io", "v1", "etcdsnapshots", "ETCDSnapshot", True)
SETTINGS = Resource("management.cattle.io", "v3", "settings", "Setting")
CLUSTER_LABEL = "rke.cattle.io/cluster-name"
MACHINE_ID_LABEL = "rke.cattle.io/machine-id"
_CLUSTER_API = "cluster.x-k8s.io"


def cluster_api(api: Api) -> tuple[Resource, Resource]:
    """Cluster API's Clusters and Machines, whose version differs from one Rancher to the next."""
    version = api.request("GET", f"/apis/{_CLUSTER_API}")["preferredVersion"]["version"]
    clusters, machines = (
        Resource(_CLUSTER_API, version, f"{kind.lower()}s", kind, True) for kind in ("Cluster", "Machine")
    )
    return clusters, machines
