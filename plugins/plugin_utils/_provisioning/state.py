"""What Rancher knows of a cluster that it provisions. None of it is secret."""

from __future__ import annotations

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json
from .._kube.api import Api
from .._kube.resources import SECRETS
from .._options import suggestion
from .._output.text import some
from . import plans
from .resources import CLUSTER_LABEL, CLUSTERS, CONTROL_PLANES, MACHINE_ID_LABEL, cluster_api

FIELDS = {"restore": "etcdSnapshotRestore", "create": "etcdSnapshotCreate"}
_ROLES = {"etcd": "etcd-role", "control_plane": "control-plane-role", "worker": "worker-role"}


def _full_name(cluster: Json) -> str:
    return f"{cluster['metadata']['namespace']}/{cluster['metadata']['name']}"


def _find(api: Api, wanted: str | None) -> Json:
    """An imported cluster has no rkeConfig."""
    if wanted and "/" in wanted and (named := api.get(CLUSTERS.path(*wanted.lower().split("/", 1)))):
        known = [named]
    else:
        known = list(api.items(CLUSTERS.path()))
    known = [each for each in known if (each.get("spec") or {}).get("rkeConfig") is not None]
    found = [each for each in known if not wanted or wanted.lower() in (_full_name(each), each["metadata"]["name"])]
    if len(found) == 1:
        return found[0]
    if not known:
        message = f"The API server at {api.configuration.host} has no provisioned cluster {wanted or 'at all'}."
        fix = "Give the kubeconfig of Rancher's own cluster. For an imported cluster, use snapshot and restore."
        raise LifeboatError(message, fix, "rancher_cluster_unknown")
    names = sorted(map(_full_name, found or known))
    message = f"Rancher provisions {len(found)} clusters." if found else f"Rancher provisions no cluster {wanted}."
    hint = "" if found else suggestion(str(wanted).rpartition("/")[2], [name.partition("/")[2] for name in names])
    fix = hint or f"Set lifeboat_rancher_cluster to one of {some(names, 10)}."
    raise LifeboatError(message, fix, "rancher_cluster_unknown")


def normal(request: Json | None) -> Json | None:
    """Go drops zero values, so a request and its echo may be spelled differently."""
    return None if request is None else {name: value for name, value in request.items() if value}


def _conditions(kind: str, item: Json, name: str = "") -> list[Json]:
    return [
        {
            "kind": f"{kind} {name}".strip(),
            **{key: each.get(key, "") for key in ("type", "status", "reason", "message")},
        }
        for each in (item.get("status") or {}).get("conditions") or []
    ]


def _machine(machine: Json, secret: Json) -> Json:
    metadata, status = machine["metadata"], machine.get("status") or {}
    labels = {**(metadata.get("labels") or {}), **(secret.get("metadata", {}).get("labels") or {})}
    return {
        "name": metadata["name"],
        "uid": metadata["uid"],
        "id": (metadata.get("labels") or {}).get(MACHINE_ID_LABEL),
        "node": (status.get("nodeRef") or {}).get("name"),
        "addresses": [each["address"] for each in status.get("addresses") or []],
        "roles": [role for role, label in _ROLES.items() if labels.get(f"rke.cattle.io/{label}") == "true"],
        "is_windows": labels.get("cattle.io/os") == "windows",
        "is_deleting": bool(metadata.get("deletionTimestamp")),
        "plan": plans.summary(secret),
    }


def _plan_secrets(api: Api, namespace: str, name: str) -> dict[str, Json]:
    listed = api.items(SECRETS.path(namespace), labels=f"{CLUSTER_LABEL}={name}", fields=f"type={plans.SECRET_TYPE}")
    return {secret["metadata"]["labels"].get("rke.cattle.io/machine-name"): secret for secret in listed}


def read(api: Api, wanted: str | None) -> Json:
    """wanted is NAME or NAMESPACE/NAME. None means the only one. Raises LifeboatError."""
    cluster = _find(api, wanted)
    namespace, name = cluster["metadata"]["namespace"], cluster["metadata"]["name"]
    capi_clusters, capi_machines = cluster_api(api)
    plane = api.get(CONTROL_PLANES.path(namespace, name)) or {}
    capi = api.get(capi_clusters.path(namespace, name)) or {"metadata": {}, "spec": {}}
    machines = list(api.items(capi_machines.path(namespace), labels=f"{capi_machines.group}/cluster-name={name}"))
    secrets, status = _plan_secrets(api, namespace, name), plane.get("status") or {}
    conditions = _conditions("RKEControlPlane", plane)
    annotations = (plane.get("metadata") or {}).get("annotations") or {}
    return {
        "namespace": namespace,
        "name": name,
        "uid": cluster["metadata"]["uid"],
        "kubernetes_version": cluster["spec"].get("kubernetesVersion", ""),
        "initialized": bool(
            status.get("initialized") or status.get("initialization", {}).get("controlPlaneInitialized")
        ),
        "paused": bool(capi["spec"].get("paused")) or f"{capi_clusters.group}/paused" in annotations,
        "message": next((each["message"] for each in conditions if each["type"] == "Ready"), ""),
        "conditions": [
            *conditions,
            *_conditions("Cluster", cluster),
            *(
                condition
                for machine in machines
                for condition in _conditions("Machine", machine, machine["metadata"]["name"])
                if condition["message"]
            ),
        ],
        **{
            operation: {
                "request": normal(cluster["spec"]["rkeConfig"].get(field)),
                "echo": normal(status.get(field)),
                "phase": status.get(f"{field}Phase") or None,
            }
            for operation, field in FIELDS.items()
        },
        "machines": [_machine(machine, secrets.get(machine["metadata"]["name"], {})) for machine in machines],
    }


def is_under_way(operation: Json) -> bool:
    """operation is the state's `restore` or `create`."""
    request = operation["request"]
    return bool(request) and (request != operation["echo"] or operation["phase"] not in ("Finished", "Failed"))
