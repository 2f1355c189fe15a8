"""rke etcd snapshot-restore."""

from __future__ import annotations

from collections.abc import Sequence

from tests.lab.commands import each
from tests.lab.rke1 import certificates, deploy, distribute, jobs, log, releases, services, state, up
from tests.lab.rke1.cluster import Cluster, ConfigFile, Node
from tests.lab.rke1.log import Failure

_EXTRACTOR = "etcd-extract-statefile"


def run(config: ConfigFile, name: str, use_local_state: bool) -> None:
    if not name:
        raise Failure("you must specify the snapshot name to restore")
    if name.endswith(".zip"):
        log.warn(f"The snapshot name [{name}] ends with the file extension (.zip) which is not needed")
    bundle = _overwrite_state(config, name, use_local_state).get("certificatesBundle") or {}
    cluster = Cluster(config)
    for_download = {key: bundle.get(key) for key in (certificates.CA, "kube-node")}
    each(lambda node: deploy.missing_certificates(cluster, node, for_download), cluster.members)
    if releases.CHECKS_BEFORE_WIPING:
        distribute.run(cluster, name)
        log.info("Cleaning old kubernetes cluster")
        each(lambda node: _wipe(node, services.NAMES, _cluster_folders(node)), cluster.nodes)
    else:
        each(lambda node: _wipe(node, ["etcd"], [node.path("/var/lib/etcd")]), cluster.members)
    for node in cluster.members:
        _restore_member(cluster, node, name)

    incomplete = None
    try:
        up.run(config)
    except up.Incomplete as error:
        log.warn(error)
        incomplete = error
    _delete_old_nodes(cluster)
    log.info(f"Finished restoring snapshot [{name}] on all etcd hosts")
    # Upstream warns and finishes, but then returns the same error after all.
    if incomplete:
        raise incomplete


def _overwrite_state(config: ConfigFile, name: str, use_local_state: bool) -> state.State:
    """Returns the desired state."""
    archived = None
    if use_local_state:
        skipped = f"Not checking if state file is included in snapshot file for [{name}]"
        log.info(f"{skipped}, using local state file [{config.state_path}]")
        full = state.read(config.state_path)
    else:
        archived = _archived_state(config, name) if releases.KEEPS_STATE_IN_ZIP else None
        full = archived or state.read_or_empty(config.state_path)
    log.info(f"Restoring etcd snapshot {name}")
    desired = full["desiredState"]
    if releases.VALIDATES_CERTIFICATES and desired.get("rkeConfig"):
        certificates.validate(desired.get("certificatesBundle") or {})
    if not archived:
        state.refuse_legacy_cluster(config)
    state.write(config.state_path, {**full, "currentState": {}})
    return desired


def _archived_state(config: ConfigFile, name: str) -> state.State | None:
    log.info(f"Checking if state file is included in snapshot file for [{name}]")
    for node in Cluster(config).members:
        node.docker.remove(_EXTRACTOR)
        node.docker.run(_EXTRACTOR, jobs.extract_state(name, config.s3))
        # A container that fails stays behind.
        if node.docker.wait(_EXTRACTOR) == 0:
            text = node.docker.read_file(_EXTRACTOR, "/tmp/cluster.rkestate")
            node.docker.remove(_EXTRACTOR)
            if text:
                full = state.parse(text)
                log.info(f"State file is successfully extracted from snapshot [{name}]")
                return full
        log.info(f"Could not extract state file from snapshot [{name}] on host [{node.address}]")
    outcome = f"falling back to local state file: Unable to find statefile in snapshot [{name}]"
    log.info(f"Could not extract state file from snapshot [{name}] on any host, {outcome}")
    return None


def _cluster_folders(node: Node) -> list[str]:
    moved = map(node.path, ("/etc/kubernetes", "/etc/kubernetes/.tmp", "/var/lib/cni", "/var/lib/etcd"))
    return [*moved, "/etc/cni/", "/opt/cni/", "/var/run/calico/"]


def _wipe(node: Node, containers: Sequence[str], folders: Sequence[str]) -> None:
    for container in containers:
        node.docker.remove(container)
    log.info(f"[hosts] Cleaning up host [{node.address}]")
    node.docker.run_once("kube-cleaner", jobs.wipe(folders), "kube-cleaner")
    log.info(f"[hosts] Successfully cleaned up host [{node.address}]")


def _restore_member(cluster: Cluster, node: Node, name: str) -> None:
    failed = "[etcd] Failed to restore etcd snapshot"
    log.info(f"[etcd] Restoring [{name}] snapshot on etcd host [{node.address}]")
    status, errors = node.docker.run_once("etcd-restore", jobs.restore(cluster, node, name), lines=5)
    if status:
        reason = f"Failed to run etcd restore container, exit status is: {status}, container logs: {errors}"
        raise Failure(f"{failed}: {reason}")
    if releases.CLEANS_UP_AFTER_RESTORE:
        log.info(f"[etcd] Removing snapshot [{name}] from host [{node.address}]")
        status, errors = node.docker.run_once("etcd-remove-snapshot", jobs.clean_up(name, cluster.config.s3))
        if status:
            reason = f"on host [{node.address}], exit code [{status}]: {errors}"
            raise Failure(f"{failed}: Failed to remove snapshot [etcd-remove-snapshot] {reason}")


def _delete_old_nodes(cluster: Cluster) -> None:
    """Of the Nodes that the cluster lacks, a dropped host's included, only ready ones without etcd stay."""
    log.info("Restarting network, ingress, and metrics pods")
    api = up.admin(cluster, state.read(cluster.config.state_path)["desiredState"]["certificatesBundle"])
    for item in api.call("GET", "/api/v1/nodes")["items"]:
        name, conditions = item["metadata"]["name"], item["status"].get("conditions", [])
        ready = any((one["type"], one["status"]) == ("Ready", "True") for one in conditions)
        had_etcd = "node-role.kubernetes.io/etcd" in item["metadata"].get("labels", {})
        if (had_etcd or not ready) and name not in [node.name for node in cluster.nodes]:
            api.call("DELETE", f"/api/v1/nodes/{name}")
