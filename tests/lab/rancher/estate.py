"""A small Rancher's objects, with the labels, owners and finalizers that Rancher and Fleet give them."""

from __future__ import annotations

import hashlib
from typing import Any

from tests.lab.rancher.api import Api, Json
from tests.lab.rancher.crds import CAPI
from tests.lab.rancher.objects import RBAC, binding, new, secret

MANAGEMENT = "management.cattle.io/v3"
FLEET = "fleet.cattle.io/v1alpha1"
CLUSTER, CLUSTER_ID, PROJECT, ADMIN, USER = "shop", "c-7xk2p", "p-4hq9z", "user-8m5tw", "u-b6r3n"
MACHINES = ("shop-pool1-0", "shop-pool1-1", "shop-pool1-2")

_NORMAN = {"cattle.io/creator": "norman"}
_FLEET_MANAGED = {"fleet.cattle.io/managed": "true"}
_READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def populate(api: Api) -> None:
    # Rancher and Helm create these without any mark of their own.
    for name in ("system", "global-data", "fleet-system", "capi-system", "impersonation-system"):
        api.apply(new("v1", "Namespace", f"cattle-{name}"))
    api.apply(new("v1", "Namespace", "fleet-system"))
    api.apply(new("v1", "ConfigMap", "kube-system/cattle-controllers"))
    api.apply(secret("cattle-system/tls-rancher-internal-ca", {"tls.crt": "certificate", "tls.key": "key"}))
    api.apply(secret("cattle-global-data/cc-5wd8f", {"accessKey": "cloud"}, labels=_NORMAN))
    for name in ("fleet-default", "fleet-local"):
        workspace = api.apply(new(MANAGEMENT, "FleetWorkspace", name))
        api.apply(new("v1", "Namespace", name, **_applied("workspace", workspace)))
    _global_role(api)
    for user in (ADMIN, USER):
        add_user(api, user)
    add_cluster(api, "local", "local", "fleet-local")
    _machines(api, add_cluster(api, CLUSTER, CLUSTER_ID))
    _project(api)


def add_user(api: Api, name: str) -> None:
    marks = _norman("mgmt-auth-users-controller")
    user = api.apply(new(MANAGEMENT, "User", name, username=name, principalIds=[f"local://{name}"], **marks))
    _backing_namespace(api, name)
    api.apply(new(MANAGEMENT, "Preference", f"{name}/theme", value="dark", labels=_NORMAN))
    marks = _norman("cat-token-controller")
    marks["labels"]["authn.management.cattle.io/token-userId"] = name
    api.apply(new(MANAGEMENT, "Token", f"token-{name[-5:]}", userId=name, token=_digest(name), **marks))
    rules = [{"apiGroups": ["management.cattle.io"], "resources": ["users"], "resourceNames": [name], "verbs": ["get"]}]
    api.apply(new(RBAC, "ClusterRole", f"{name}-view", owner=user, labels=_NORMAN, rules=rules))
    grant = f"cattle-globalrolebinding-{name}"
    api.apply(binding(grant, "cattle-globalrole-admin", _subject(name), labels=_NORMAN))


def add_cluster(api: Api, name: str, cluster_id: str, workspace: str = "fleet-default") -> Json:
    """Returns the provisioning cluster."""
    spec = {"displayName": name, "fleetWorkspaceName": workspace, "internal": name == "local"}
    marks = _norman("cluster-agent-controller-cleanup", "cluster-scoped-gc", "mgmt-cluster-rbac-remove")
    cluster = api.apply(new(MANAGEMENT, "Cluster", cluster_id, spec=spec, status=_READY, **marks))
    _backing_namespace(api, cluster_id)
    role = f"{cluster_id}-clusterowner"
    api.apply(new(RBAC, "ClusterRole", role, owner=cluster, labels=_NORMAN))
    api.apply(binding(f"crb-{_digest(role)[:10]}", role, _subject(ADMIN), labels=_NORMAN))
    key = f"{workspace}/{name}"
    finalizers = ["wrangler.cattle.io/provisioning-cluster-remove", "wrangler.cattle.io/rke-cluster-remove"]
    spec = {} if name == "local" else {"kubernetesVersion": "v1.33.6+rke2r1", "rkeConfig": {}}
    body = new("provisioning.cattle.io/v1", "Cluster", key, finalizers=finalizers, spec=spec)
    provisioned = _with_status(api, body, clusterName=cluster_id, ready=True)
    api.apply(secret(f"{key}-kubeconfig", {"token": _digest(key)}, owner=provisioned))
    _fleet_cluster(api, provisioned)
    return provisioned


