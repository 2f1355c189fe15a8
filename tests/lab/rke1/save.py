"""rke etcd snapshot-save."""

from __future__ import annotations

import time

from tests.lab.commands import each
from tests.lab.rke1 import deploy, jobs, log, releases
from tests.lab.rke1.cluster import Cluster, ConfigFile, Node
from tests.lab.rke1.log import Failure


class _UploadFailure(Failure):
    pass


def run(config: ConfigFile, name: str) -> None:
    if not name:
        name = time.strftime("rke_etcd_snapshot_%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        log.warn(f"Name of the snapshot is not specified, using [{name}]")
    log.info("Starting saving snapshot on etcd hosts")
    cluster = Cluster(config)
    if releases.KEEPS_STATE_IN_ZIP:
        _deploy_state(cluster, name)
    failures = []
    for node in cluster.members:
        try:
            _save_on(node, name, config.s3)
        except Failure as error:
            if not releases.TOLERATES_FAILED_SAVES:
                raise
            failures.append(error)
    if releases.TOLERATES_FAILED_SAVES:
        _judge(cluster, name, failures)
    log.info(f"Finished saving/uploading snapshot [{name}] on all etcd hosts")


def _deploy_state(cluster: Cluster, name: str) -> None:
    source, target = cluster.config.state_path, f"/etc/kubernetes/{name}.rkestate"

    def copy(node: Node) -> None:
        log.info(f"[state] Deploying state file to [{target}] on host [{node.address}]")
        deploy.file(node, "cluster-state-deployer", target, source.read_bytes())

    if source.exists():
        each(copy, cluster.members)
    else:
        outcome = "Snapshot will be created without cluster state file"
        log.warn(f"Could not read cluster state file from [{source}], file does not exist. {outcome}.")


def _save_on(node: Node, name: str, s3: jobs.S3 | None) -> None:
    log.info(f"[etcd] Running snapshot save once on host [{node.address}]")
    if not node.docker.is_running("etcd"):
        raise Failure(f"etcd is not running on host [{node.address}]")
    status, errors = node.docker.run_once("etcd-snapshot-once", jobs.save(node, name, s3))
    detail = f"on host [{node.address}], exit code [{status}]: {errors}"
    if status and "failed to upload etcd snapshot file" in errors:
        raise _UploadFailure(f"failed to upload etcd snapshot file to s3 {detail}")
    if status:
        raise Failure(f"failed to take one-time snapshot {detail}")


def _judge(cluster: Cluster, name: str, failures: list[Failure]) -> None:
    """One good host is enough."""
    unsaved = [failure for failure in failures if not isinstance(failure, _UploadFailure)]
    if len(unsaved) == len(cluster.members):
        raise Failure(f"[etcd] Failed to take snapshot on all etcd hosts: {unsaved[0]}")
    # Upstream formats its counts as strings, and Go prints this.
    if unsaved:
        log.warn(f"[etcd] Failed to take snapshot on %!s(int={len(unsaved)}) etcd hosts")
    else:
        log.info(f"[etcd] Finished saving snapshot [{name}] on all etcd hosts")
    # With no backup_config at all, upstream goes on and reports an upload that never happened.
    if cluster.config.backup is not None and cluster.config.s3 is None:
        return
    if len(failures) == len(cluster.members):
        raise Failure("[etcd] Failed to upload etcd snapshot file to s3 on all etcd hosts")
    if unsent := len(failures) - len(unsaved):
        log.warn(f"[etcd] Failed to upload etcd snapshot file to s3 on %!s(int={unsent}) etcd hosts")
    else:
        log.info("[etcd] Finished uploading etcd snapshot file to s3 on all etcd hosts")
