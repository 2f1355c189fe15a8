"""rke up."""

from __future__ import annotations

import base64
import json

from tests.lab.commands import each
from tests.lab.files import write
from tests.lab.rke1 import certificates, deploy, jobs, log, releases, services, state
from tests.lab.rke1.api import Client, await_success
from tests.lab.rke1.cluster import ROLES, Cluster, ConfigFile, Node
from tests.lab.rke1.log import Failure

_STATE_OBJECT = "full-cluster-state"


class Incomplete(Failure):
    """The cluster runs, but without some of its hosts."""


def run(config: ConfigFile) -> None:
    log.info("Initiating Kubernetes cluster")
    state.refuse_legacy_cluster(config)
    full = state.read_or_empty(config.state_path)
    full["desiredState"] = desired = state.desired(config, full["desiredState"])
    state.write(config.state_path, full)

    log.info("Building Kubernetes cluster")
    cluster, bundle = Cluster(config), desired["certificatesBundle"]
    log.info("[certificates] Deploying kubernetes certificates to Cluster nodes")
    each(lambda node: deploy.missing_certificates(cluster, node, bundle), cluster.nodes)
    if cluster.planes:
        write(config.kubeconfig_path, certificates.admin_kubeconfig(bundle, cluster.planes[0].address), 0o600)
        log.info(f"Successfully Deployed local admin kubeconfig at [{config.kubeconfig_path}]")
    _start_etcd(cluster, bundle)
    _start_control_plane(cluster, desired)

    reached = state.as_json([node.settings for node in cluster.nodes])
    full["currentState"] = {**desired, "rkeConfig": {**desired["rkeConfig"], "nodes": reached}}
    state.write(config.state_path, full)
    api = admin(cluster, bundle)
    _authorize_nodes(api)
    _store_state(api, json.dumps(full))
    log.info("[worker] Building up Worker Plane..")
    each(lambda node: _start_worker(cluster, node, api), cluster.nodes)
    log.info("[worker] Successfully started Worker Plane..")
    if cluster.dropped:
        skipped = ",".join(node.address for node in cluster.dropped)
        raise Incomplete(f"Provisioning incomplete, host(s) [{skipped}] skipped because they could not be contacted")
    log.info("Finished building Kubernetes cluster successfully")


def admin(cluster: Cluster, bundle: certificates.Bundle) -> Client:
    if not cluster.planes:
        raise Failure("failed to create Kubernetes Client: no control plane host answers")
    return Client(bundle, "kube-admin", cluster.planes[0].address, 6443)


def _start_etcd(cluster: Cluster, bundle: certificates.Bundle) -> None:
    def start(node: Node) -> None:
        node.docker.run_once("etcd-fix-perm", jobs.fix_permissions(node, services.etcd_user(cluster)))
        node.docker.run("etcd", services.etcd(cluster, node))

    log.info("[etcd] Building up etcd plane..")
    each(start, cluster.members)
    log.info("[etcd] Successfully started etcd plane.. Checking etcd cluster health")
    member = Client(bundle, "kube-node", cluster.members[0].address, 2379)
    addresses = ",".join(node.address for node in cluster.members)
    complaint = f"etcd cluster is unhealthy: hosts [{addresses}] failed to report healthy"
    await_success(lambda: member.call("GET", "/health"), f"[etcd] Failed to bring up Etcd Plane: {complaint}")


def _start_control_plane(cluster: Cluster, desired: state.State) -> None:
    encryption = desired.get("encryptionConfig", "")

    def start(node: Node) -> None:
        if encryption:
            deploy.file(node, "file-deployer", services.ENCRYPTION_FILE, encryption.encode())
        _ensure_sidekick(node)
        node.docker.run("kube-apiserver", services.api_server(cluster, node, bool(encryption)), "controlplane")
        server = Client(desired["certificatesBundle"], "kube-apiserver", node.address, 6443)
        complaint = f"[controlPlane] Failed to bring up Control Plane: [kube-apiserver] on host [{node.address}]"
        await_success(lambda: server.call("GET", "/healthz"), f"{complaint} is not healthy")

    log.info("[controlplane] Building up Controller Plane..")
    each(start, cluster.planes)
    log.info("[controlplane] Successfully started Controller Plane..")


def _authorize_nodes(api: Client) -> None:
    """All kubelets share one identity, which the Node authorizer does not know."""
    log.info("[authz] Creating system:node ClusterRoleBinding")
    change = {
        "metadata": {"annotations": {"rbac.authorization.kubernetes.io/autoupdate": "false"}},
        "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": "system:nodes"}],
    }
    api.call("PATCH", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:node", change)


def _store_state(api: Client, text: str) -> None:
    log.info("[state] Saving full cluster state to Kubernetes")
    kind = "secret" if releases.KEEPS_STATE_IN_SECRET else "configmap"
    value = base64.b64encode(text.encode()).decode() if kind == "secret" else text
    folder = f"/api/v1/namespaces/kube-system/{kind}s"
    body = {"metadata": {"name": _STATE_OBJECT}, "data": {_STATE_OBJECT: value}}
    try:
        exists = api.call("GET", f"{folder}/{_STATE_OBJECT}")
    except Failure as error:
        raise Failure(f"[state] error updating {kind}: [state] error getting {kind}: {error}") from None
    api.call(*(("PUT", f"{folder}/{_STATE_OBJECT}") if exists else ("POST", folder)), body)


def _start_worker(cluster: Cluster, node: Node, api: Client) -> None:
    if node not in cluster.planes:
        node.docker.run("nginx-proxy", services.api_proxy(cluster), "worker")
    _ensure_sidekick(node)
    node.docker.run("kubelet", services.kubelet(node), "worker")
    labels = {f"node-role.kubernetes.io/{role}": "true" if role in node.roles else None for role in ROLES}
    addresses = {"rke.cattle.io/external-ip": node.address, "rke.cattle.io/internal-ip": node.internal_address}
    change = {"metadata": {"labels": {**labels, **(node.settings.get("labels") or {})}, "annotations": addresses}}
    await_success(lambda: api.call("PATCH", f"/api/v1/nodes/{node.name}", change), f"[sync] Node [{node.name}]")


def _ensure_sidekick(node: Node) -> None:
    if not node.docker.inspect(services.SIDEKICK):
        node.docker.create(services.SIDEKICK, services.sidekick())
