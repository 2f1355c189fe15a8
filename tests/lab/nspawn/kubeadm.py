"""Install Kubernetes with kubeadm."""

from __future__ import annotations

import json
import secrets
from typing import Any

from tests.lab import kubespray, tools
from tests.lab.commands import each
from tests.lab.files import encryption_config, render, write
from tests.lab.nspawn import images
from tests.lab.nspawn.disks import API_NAME
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import CONTROL_PLANE, ETCD, WORKER, Host, Topology

_ENCRYPTION_DIR = "/etc/kubernetes/enc"
_STACKED_ETCD_CLIENT = {"cacert": "ca.crt", "cert": "healthcheck-client.crt", "key": "healthcheck-client.key"}


def write_files(site: Site) -> None:
    topology = site.topology
    for host in topology.nodes:
        root = site.upper(host)
        write(root / "etc/containerd/config.toml", render("nspawn/containerd.toml", pause=images.PAUSE))
        write(root / "etc/cni/net.d/10-lab.conflist", render("nspawn/cni.conflist", subnet=host.pod_subnet))
        write(root / "etc/systemd/system/kubelet.service", render("nspawn/kubelet.service"))
        (root / "etc/kubernetes/manifests").mkdir(parents=True)
    if topology.encryption:
        config = encryption_config(topology.encryption)
        for host in topology.with_role(CONTROL_PLANE):
            write(site.upper(host) / _ENCRYPTION_DIR.lstrip("/") / "enc.yaml", config, 0o600)


def install(site: Site) -> None:
    topology = site.topology
    each(lambda host: _load_images(site, host), topology.nodes)
    first, *others = topology.with_role(CONTROL_PLANE)
    token, key = f"{secrets.token_hex(3)}.{secrets.token_hex(8)}", secrets.token_hex(32)
    init = _document(
        "InitConfiguration",
        bootstrapTokens=[{"token": token}],
        certificateKey=key,
        localAPIEndpoint={"advertiseAddress": first.address},
        nodeRegistration=_registration(topology, first),
    )
    documents = [init, _cluster_configuration(topology), render("nspawn/components.yaml.in")]
    _kubeadm(site, first, "init --upload-certs --skip-phases=addon/coredns", documents)
    _fetch_credentials(site, first)
    discovery = {"apiServerEndpoint": f"{API_NAME}:6443", "token": token, "unsafeSkipCAVerification": True}
    for host in [*others, *topology.with_role(WORKER)]:
        settings: dict[str, Any] = {"nodeRegistration": _registration(topology, host)}
        if host.role == CONTROL_PLANE:
            settings["controlPlane"] = {"certificateKey": key, "localAPIEndpoint": {"advertiseAddress": host.address}}
        join = _document("JoinConfiguration", discovery={"bootstrapToken": discovery}, **settings)
        _kubeadm(site, host, "join", [join])
    # These are the join tokens. Left to expire in the saved disks, they would vanish in the middle of some later test.
    site.kubectl(first, "delete", "secrets", "--all", "--namespace=kube-system")


def release_leaders(site: Site) -> None:
    """Before the disks are saved: spare each later boot the wait for dead leaders' leases to run out."""
    planes = site.topology.with_role(CONTROL_PLANE)
    names = ("kube-controller-manager", "kube-scheduler")
    each(lambda host: site.run(host, f"systemctl stop kubelet && kill -KILL $(pidof {' '.join(names)})"), planes)
    site.kubectl(planes[0], "delete", "lease", "--namespace=kube-system", *names)


def _load_images(site: Site, host: Host) -> None:
    names = ["pause", "kube-proxy"]
    if host.role == CONTROL_PLANE:
        names += ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]
    if host in site.topology.members:
        names.append("etcd")
    steps = ["systemctl --quiet enable --now containerd", "systemctl --quiet enable kubelet"]
    site.run(host, " && ".join([*steps, *(f"ctr -n k8s.io images import /opt/images/{name}.tar" for name in names)]))


def _document(kind: str, **settings: Any) -> str:
    # YAML with JSON values, so that several documents can share a file.
    return f"apiVersion: kubeadm.k8s.io/v1beta4\nkind: {kind}\n" + "".join(
        f"{key}: {json.dumps(value)}\n" for key, value in settings.items()
    )


def _registration(topology: Topology, host: Host) -> dict[str, Any]:
    # With no default route, nothing can guess its own address.
    arguments = [{"name": "node-ip", "value": host.address}]
    settings: dict[str, Any] = {"imagePullPolicy": "Never", "kubeletExtraArgs": arguments}
    if not topology.with_role(WORKER):
        settings["taints"] = []
    if topology.with_role(ETCD):
        # kubeadm asks for 3.5.24, which neither Debian nor conda-forge has.
        settings["ignorePreflightErrors"] = ["ExternalEtcdVersion"]
    return settings


def _cluster_configuration(topology: Topology) -> str:
    etcd: dict[str, Any] = {"local": {"imageTag": images.ETCD_TAG}}
    if members := topology.with_role(ETCD):
        client = f"/{kubespray.SSL_DIR}/node-{topology.with_role(CONTROL_PLANE)[0].name}"
        etcd = {
            "external": {
                "endpoints": [f"https://{host.address}:2379" for host in members],
                "caFile": f"/{kubespray.SSL_DIR}/ca.pem",
                "certFile": f"{client}.pem",
                "keyFile": f"{client}-key.pem",
            }
        }
    api_server = {}
    if topology.encryption:
        volume = {"name": "enc", "hostPath": _ENCRYPTION_DIR, "mountPath": _ENCRYPTION_DIR, "readOnly": True}
        argument = {"name": "encryption-provider-config", "value": f"{_ENCRYPTION_DIR}/enc.yaml"}
        api_server = {"extraArgs": [argument], "extraVolumes": [volume]}
    return _document(
        "ClusterConfiguration",
        kubernetesVersion=f"v{tools.KUBERNETES_VERSION}",
        imageRepository=images.REPOSITORY,
        controlPlaneEndpoint=f"{API_NAME}:6443",
        networking={"podSubnet": "10.244.0.0/16"},
        dns={"disabled": True},
        etcd=etcd,
        apiServer=api_server,
    )


def _kubeadm(site: Site, host: Host, arguments: str, documents: list[str]) -> None:
    command = f"cat >/root/kubeadm.yaml && kubeadm {arguments} --config /root/kubeadm.yaml"
    site.run(host, command, input="---\n".join(documents))


def _fetch_credentials(site: Site, host: Host) -> None:
    # Unlike admin.conf, this one does not depend on a ClusterRoleBinding that a test may remove.
    write(site.credentials / "admin.conf", site.run(host, "cat /etc/kubernetes/super-admin.conf"), 0o600)
    if host in site.topology.members:
        for option, name in _STACKED_ETCD_CLIENT.items():
            pem = site.run(host, f"cat /etc/kubernetes/pki/etcd/{name}")
            write(site.credentials / f"etcd-{option}.pem", pem, 0o600)
