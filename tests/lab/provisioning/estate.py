"""Create what Rancher holds about a custom cluster and its machines."""

from __future__ import annotations

import secrets
from collections.abc import Sequence

from tests.lab.commands import each
from tests.lab.provisioning import conditions, crds, names
from tests.lab.provisioning.cluster import control_plane_spec
from tests.lab.provisioning.names import CAPI, NAME, NAMESPACE, PROVISIONING, RKE
from tests.lab.rancher.api import Api, Json
from tests.lab.rancher.objects import RBAC, new, secret

_KEY = f"{NAMESPACE}/{NAME}"
_CREDENTIALS = "cattle-global-data"
_OF_CLUSTER = {"cluster.x-k8s.io/cluster-name": NAME, names.CLUSTER_NAME: NAME}
_MACHINE_CONDITIONS = ("Ready", "BootstrapReady", "InfrastructureReady", "NodeHealthy", "PlanApplied", "Reconciled")


def add_rancher(api: Api, version: str, url: str) -> None:
    each(api.apply, crds.definitions())
    for namespace in (NAMESPACE, _CREDENTIALS):
        api.create(new("v1", "Namespace", namespace))
    for name, value, default in (("server-version", version, "dev"), ("server-url", url, "")):
        api.create(new("management.cattle.io/v3", "Setting", name, value=value, default=default))


def add_cluster(api: Api, kubernetes_version: str, data_dir: str, token: str) -> None:
    config = {
        "dataDirectories": {"k8sDistro": data_dir},
        "etcd": {"snapshotRetention": 5, "snapshotScheduleCron": "0 */5 * * *"},
        "machineGlobalConfig": {"cni": "flannel"},
        "machineSelectorConfig": [{"config": {"profile": "cis"}}],
        "upgradeStrategy": {"controlPlaneConcurrency": "1", "workerConcurrency": "1"},
    }
    spec = {"kubernetesVersion": kubernetes_version, "rkeConfig": config}
    status = {
        "clusterName": names.MANAGEMENT_NAME,
        "fleetWorkspaceName": NAMESPACE,
        "agentDeployed": True,
        "ready": True,
    }
    cluster = _create(api, new(PROVISIONING, "Cluster", _KEY, spec=spec), status)
    references = {
        "controlPlaneRef": _reference(RKE, "RKEControlPlane", NAME),
        "infrastructureRef": _reference(RKE, "RKECluster", NAME),
    }
    status = {"phase": "Provisioned", "controlPlaneReady": True, "infrastructureReady": True}
    capi = _create(api, new(CAPI, "Cluster", _KEY, cluster, spec=references), status)
    status = {"initialized": True, "ready": True, "agentConnected": True, "observedGeneration": 1}
    conditions.put(status, "Bootstrapped", "True")
    body = new(RKE, "RKEControlPlane", _KEY, capi, labels=_OF_CLUSTER, spec=control_plane_spec(cluster["spec"]))
    plane = _create(api, body, status)
    tokens = {"serverToken": token, "agentToken": token}
    api.create(secret(f"{_KEY}-rke-state", tokens, owner=plane, type="rke.cattle.io/cluster-state"))


def add_machine(api: Api, node: Json, roles: Sequence[str], init: bool = False) -> Json:
    """A Machine for a Node of the downstream cluster, and its Secret, which has no plan yet."""
    identity, facts = secrets.token_hex(32)[:63], node["status"]
    name = f"custom-{identity[:12]}"
    labels = {**_OF_CLUSTER, names.MACHINE_ID: identity, names.OS: facts["nodeInfo"]["operatingSystem"]}
    labels.update({f"rke.cattle.io/{role}-role": "true" for role in roles})
    spec = {
        "clusterName": NAME,
        "bootstrap": {
            "configRef": _reference(RKE, "RKEBootstrap", name),
            "dataSecretName": f"{name}-machine-bootstrap",
        },
        "infrastructureRef": _reference(RKE, "CustomMachine", name),
        "providerID": f"rke2://{node['metadata']['name']}",
    }
    status = {
        "phase": "Running",
        "bootstrapReady": True,
        "infrastructureReady": True,
        "addresses": facts["addresses"],
        "nodeInfo": facts["nodeInfo"],
        "nodeRef": {"apiVersion": "v1", "kind": "Node", **{key: node["metadata"][key] for key in ("name", "uid")}},
    }
    for kind in _MACHINE_CONDITIONS:
        conditions.put(status, kind, "True", "lastTransitionTime")
    plane = {"cluster.x-k8s.io/control-plane": "true"} if "control-plane" in roles else {}
    body = new(
        CAPI, "Machine", f"{NAMESPACE}/{name}", api.get(names.CAPI_CLUSTER), labels={**labels, **plane}, spec=spec
    )
    machine = _create(api, body, status)
    address = next(entry["address"] for entry in facts["addresses"] if entry["type"] == "InternalIP")
    labels.update({"rke.cattle.io/machine-name": name, **({names.INIT_NODE: "true"} if init else {})})
    notes = {"rke.cattle.io/internal-address": address, names.JOIN_URL: f"https://{address}:9345"}
    key = f"{NAMESPACE}/{name}-machine-plan"
    api.create(secret(key, {}, labels=labels, annotations=notes, type="rke.cattle.io/machine-plan"))
    return machine


def add_agent_account(api: Api, secret_name: str) -> str:
    """Returns a token that opens only that Secret."""
    key = f"{NAMESPACE}/{secret_name}"
    account = api.create(new("v1", "ServiceAccount", key))
    verbs = ["get", "list", "watch", "update", "patch"]
    rule = {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [secret_name], "verbs": verbs}
    api.create(new(RBAC, "Role", key, rules=[rule]))
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": secret_name}
    subject = {"kind": "ServiceAccount", "name": secret_name, "namespace": NAMESPACE}
    api.create(new(RBAC, "RoleBinding", key, roleRef=role, subjects=[subject]))
    answer = api.request("POST", f"{api.path_of(account)}/token", {"spec": {"expirationSeconds": 86400}})
    return str(answer["status"]["token"])


def add_cloud_credential(api: Api, access_key: str, secret_key: str) -> str:
    """Returns the value for cloudCredentialName."""
    name = f"cc-{secrets.token_hex(3)[:5]}"
    values = {"s3credentialConfig-accessKey": access_key, "s3credentialConfig-secretKey": secret_key}
    api.create(secret(f"{_CREDENTIALS}/{name}", values, annotations={"provisioning.cattle.io/driver": "s3"}))
    return f"{_CREDENTIALS}:{name}"


def _create(api: Api, body: Json, status: Json) -> Json:
    return api.replace({**api.create(body), "status": status}, "status")


def _reference(api_version: str, kind: str, name: str) -> Json:
    return {"apiVersion": api_version, "kind": kind, "name": name, "namespace": NAMESPACE}
