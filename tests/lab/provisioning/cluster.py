"""The controller of the provisioning Cluster: its spec goes down to the control plane, and Ready comes up."""

from __future__ import annotations

import copy

from tests.lab.provisioning import conditions, metadata, names
from tests.lab.provisioning.outcomes import HardError
from tests.lab.rancher.api import Api, Json

_RESTORED_SPEC = (
    "kubernetesVersion",
    "defaultPodSecurityAdmissionConfigurationTemplateName",
    "clusterAgentDeploymentCustomization",
    "fleetAgentDeploymentCustomization",
)
_RESTORED_CONFIG = (
    "machineGlobalConfig",
    "machineSelectorConfig",
    "chartValues",
    "registries",
    "upgradeStrategy",
    "additionalManifest",
    "networking",
)


def control_plane_spec(spec: Json) -> Json:
    own = ("machinePools", "machinePoolDefaults", "infrastructureRef")
    config = {key: value for key, value in spec["rkeConfig"].items() if key not in own}
    identity = {"clusterName": names.NAME, "managementClusterName": names.MANAGEMENT_NAME}
    return {**config, **identity, "kubernetesVersion": spec["kubernetesVersion"]}


def reconcile(api: Api, cluster: Json, plane: Json, hand_down: bool) -> None:
    if hand_down:
        spec = _with_restored_config(api, cluster["spec"], plane)
        if spec != cluster["spec"]:
            cluster = api.replace({**cluster, "spec": spec})
        if control_plane_spec(spec) != plane["spec"]:
            api.replace({**plane, "spec": control_plane_spec(spec)})
    status = copy.deepcopy(cluster["status"])
    if hand_down:
        status["observedGeneration"] = cluster["metadata"]["generation"]
    if ready := conditions.find(plane["status"], "Ready"):
        for kind in ("Ready", "Updated", "Provisioned"):
            conditions.put(
                status, kind, ready["status"], reason=ready.get("reason", ""), message=ready.get("message", "")
            )
    if status != cluster["status"]:
        api.replace({**cluster, "status": status}, "status")


def _with_restored_config(api: Api, spec: Json, plane: Json) -> Json:
    request = spec["rkeConfig"].get("etcdSnapshotRestore") or {}
    mode = request.get("restoreRKEConfig") or "none"
    if mode == "none" or not request.get("name") or same_request(request, plane["status"].get("etcdSnapshotRestore")):
        return spec
    if not (snapshot := api.find(f"{names.SNAPSHOTS}/{request['name']}")):
        raise HardError(f"error retrieving etcdsnapshot {names.NAMESPACE}/{request['name']}: not found")
    saved = metadata.unpack(snapshot)
    if mode == "all":
        config = _take(spec["rkeConfig"], saved["rkeConfig"], _RESTORED_CONFIG)
        return {**_take(spec, saved, _RESTORED_SPEC), "rkeConfig": config}
    return _take(spec, saved, ("kubernetesVersion",)) if mode == "kubernetesVersion" else spec


def same_request(one: Json, other: Json | None) -> bool:
    """As in Go, an absent field equals an empty one."""
    return other is not None and all((one.get(key) or None) == (other.get(key) or None) for key in {*one, *other})


def _take(now: Json, saved: Json, keys: tuple[str, ...]) -> Json:
    return {**{k: v for k, v in now.items() if k not in keys}, **{k: v for k, v in saved.items() if k in keys}}
