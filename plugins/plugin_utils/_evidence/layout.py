"""From the raw files of a kubeadm or plain etcd host to its layout. Secrets end here."""

from __future__ import annotations

import base64
import contextlib
import os

from ...module_utils._distributions import etcd, kubeadm, settings
from ...module_utils._errors import LifeboatError
from ...module_utils._findings import Finding, blocker
from ...module_utils._host.files import certificates_in
from ...module_utils._node.snapshot_folder import DEFAULT_SNAPSHOT_DIR
from ...module_utils._types import Json
from . import certificates
from .documents import load_yaml


def _kubeconfig_cluster(kubelet: Json) -> Json:
    with contextlib.suppress(LifeboatError, LookupError, TypeError, ValueError):
        return dict(load_yaml(kubelet["kubeconfig"] or "", kubelet["kubeconfig_path"])["clusters"][0]["cluster"])
    return {}


def _kubelet(raw: Json) -> Json | None:
    """A kubelet with no CA has joined nothing."""
    kubelet = raw["kubelet"]
    if not kubelet:
        return None
    cluster = _kubeconfig_cluster(kubelet)
    pems = list(kubelet["cas"])
    with contextlib.suppress(ValueError, TypeError):
        pems += certificates_in(base64.b64decode(cluster.get("certificate-authority-data", "")).decode())
    names = [each["name"] for each in certificates.describe(kubelet["certificates"])]
    registered = next((name.removeprefix("system:node:") for name in names if name.startswith("system:node:")), None)
    return {
        "unit": kubelet["unit"],
        "fenced": kubelet["fenced"],
        "age": kubelet["age"],
        "node": (kubelet["name"] or registered or raw["hostname"]).lower(),
        "server_url": cluster.get("server"),
        "cas": sorted({each["fingerprint"] for each in certificates.describe(pems)}),
    }


def _services(raw: Json, distribution: str) -> dict[str, Json]:
    pods, units = kubeadm.services(raw["kubeadm"], load_yaml), etcd.services(raw["etcd"], load_yaml)
    ordered = [*pods, *units] if distribution == "etcd" else [*units, *pods]
    return {service["component"]: service for service in ordered}


def _distribution(services: dict[str, Json], kubelet: Json | None) -> str | None:
    deciding = services.get("etcd") or next(iter(services.values()), None)
    if deciding:
        return "etcd" if "unit" in deciding else "kubeadm"
    return "kubeadm" if kubelet and kubelet["cas"] else None


def require_absolute(options: Json) -> None:
    for name in ("state_dir", "snapshot_dir", "kubernetes_dir"):
        if options[name] and not os.path.isabs(options[name]):
            raise LifeboatError(f"lifeboat_{name} is relative.", "Give an absolute path.", "variable_invalid")


def describe(raw: Json, options: Json) -> Json:
    """Raises LifeboatError."""
    services, kubelet = _services(raw, options["distribution"]), _kubelet(raw)
    overrides = {"ca": options["etcd_ca_cert"], "cert": options["etcd_client_cert"], "key": options["etcd_client_key"]}
    layout = {
        "distribution": _distribution(services, kubelet),
        "state_dir": options["state_dir"],
        "snapshot_dir": options["snapshot_dir"] or DEFAULT_SNAPSHOT_DIR,
        "supervisor": None,
        "kubelet": kubelet,
        "etcd": None,
        "apiserver": None,
    }
    if "etcd" in services:
        layout["etcd"] = settings.etcd_settings(services["etcd"], {k: v for k, v in overrides.items() if v})
    if "kube-apiserver" in services:
        kubeconfig = options["admin_kubeconfig"] or os.path.join(options["kubernetes_dir"], "admin.conf")
        layout["apiserver"] = {**settings.apiserver_settings(services["kube-apiserver"]), "kubeconfig": kubeconfig}
    layout["services"] = [
        {name: value for name, value in service.items() if name not in settings.RAW_KEYS}
        for service in services.values()
    ]
    return layout


def nothing() -> Json:
    """The layout of a host that is in no cluster."""
    return {**dict.fromkeys(("distribution", "supervisor", "kubelet", "etcd", "apiserver")), "services": []}


def findings(layout: Json) -> list[Finding]:
    found = [
        blocker(
            "manifest_duplicate",
            f"{' and '.join(service['files'])} both define {service['component']}, and the kubelet may run either.",
            f"Move the spare copy out of {service['manifests']}.",
        )
        for service in layout["services"]
        if len(service.get("files", [])) > 1
    ]
    if layout["etcd"] and layout["etcd"]["force_new_cluster"]:
        message = "etcd is set to force-new-cluster, so it would drop every other member when it starts."
        found.append(blocker("force_new_cluster", message, "Remove force-new-cluster from etcd's configuration."))
    return found


def roles(layout: Json) -> list[str]:
    components = {service["component"] for service in layout["services"]}
    found = ["etcd"] * ("etcd" in components) + ["control_plane"] * bool(components - {"etcd"})
    return found or ["worker"] * bool(layout["distribution"])
