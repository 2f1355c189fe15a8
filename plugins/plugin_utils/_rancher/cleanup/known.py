"""The exact names that Rancher and its neighbours use. None is ever matched as a prefix."""

from __future__ import annotations

from .item import within

# Their controllers act on clusters, machines and deployed bundles.
CONTROLLER_NAMESPACES = frozenset({
    "cattle-system", "cattle-fleet-system", "cattle-fleet-local-system", "fleet-system", "rancher-operator-system",
    "cattle-provisioning-capi-system", "cattle-capi-system", "cattle-turtles-system", "cattle-elemental-system",
})  # fmt: skip
NAMESPACES = CONTROLLER_NAMESPACES | frozenset({
    "cattle-global-data", "cattle-global-nt", "cattle-impersonation-system", "cattle-tokens",
    "cattle-local-user-passwords", "cattle-oidc-codes", "cattle-oidc-client-secrets", "cattle-scc-system",
    "cattle-telemetry-system", "cattle-ui-plugin-system", "cattle-fleet-clusters-system", "fleet-clusters-system",
    "fleet-default", "fleet-local", "cattle-monitoring-system", "cattle-dashboards", "cattle-logging-system",
    "cattle-gatekeeper-system", "cis-operator-system", "cattle-alerting", "cattle-logging", "cattle-pipeline",
    "cattle-prometheus",
})  # fmt: skip
# These count only in one of Rancher's namespaces.
RELEASES = frozenset({
    "rancher", "rancher-webhook", "rancher-operator", "rancher-operator-crd", "rancher-provisioning-capi",
    "rancher-turtles", "fleet", "fleet-crd", "fleet-agent", "fleet-agent-local", "system-upgrade-controller",
    "remotedialer-proxy", "rancher-aks-operator", "rancher-aks-operator-crd", "rancher-eks-operator",
    "rancher-eks-operator-crd", "rancher-gke-operator", "rancher-gke-operator-crd", "ui-plugin-operator",
    "ui-plugin-operator-crd", "elemental-operator", "elemental-operator-crds", "rancher-monitoring",
    "rancher-monitoring-crd", "rancher-logging", "rancher-logging-crd", "rancher-gatekeeper", "rancher-gatekeeper-crd",
    "rancher-cis-benchmark", "rancher-cis-benchmark-crd",
})  # fmt: skip
OBJECTS = frozenset(
    {
        "configmaps/kube-system/cattle-controllers",
        "leases.coordination.k8s.io/kube-system/cattle-controllers",
        "validatingwebhookconfigurations.admissionregistration.k8s.io/rancher.cattle.io",
        "mutatingwebhookconfigurations.admissionregistration.k8s.io/rancher.cattle.io",
    }
)
SYSTEM_NAMESPACES = frozenset({"default", "kube-system", "kube-public", "kube-node-lease"})
# Kubernetes and Istio make these again for as long as the namespace exists.
FIXTURES = (("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt"), ("configmaps", "istio-ca-root-cert"))
BACKUP_NAMESPACE, BACKUP_GROUP = "cattle-resources-system", "resources.cattle.io"
DISTRIBUTION_GROUPS = ("helm.cattle.io", "k3s.cattle.io")
# The upgrade controller is often installed for RKE2 or K3s alone.
_OTHERS = (*DISTRIBUTION_GROUPS, BACKUP_GROUP, "upgrade.cattle.io")
MANAGEMENT, FLEET, CAPI = "management.cattle.io", "fleet.cattle.io", "cluster.x-k8s.io"


def is_rancher_group(group: str) -> bool:
    return within(group, "cattle.io") and group not in _OTHERS
