"""The `server` command, other than a reset."""

from __future__ import annotations

import time
from urllib.parse import urlsplit

from . import bolt, bootstrap, components, credentials, lifetime, listener, log, member, pods
from .balancer import Servers
from .client import Refused, Supervisor
from .controllers import Controllers
from .log import Fatal, Shutdown
from .node import Node, write
from .routes import Service, critical_settings


def uses_etcd(node: Node) -> bool:
    joins = bool(node.settings["server"] and node.token)
    if node.release.is_rke2:
        return node.has_etcd or bool(node.settings["server"])
    return node.has_wal or joins or node.settings.on("cluster-init")


def run(node: Node) -> None:
    components.unpack(node)
    if node.settings["datastore-endpoint"] and not node.has_wal:
        raise Fatal("the stand-in has no external datastore")
    if not uses_etcd(node):
        log.info("Configuring sqlite3 database connection pooling; the stand-in serves nothing from it")
        credentials.ensure(node)
        credentials.write_tokens(node)
        write(node.server / "db/state.db", b"SQLite format 3\0")
        lifetime.notify()
        return
    member.clear_tombstone(node)
    if node.release.is_rke2:
        _clear_pods(node)
    remote = _bootstrap(node)
    credentials.ensure(node)
    credentials.write_tokens(node)
    credentials.write_admin_kubeconfig(node)
    components.save_kubelet_credentials(node, components.kubelet_credentials(node, node.name))
    service = Service(node)
    listener.serve(node, service.routes())
    components.start_containerd(node)
    _start_store(node, service, remote)
    controllers = Controllers(node, service.kube, service.store)
    if node.has_etcd:
        lifetime.repeat(controllers.tend_learners, 5)
    _start_api(node, service)
    components.start_kubelet(node)
    if node.has_api:
        lifetime.repeat(controllers.publish_api_addresses, 3)
        _announce(node)
    if not node.settings.on("disable-controller-manager"):
        components.start_controller_manager(node)
    lifetime.until("Waiting for this node to register", controllers.describe_self, 0.5)
    if node.reset_flag.exists():
        lifetime.until("Finishing the reset", controllers.finish_reset)
    service.verify_later(node.name, node.password)
    if node.has_etcd:
        lifetime.repeat(controllers.tend_nodes, 2)


def _clear_pods(node: Node) -> None:
    forced = (node.data / "force-restart").exists()
    (node.data / "force-restart").unlink(missing_ok=True)
    disabled = [name for name in pods.NAMES if node.settings.on(f"disable-{name.removeprefix('kube-')}")]
    nameless = pods.NAMES[:2] if node.has_etcd and not (node.etcd / "name").exists() else ()
    for name in pods.NAMES if forced else (*disabled, *nameless):
        pods.remove(node, name)


def _bootstrap(node: Node) -> Supervisor | None:
    """Bring tls/ and cred/ in line with the cluster. Returns the server to join, if there is joining to do."""
    url, base = node.settings["server"], f"/v1-{node.product}"
    if node.has_wal and node.has_etcd:
        log.info("Managed etcd cluster bootstrap already complete and initialized")
        record = None
        if url and node.token:
            try:
                record = Supervisor(url, node.token, "server", force_user=True).call(f"{base}/server-bootstrap")
            except OSError as error:
                log.warning(f"Unable to reconcile with remote datastore: {error}")
        if not record and (password := credentials.password(node)):
            record = bootstrap.find(password, bolt.read(node.etcd / "member/snap/db", bootstrap.PREFIX))
        bootstrap.reconcile(record or {}, node.server, node.encrypts)
        return None
    if not url:
        log.info("Managed etcd cluster initializing")
        return None
    if not node.token:
        raise Fatal("token is required to join a cluster")
    started = time.monotonic()
    while True:
        try:
            remote = Supervisor(url, node.token, "server", force_user=True)
            _compare(node, remote.call(f"{base}/config"))
            record = remote.call(f"{base}/server-bootstrap")
            break
        except OSError as error:
            # Upstream's request waits for a server that is starting. The 5 s spare hosts that boot together a restart.
            patience = (20 if error.status == 503 else 0) if isinstance(error, Refused) else 5
            if time.monotonic() - started >= patience:
                raise Fatal(f"failed to bootstrap cluster data: failed to validate token: {error}") from None
            time.sleep(0.2)
    log.info("Managed etcd cluster not yet initialized" if node.has_etcd else "Managed etcd disabled on this node")
    bootstrap.reconcile(record, node.server, node.encrypts)
    return remote


def _compare(node: Node, theirs: dict[str, object]) -> None:
    if different := [name for name, value in critical_settings(node).items() if theirs[name] != value]:
        log.warning(f"critical configuration mismatched: {', '.join(different)}")
        raise Fatal("failed to validate server configuration: critical configuration value mismatch between servers")


def _start_store(node: Node, service: Service, remote: Supervisor | None) -> None:
    if remote and not node.has_etcd:
        servers = Servers(node, "etcd-server", f"https://{urlsplit(node.settings['server']).hostname}:2379")
        servers.serve(2379)

        def follow() -> None:
            voters = [one for one in service.store.members() if not one.get("isLearner")]
            servers.update([f"{member.address(one)}:2379" for one in voters])

        lifetime.repeat(follow, 5)
    else:
        if remote:
            member.join(node, remote)
        elif node.has_wal:
            log.info("Starting etcd for existing cluster member")
            member.start(node, {})
        else:
            log.info("Starting etcd for new cluster, cluster-reset=false")
            member.start_alone(node)
        member.wait()

    def save() -> bool:
        service.save_bootstrap()
        return True

    try:
        lifetime.until("Waiting for the datastore", save)
    except Fatal as error:
        raise Shutdown(f"failed to save bootstrap data: {error}") from None
    service.store_ready.set()


def _start_api(node: Node, service: Service) -> None:
    if node.has_api:
        components.start_api_server(node)
    else:
        _announce(node)
        servers = Servers(node, "api-server-agent", "")
        servers.update(lifetime.until("Waiting for apiserver addresses from etcd", service.api_addresses, 0.5))
        servers.serve(node.release.local_api_port)
        lifetime.repeat(lambda: servers.update(service.api_addresses()), 5)
    lifetime.until("Waiting for API server to become available", service.kube.is_ready, 0.3)
    service.api_ready.set()


def _announce(node: Node) -> None:
    log.info(f"{node.product} is up and running")
    lifetime.notify()
