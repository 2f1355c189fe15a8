"""Put files below a node's /etc/kubernetes. The login is not root, so a container does it."""

from __future__ import annotations

from tests.lab.rke1 import certificates, jobs
from tests.lab.rke1.cluster import Cluster, Node


def missing_certificates(cluster: Cluster, node: Node, bundle: certificates.Bundle) -> None:
    environment = certificates.environment(bundle, node)
    uid, gid = (cluster.config.etcd.get(key) for key in ("uid", "gid"))
    if uid and gid and "etcd" in node.roles:
        environment += [f"ETCD_UID={uid}", f"ETCD_GID={gid}"]
    node.docker.run_once("cert-deployer", jobs.deploy_certificates(node, environment), "certificates")


def file(node: Node, container: str, path: str, content: bytes) -> None:
    node.docker.remove(container)
    node.docker.create(container, jobs.deploy_file(node))
    node.docker.write_file(container, path, content)
    node.docker.remove(container)
