"""The `agent` command."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from . import components, lifetime, log
from .balancer import Servers
from .client import Kube, Refused, Supervisor
from .log import Fatal
from .node import Node

T = TypeVar("T")


def run(node: Node) -> None:
    if not node.token:
        raise Fatal("--token is required")
    if not (url := node.settings["server"]):
        raise Fatal("--server is required")
    components.unpack(node)
    components.start_containerd(node)
    supervisors = Servers(node, "agent", url)
    api_servers = Servers(node, "api-server-agent", f"{url.rpartition(':')[0]}:6443")

    def ask(question: Callable[[Supervisor], T]) -> T:
        """The first server that takes the connection answers, for better or worse."""
        failure = OSError("no server")
        for address in supervisors.candidates():
            try:
                return question(Supervisor(f"https://{address}", node.token, "node"))
            except Refused:
                raise
            except OSError as error:
                supervisors.demote(address)
                failure = error
        raise failure

    def register(server: Supervisor) -> dict[str, str]:
        try:
            return dict(server.call(f"/v1-{node.product}/kubelet", {"name": node.name, "password": node.password}))
        except Refused as error:
            if error.status != 403:
                raise
            hint = (
                "duplicate hostname or contents of '/etc/rancher/node/password' may not match server node-passwd entry"
            )
            raise Refused(403, f"Node password rejected, {hint}") from None

    def discover() -> bool:
        hosts = [entry.rpartition(":")[0] for entry in ask(lambda one: one.call(f"/v1-{node.product}/apiservers"))]
        api_servers.update([f"{host}:6443" for host in hosts])
        supervisors.update([f"{host}:{node.release.supervisor_port}" for host in hosts])
        return bool(hosts)

    issued = lifetime.until("Waiting to retrieve agent configuration; server is not ready", lambda: ask(register), 0.5)
    components.save_kubelet_credentials(node, issued)
    lifetime.until("Waiting for apiserver addresses", discover, 0.5)
    api_servers.serve(node.release.local_api_port)
    lifetime.repeat(discover, 5)
    kube = Kube(node.local_api, node.agent / "server-ca.crt", node.agent / "client-kubelet")
    lifetime.until("Waiting for API server to become available", kube.is_ready, 0.3)
    components.start_kubelet(node)
    log.info(f"{node.product} agent is up and running")
    lifetime.notify()
