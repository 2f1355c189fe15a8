"""Before a restore: get the same unzipped snapshot onto every etcd host."""

from __future__ import annotations

import re
import time
from collections.abc import Callable

from tests.lab.rke1 import jobs, log, releases
from tests.lab.rke1.cluster import Cluster, Node
from tests.lab.rke1.log import Failure

_SERVER = "etcd-Serve-backup"
_DOWNLOADER = "etcd-download-backup"
_CHECKER = "etcd-checksum-checker"


def run(cluster: Cluster, name: str) -> None:
    backup, s3 = cluster.config.backup, cluster.config.s3
    if releases.PICKS_SOURCE_BY_NAME and backup is not None:
        # Rancher's names for its local snapshots.
        if re.match(r"c-[a-z0-9].*?-.l-", name):
            s3 = None
        elif s3 is None:
            reason = "restoring S3 backups with no cluster level S3 configuration is not supported"
            raise Failure(f"failed to prepare backup: {reason}")
    if s3 is None:
        found = "No etcd snapshot configuration found"
        if backup is not None:
            found = "etcd snapshot configuration found and no s3 backup configuration found"
        log.info(f"[etcd] {found}, will use local as source")
        _from_a_member(cluster, name)
    elif not _from_s3(cluster, name, s3):
        failed = "etcd snapshot configuration found and s3 backup configuration failed"
        log.warn(f"[etcd] {failed}, falling back to use local as source")
        _from_a_member(cluster, name)
    log.info("[etcd] Checking if all snapshots are identical")
    if len({_checksum(node, name) for node in cluster.members}) > 1:
        raise Failure("etcd snapshots are not consistent")


def _from_s3(cluster: Cluster, name: str, s3: jobs.S3) -> bool:
    log.info("[etcd] etcd s3 backup configuration found, will use s3 as source")
    source = f"[{s3['endpoint']}] from bucket [{s3['bucket_name']}] using accesskey [{s3.get('access_key', '')}]"
    for node in cluster.members:
        where = f"on host [{node.address}]"
        log.info(f"[etcd] Snapshot [{name}] will be downloaded {where} from S3 compatible backend at {source}")
        status, errors = node.docker.run_once(_DOWNLOADER, jobs.download_from_s3(node, name, s3))
        if status:
            reason = f"Failed to download etcd snapshot from s3, exit code [{status}]: {errors}"
            if not releases.FALLS_BACK_FROM_S3:
                raise Failure(reason)
            log.warn(f"failed to download snapshot [{name}] from s3 {where}: {reason}")
            return False
    return True


def _from_a_member(cluster: Cluster, name: str) -> None:
    server = _find_server(cluster, name)
    for node in cluster.members:
        if node is not server:
            log.info(f"[etcd] Get snapshot [{name}] on host [{node.address}]")
            status, errors = node.docker.run_once(_DOWNLOADER, jobs.download_from_peer(node, name, server))
            if status:
                source = f"backup server [{server.address}]"
                raise Failure(f"Failed to download etcd snapshot from {source}, exit code [{status}]: {errors}")
    server.docker.remove(_SERVER)


def _find_server(cluster: Cluster, name: str) -> Node:
    """The server needs etcd's port. etcd starts again only if no host can serve."""
    reasons = []
    for node in cluster.members:
        _try_on_etcd("stop", node.docker.stop, node)
        try:
            _serve(node, name)
        except Failure as error:
            log.warn(f"failed to start backup server on host [{node.address}]: {error}")
            reasons.append(str(error))
        else:
            return node
    for node in cluster.members:
        _try_on_etcd("start", node.docker.start, node)
    raise Failure(f"failed to start backup server on all etcd nodes: [{' '.join(reasons)}]")


def _try_on_etcd(verb: str, action: Callable[[str], None], node: Node) -> None:
    try:
        action("etcd")
    except Failure as error:
        log.warn(f"failed to {verb} etcd container on host [{node.address}]: {error}")


def _serve(node: Node, name: str) -> None:
    log.info(f"[etcd] starting backup server on host [{node.address}]")
    node.docker.remove(_SERVER)
    node.docker.run(_SERVER, jobs.serve(node, name))
    # Upstream sleeps for five seconds instead.
    while node.docker.is_running(_SERVER):
        if "Listening" in node.docker.logs(_SERVER)[1]:
            return
        time.sleep(0.05)
    _, errors = node.docker.logs(_SERVER)
    node.docker.remove(_SERVER)
    raise Failure(f"Failed to run backup server container, container logs: {errors}")


def _checksum(node: Node, name: str) -> str:
    """A failure leaves the container, and the next run starts that one again, with its old name."""
    node.docker.run(_CHECKER, jobs.checksum(name))
    node.docker.wait(_CHECKER)
    checksum, errors = node.docker.logs(_CHECKER)
    if errors and releases.NOTICES_MISSING_SNAPSHOT:
        raise Failure("etcd snapshots are not consistent")
    node.docker.remove(_CHECKER)
    log.info(f"[etcd] Checksum of etcd snapshot on host [{node.address}] is [{checksum}]")
    return checksum
