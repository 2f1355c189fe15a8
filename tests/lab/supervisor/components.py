"""Start the Kubernetes programs. In K3s they go by other names, since upstream has no such processes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from . import children, credentials, lifetime, pki, pods
from .log import Fatal
from .node import PROGRAMS, Node, write

_SOCKET = "/run/k3s/containerd/containerd.sock"
_CONTROLLERS = (
    "nodelifecycle,namespace,serviceaccount,serviceaccount-token,garbagecollector,deployment,replicaset,"
    "root-ca-cert-publisher"
)


def unpack(node: Node) -> None:
    node.bin.mkdir(parents=True, exist_ok=True)
    if node.release.is_rke2:
        for link, target in ((node.bin / "kubectl", PROGRAMS / "kubectl"), (node.data / "bin", node.bin)):
            link.unlink(missing_ok=True)
            link.symlink_to(target)


def start_api_server(node: Node) -> None:
    tls = node.tls
    options: dict[str, object] = {
        "advertise-address": node.address,
        "bind-address": "0.0.0.0" if node.release.is_rke2 else "127.0.0.1",
        "secure-port": node.release.local_api_port,
        "anonymous-auth": "false",
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": "NodeRestriction",
        "enable-priority-and-fairness": "false",
        "profiling": "false",
        "client-ca-file": tls / "client-ca.crt",
        "etcd-servers": "https://127.0.0.1:2379",
        "etcd-cafile": tls / "etcd/server-ca.crt",
        "etcd-certfile": tls / "etcd/client.crt",
        "etcd-keyfile": tls / "etcd/client.key",
        "service-account-issuer": f"https://kubernetes.default.svc.{node.settings['cluster-domain']}",
        "service-account-key-file": tls / "service.key",
        "service-account-signing-key-file": tls / "service.key",
        "service-cluster-ip-range": node.settings["service-cidr"],
        "tls-cert-file": tls / "serving-kube-apiserver.crt",
        "tls-private-key-file": tls / "serving-kube-apiserver.key",
    }
    if node.encrypts:
        options["encryption-provider-config"] = node.server / "cred/encryption-config.json"
    options.update(item.lstrip("-").partition("=")[::2] for item in node.settings.items("kube-apiserver-arg"))
    if node.release.is_rke2:
        pods.keep(node, _argv("kube-apiserver", options), _files(options))
    else:
        children.keep(_argv("embedded-api", options), on_exit=lambda: lifetime.end(Fatal("apiserver exited")))


def start_controller_manager(node: Node) -> None:
    options = {
        "kubeconfig": node.server / "cred/admin.kubeconfig",
        "root-ca-file": node.tls / "server-ca.crt",
        "service-account-private-key-file": node.tls / "service.key",
        "controllers": _CONTROLLERS,
        "secure-port": 0,
        "node-monitor-grace-period": "25s",
        "leader-elect-lease-duration": "10s",
        "leader-elect-renew-deadline": "8s",
        "leader-elect-retry-period": "1s",
    }
    if node.release.is_rke2:
        pods.keep(node, _argv("kube-controller-manager", options), [*_files(options), node.tls / "client-admin.crt"])
    else:
        children.keep(_argv("embedded-controllers", options))


def start_containerd(node: Node) -> None:
    argv = ["containerd", "--config=/etc/containerd/config.toml", f"--address={_SOCKET}", "--state=/run/k3s/containerd"]
    children.keep(argv, node.agent / "containerd/containerd.log")


def kubelet_credentials(node: Node, name: str) -> dict[str, str]:
    """What a server hands to the node called `name`."""
    cert, key = pki.issue(node.tls / "client-ca", pki.subject(f"system:node:{name}", "system:nodes"))
    authorities = {stem: (node.tls / f"{stem}.crt").read_text() for stem in ("server-ca", "client-ca")}
    return {"cert": cert.decode(), "key": key.decode(), **authorities}


def save_kubelet_credentials(node: Node, issued: Mapping[str, str]) -> None:
    pki.save(node.agent / "client-kubelet", issued["cert"], issued["key"])
    for stem in ("server-ca", "client-ca"):
        write(node.agent / f"{stem}.crt", issued[stem])
    config = credentials.kubeconfig(node.local_api, node.agent / "server-ca.crt", node.agent / "client-kubelet")
    write(node.agent / "kubelet.kubeconfig", config)


def start_kubelet(node: Node) -> None:
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{_SOCKET}",
        "cgroupDriver": "systemd",
        "protectKernelDefaults": True,
        "failSwapOn": False,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
        "nodeLeaseDurationSeconds": 20,
        # It would clear away the logs of the static pods, which it does not know.
        "podLogsDir": "/var/log/kubelet-pods",
        "tlsCertFile": str(node.agent / "client-kubelet.crt"),
        "tlsPrivateKeyFile": str(node.agent / "client-kubelet.key"),
    }
    options = {
        "config": write(node.agent / "etc/kubelet.conf", json.dumps(config)),
        "kubeconfig": node.agent / "kubelet.kubeconfig",
        "hostname-override": node.name,
        "node-ip": node.address,
    }
    # The kubelet wants the kernel's log, which a lab host does not get.
    if not Path("/dev/kmsg").exists():
        Path("/dev/kmsg").symlink_to("/dev/null")
    lifetime.until("Waiting for containerd startup", Path(_SOCKET).exists)
    if node.release.is_rke2:
        children.keep(_argv("kubelet", options), node.agent / "logs/kubelet.log")
    else:
        children.keep(_argv("embedded-node", options))


def _argv(program: str, options: Mapping[str, object]) -> list[str]:
    return [program, *(f"--{name}={value}" for name, value in options.items())]


def _files(options: Mapping[str, object]) -> list[Path]:
    return [value for value in options.values() if isinstance(value, Path)]
