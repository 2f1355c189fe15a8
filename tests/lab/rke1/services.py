"""The containers that keep running, as Docker's API takes them."""

from __future__ import annotations

from typing import Any

from tests.lab.rke1.certificates import CA, PROXY_CA, PROXY_CLIENT, SSL, TOKEN_SIGNER, cert_path, key_path
from tests.lab.rke1.cluster import Cluster, Node
from tests.lab.rke1.releases import ETCD_IMAGE, KUBERNETES_IMAGE, TOOLS_IMAGE

Spec = dict[str, Any]

SIDEKICK = "service-sidekick"
NAMES = ("kubelet", "nginx-proxy", "kube-apiserver", "etcd", SIDEKICK)
ETCD_DATA = "/var/lib/rancher/etcd/"
ENCRYPTION_FILE = f"{SSL}/encryption.yaml"
_LABEL = "io.rancher.rke.container.name"


def kubernetes_bind(node: Node) -> str:
    return f"{node.path('/etc/kubernetes')}:/etc/kubernetes"


def etcd_user(cluster: Cluster) -> str:
    uid, gid = (cluster.config.etcd.get(key) for key in ("uid", "gid"))
    # Upstream gives the user's number for the group too.
    return f"{uid}:{uid}" if uid and gid else ""


def etcd(cluster: Cluster, node: Node) -> Spec:
    own, internal = node.etcd_certificate, node.internal_address
    listen = "0.0.0.0" if internal == node.address else internal
    tls = {"trusted-ca-file": cert_path(CA), "cert-file": cert_path(own), "key-file": key_path(own)}
    flags = {
        "name": f"etcd-{node.name}",
        "data-dir": ETCD_DATA,
        "listen-client-urls": f"https://{listen}:2379",
        "listen-peer-urls": f"https://{listen}:2380",
        "advertise-client-urls": f"https://{internal}:2379",
        "initial-advertise-peer-urls": f"https://{internal}:2380",
        "initial-cluster": cluster.peers,
        "initial-cluster-state": "new",
        "initial-cluster-token": "etcd-cluster-1",
        **tls,
        **{f"peer-{name}": path for name, path in tls.items()},
        "client-cert-auth": "true",
        "peer-client-cert-auth": "true",
        "cipher-suites": "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
        "election-timeout": 5000,
        "heartbeat-interval": 500,
        **(cluster.config.etcd.get("extra_args") or {}),
    }
    client = {
        "API": 3,
        "CACERT": cert_path(CA),
        "CERT": cert_path(own),
        "KEY": key_path(own),
        "ENDPOINTS": f"https://{listen.replace('0.0.0.0', '127.0.0.1')}:2379",
    }
    binds = [f"{node.path('/var/lib/etcd')}:{ETCD_DATA}", kubernetes_bind(node)]
    return {
        **_service("etcd", ETCD_IMAGE, Binds=[*binds, *(cluster.config.etcd.get("extra_binds") or [])]),
        "Cmd": ["/usr/local/bin/etcd", *_words(flags)],
        "Env": [*(f"ETCDCTL_{name}={value}" for name, value in client.items()), "ETCD_UNSUPPORTED_ARCH=x86_64"],
        "User": etcd_user(cluster),
    }


def api_server(cluster: Cluster, node: Node, encrypts: bool) -> Spec:
    members = sorted(cluster.members, key=lambda member: member is not node)
    flags = {
        "advertise-address": node.internal_address,
        "bind-address": "0.0.0.0",
        "secure-port": 6443,
        "allow-privileged": "true",
        "anonymous-auth": "false",
        "profiling": "false",
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": "NodeRestriction",
        "client-ca-file": cert_path(CA),
        "tls-cert-file": cert_path("kube-apiserver"),
        "tls-private-key-file": key_path("kube-apiserver"),
        "etcd-servers": ",".join(f"https://{member.internal_address}:2379" for member in members),
        "etcd-prefix": "/registry",
        "etcd-cafile": cert_path(CA),
        "etcd-certfile": cert_path("kube-node"),
        "etcd-keyfile": key_path("kube-node"),
        "storage-backend": "etcd3",
        "kubelet-client-certificate": cert_path("kube-apiserver"),
        "kubelet-client-key": key_path("kube-apiserver"),
        "proxy-client-cert-file": cert_path(PROXY_CLIENT),
        "proxy-client-key-file": key_path(PROXY_CLIENT),
        "requestheader-allowed-names": PROXY_CLIENT,
        "requestheader-client-ca-file": cert_path(PROXY_CA),
        "requestheader-username-headers": "X-Remote-User",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        "service-account-issuer": "rke",
        "service-account-key-file": key_path(TOKEN_SIGNER),
        "service-account-signing-key-file": key_path(TOKEN_SIGNER),
        "service-cluster-ip-range": "10.43.0.0/16",
        "service-node-port-range": "30000-32767",
        **({"encryption-provider-config": ENCRYPTION_FILE} if encrypts else {}),
        **(cluster.config.api.get("extra_args") or {}),
    }
    binds = [kubernetes_bind(node), f"{node.path('/var/log/kube-audit')}:/var/log/kube-audit"]
    return _component("kube-apiserver", flags, Binds=[*binds, *(cluster.config.api.get("extra_binds") or [])])


def kubelet(node: Node) -> Spec:
    home = node.path("/var/lib/kubelet")
    flags = {
        "hostname-override": node.name,
        "kubeconfig": f"{SSL}/kubecfg-kube-node.yaml",
        "client-ca-file": cert_path(CA),
        "root-dir": home,
        "container-runtime-endpoint": "unix:///var/run/cri-dockerd.sock",
        **({"node-ip": node.internal_address} if node.internal_address != node.address else {}),
    }
    same = ("/etc/cni", "/opt/cni", "/var/lib/calico", "/var/log/containers", "/var/log/pods")
    binds = [kubernetes_bind(node), f"{node.path('/var/lib/cni')}:/var/lib/cni", *(f"{path}:{path}" for path in same)]
    binds += [f"{path}:{path}:shared" for path in (home, "/var/lib/rancher")]
    return _component("kubelet", flags, Binds=binds, PidMode="host")


def api_proxy(cluster: Cluster) -> Spec:
    planes = [f"CP_HOSTS={','.join(node.internal_address for node in cluster.planes)}"]
    return {**_service("nginx-proxy", TOOLS_IMAGE), "Entrypoint": ["nginx-proxy"], "Cmd": planes, "Env": planes}


def sidekick() -> Spec:
    """Never started: it lends its volume /opt/rke-tools."""
    return {"Image": TOOLS_IMAGE, "Labels": {_LABEL: SIDEKICK}, "HostConfig": {"NetworkMode": "none"}}


def _component(name: str, flags: dict[str, object], **host: object) -> Spec:
    spec = _service(name, KUBERNETES_IMAGE, VolumesFrom=[SIDEKICK], **host)
    return {**spec, "Entrypoint": ["/opt/rke-tools/entrypoint.sh", name, *_words(flags)]}


def _service(name: str, image: str, **host: object) -> Spec:
    host = {"NetworkMode": "host", "RestartPolicy": {"Name": "always"}, **host}
    return {"Image": image, "Labels": {_LABEL: name}, "HostConfig": host}


def _words(flags: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in flags.items()]
