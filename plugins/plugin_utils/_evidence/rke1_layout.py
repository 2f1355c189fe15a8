"""The layout of an RKE1 host: from its containers or, where `rke` has removed them, from cluster.yml."""

from __future__ import annotations

import posixpath

from ...module_utils._distributions import settings
from ...module_utils._distributions.rke1.discovery import SSL_FOLDER
from ...module_utils._distributions.rke1.visibility import SNAPSHOT_DIR
from ...module_utils._host.addresses import join_address
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from . import certificates

# Of the identities on a control plane, only this one may list everything.
_KUBECONFIG = f"{SSL_FOLDER}/kubecfg-kube-controller-manager.yaml"
_CA = f"{SSL_FOLDER}/kube-ca.pem"


def node_names(node: Json) -> set[str]:
    return {node[field].lower() for field in ("address", "internal_address", "name")}


def node_of(nodes: list[Json], addresses: list[str], names: list[str]) -> Json | None:
    """An address that the host really has counts first."""
    for words in (addresses, names):
        if found := [node for node in nodes if node_names(node) & {word.lower() for word in words}]:
            return found[0]
    return None


def _planned(node: Json, prefix: str) -> dict[str, Json]:
    """The containers that `rke` will make."""

    def under(path: str) -> str:
        return posixpath.normpath(f"/{prefix.strip('/')}/{path}".replace("//", "/"))

    address = node["internal_address"]
    own = f"{SSL_FOLDER}/kube-etcd-{address.replace('.', '-').lower()}"
    mounts = {"/etc/kubernetes": under("etc/kubernetes"), "/var/lib/rancher/etcd": under("var/lib/etcd")}
    etcd = {
        "name": f"etcd-{node['name']}",
        "data-dir": "/var/lib/rancher/etcd",
        "initial-advertise-peer-urls": f"https://{join_address(address, 2380)}",
        "listen-client-urls": f"https://{join_address('0.0.0.0' if address == node['address'] else address, 2379)}",
        "trusted-ca-file": _CA,
        "cert-file": f"{own}.pem",
        "key-file": f"{own}-key.pem",
    }
    flags = {
        "kubelet": {"hostname-override": node["name"]},
        **({"etcd": etcd} if "etcd" in node["roles"] else {}),
        **({"kube-apiserver": {"client-ca-file": _CA}} if "controlplane" in node["roles"] else {}),
    }
    blank = {"image": "", "user": "", "environment": {}, "mounts": mounts, "age": None}
    return {name: {**blank, "flags": each} for name, each in flags.items()}


def _version(image: str) -> str | None:
    return ".".join(map(str, parse_version(image.partition("@")[0].rpartition("/")[2].partition(":")[2]))) or None


def _apiserver(service: Json) -> Json:
    return {
        **settings.apiserver_settings(service),
        "url": None,
        # The state file brings the keys back.
        "encryption_file": "",
        "kubectl": [["docker", "exec", "kube-apiserver", "kubectl"]],
        "kubeconfig": service["mounts"].get("/etc/kubernetes", "") + _KUBECONFIG.removeprefix("/etc/kubernetes"),
        "kubeconfig_in_container": _KUBECONFIG,
    }


def describe(raw: Json, options: Json, cluster: Json, node: Json | None) -> Json:
    """cluster is what cluster.yml and its state file say, if they were given, and node this host's entry."""
    found = raw["rke1"]
    prefix = cluster["prefix"] if node and cluster["prefix"] != "/" else found["prefix"]
    planned = _planned(node, prefix) if node else {}
    next_etcd = settings.etcd_settings({**planned["etcd"], "component": "etcd"}, {}) if "etcd" in planned else None
    containers = {**planned, **found["containers"]}
    services = {name: {**containers[name], "component": name} for name in settings.COMPONENTS if name in containers}
    cas = [each["fingerprint"] for each in certificates.describe(found["cas"])]
    kubelet = containers.get("kubelet") or {"flags": {}, "age": None}
    return {
        "distribution": "rke1",
        "state_dir": options["state_dir"],
        "snapshot_dir": options["snapshot_dir"] or SNAPSHOT_DIR,
        "supervisor": None,
        "rke1": {"prefix": prefix, "node": node, "cas": cas, "next_etcd": next_etcd},
        "kubelet": {
            "unit": None,
            "fenced": False,
            "age": kubelet["age"],
            "node": (found["node"] or kubelet["flags"].get("hostname-override") or raw["hostname"]).lower(),
            "cas": cas or (cluster["state"]["cas"] if node else []),
        },
        "etcd": settings.etcd_settings(services["etcd"], {}) if "etcd" in services else None,
        "apiserver": _apiserver(services["kube-apiserver"]) if "kube-apiserver" in services else None,
        "services": [{"component": name, "version": _version(each["image"])} for name, each in services.items()],
    }
