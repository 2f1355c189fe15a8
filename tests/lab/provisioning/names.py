"""Where the cluster's objects are, and the labels that tie them together."""

from tests.lab.rancher.api import path

NAMESPACE, NAME = "fleet-default", "downstream"
MANAGEMENT_NAME = "c-m-lab00001"
PROVISIONING, RKE, CAPI = "provisioning.cattle.io/v1", "rke.cattle.io/v1", "cluster.x-k8s.io/v1beta1"

CLUSTERS = path(PROVISIONING, "clusters", namespace=NAMESPACE)
CONTROL_PLANES = path(RKE, "rkecontrolplanes", namespace=NAMESPACE)
CAPI_CLUSTERS = path(CAPI, "clusters", namespace=NAMESPACE)
MACHINES = path(CAPI, "machines", namespace=NAMESPACE)
SNAPSHOTS = path(RKE, "etcdsnapshots", namespace=NAMESPACE)
SECRETS = path("v1", "secrets", namespace=NAMESPACE)

CLUSTER, CONTROL_PLANE, CAPI_CLUSTER = (f"{kind}/{NAME}" for kind in (CLUSTERS, CONTROL_PLANES, CAPI_CLUSTERS))
STATE = f"{SECRETS}/{NAME}-rke-state"

CLUSTER_NAME = "rke.cattle.io/cluster-name"
MACHINE_ID = "rke.cattle.io/machine-id"
INIT_NODE = "rke.cattle.io/init-node"
JOINED_TO = "rke.cattle.io/joined-to"
JOIN_URL = "rke.cattle.io/join-url"
OS = "cattle.io/os"

CONFIG_FILE = "/etc/rancher/rke2/config.yaml.d/50-rancher.yaml"
