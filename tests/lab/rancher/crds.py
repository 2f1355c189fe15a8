"""The CRDs of each Rancher version. Only those of Cluster API differ, and only they have a schema."""

from __future__ import annotations

from tests.lab.rancher.api import Json
from tests.lab.rancher.objects import crd

OLD, NEW = "v2.13.1", "v2.14.0"
CAPI = "cluster.x-k8s.io"
CAPI_VERSIONS = {OLD: ("v1beta1",), NEW: ("v1beta1", "v1beta2")}
# In spec, and only in v1beta2.
NEW_FIELD = "minReadySeconds"

# Cluster-scoped kinds, then namespaced ones.
_KINDS = {
    "management.cattle.io/v3": ("Cluster FleetWorkspace GlobalRole Setting Token User", "Preference Project"),
    "provisioning.cattle.io/v1": ("", "Cluster"),
    "rke.cattle.io/v1": ("", "RKEControlPlane"),
    "fleet.cattle.io/v1alpha1": ("", "BundleDeployment Cluster ClusterRegistration"),
}
_TEXT = {"type": "string"}
_CAPI_SPECS = {"Cluster": {"paused": {"type": "boolean"}}, "Machine": {"clusterName": _TEXT, "providerID": _TEXT}}


def common() -> list[Json]:
    definitions = []
    for api_version, scopes in _KINDS.items():
        group, version = api_version.split("/")
        for namespaced, kinds in enumerate(scopes):
            status = group != "management.cattle.io"
            definitions += [crd(group, kind, bool(namespaced), {version: None}, status) for kind in kinds.split()]
    return definitions


def capi(rancher_version: str) -> list[Json]:
    definitions = []
    for kind in _CAPI_SPECS:
        schemas = {version: _schema(kind, version) for version in CAPI_VERSIONS[rancher_version]}
        definitions.append(crd(CAPI, kind, True, schemas, status=True))
        definitions[-1]["metadata"]["labels"] = {f"{CAPI}/provider": "cluster-api"}
    return definitions


def _schema(kind: str, version: str) -> Json:
    spec = {**_CAPI_SPECS[kind], **({NEW_FIELD: {"type": "integer"}} if version == "v1beta2" else {})}
    parts = {"spec": spec, "status": {"phase": _TEXT}}
    return {"type": "object", "properties": {name: {"type": "object", "properties": p} for name, p in parts.items()}}