def _fleet_cluster(api: Api, provisioned: Json) -> None:
    workspace, name = provisioned["metadata"]["namespace"], provisioned["metadata"]["name"]
    key, namespace = f"{workspace}/{name}", f"cluster-{workspace}-{name}-{_digest(name)[:12]}"
    body = new(FLEET, "Cluster", key, spec={"clientID": name}, **_applied("fleet-cluster", provisioned))
    cluster = _with_status(api, body, namespace=namespace)
    origin = {"fleet.cattle.io/cluster-namespace": workspace, "fleet.cattle.io/cluster": name}
    api.apply(new("v1", "Namespace", namespace, labels=_FLEET_MANAGED, annotations=origin))
    finalizers = ["fleet.cattle.io/bundle-deployment-finalizer"]
    api.apply(new(FLEET, "BundleDeployment", f"{namespace}/fleet-agent-{name}", finalizers=finalizers))
    request = f"request-{_digest(key)[:5]}"
    body = new(FLEET, "ClusterRegistration", f"{workspace}/{request}", owner=cluster, spec={"clientID": name})
    _with_status(api, body, clusterName=name, granted=True)
    api.apply(new("v1", "ServiceAccount", f"{namespace}/{request}", labels=_FLEET_MANAGED))
    kind = "fleet.cattle.io/cluster-registration-values"
    api.apply(secret(f"{workspace}/{request}-values", {"values": "{}"}, labels=_FLEET_MANAGED, type=kind))
    api.apply(new(RBAC, "ClusterRole", "fleet-bundle-deployment", labels=_FLEET_MANAGED))


def _machines(api: Api, provisioned: Json) -> None:
    key, version = f"fleet-default/{CLUSTER}", f"{CAPI}/v1beta1"
    body = new(version, "Cluster", key, owner=provisioned, finalizers=[f"cluster.{CAPI}"], spec={"paused": False})
    cluster = _with_status(api, body, phase="Provisioned")
    labels = {f"{CAPI}/cluster-name": CLUSTER, "rke.cattle.io/cluster-name": CLUSTER}
    body = new("rke.cattle.io/v1", "RKEControlPlane", key, owner=cluster, labels=labels, spec={"clusterName": CLUSTER})
    plane = _with_status(api, body, ready=True)
    tokens = {"serverToken": _digest("server"), "agentToken": _digest("agent")}
    api.apply(secret(f"{key}-rke-state", tokens, owner=plane, type="rke.cattle.io/cluster-state"))
    for name in MACHINES:
        key, spec = f"fleet-default/{name}", {"clusterName": CLUSTER, "providerID": f"rke2://{name}"}
        body = new(version, "Machine", key, owner=cluster, labels=labels, finalizers=[f"machine.{CAPI}"], spec=spec)
        marks = {"owner": _with_status(api, body, phase="Running"), "labels": labels}
        api.apply(secret(f"{key}-machine-plan", {"plan": "{}"}, type="rke.cattle.io/machine-plan", **marks))


def _project(api: Api) -> None:
    spec = {"clusterName": CLUSTER_ID, "displayName": "Default"}
    marks = _norman("mgmt-project-rbac-remove")
    api.apply(new(MANAGEMENT, "Project", f"{CLUSTER_ID}/{PROJECT}", spec=spec, **marks))
    _backing_namespace(api, PROJECT)
    api.apply(new(RBAC, "Role", f"{PROJECT}/project-owner", **_norman("auth-prov-v2-role")))
    api.apply(new(RBAC, "ClusterRole", "project-member", labels=_NORMAN))
    api.apply(binding(f"{PROJECT}/rb-2jv7c", "project-member", _subject(USER), labels=_NORMAN))


def _global_role(api: Api) -> None:
    role = api.apply(new(MANAGEMENT, "GlobalRole", "admin", builtin=True, **_norman("mgmt-auth-gr-controller")))
    labels = {**_NORMAN, "authz.management.cattle.io/globalrole": "true"}
    api.apply(new(RBAC, "ClusterRole", "cattle-globalrole-admin", owner=role, labels=labels))


def _backing_namespace(api: Api, name: str) -> None:
    api.apply(new("v1", "Namespace", name, annotations={"management.cattle.io/system-namespace": "true"}))


def _with_status(api: Api, body: Json, **status: object) -> Json:
    return api.patch(f"{api.path_of(api.apply(body))}/status", {"status": status})


def _norman(*controllers: str) -> dict[str, Any]:
    return {
        "labels": dict(_NORMAN),
        "annotations": {f"lifecycle.cattle.io/create.{name}": "true" for name in controllers},
        "finalizers": [f"controller.cattle.io/{name}" for name in controllers],
    }


def _applied(set_id: str, owner: Json) -> dict[str, Any]:
    """Wrangler names the owner in annotations, not in a reference."""
    metadata = owner["metadata"]
    notes = {
        "id": set_id,
        "owner-gvk": f"{owner['apiVersion']}, Kind={owner['kind']}",
        "owner-name": metadata["name"],
        "owner-namespace": metadata.get("namespace", ""),
    }
    return {
        "labels": {"objectset.rio.cattle.io/hash": _digest(str(notes))[:40]},
        "annotations": {f"objectset.rio.cattle.io/{name}": value for name, value in notes.items()},
    }


def _subject(user: str) -> Json:
    return {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": user}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
