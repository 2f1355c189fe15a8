"""The first look at a host: its raw configuration, for the controller to parse. It may hold secrets."""

from __future__ import annotations

import os
import socket

from .._distributions import etcd, kubeadm
from .._distributions.settings import COMPONENTS
from .._errors import LifeboatError
from .._host import files, processes, systemd
from .._host.addresses import local_addresses
from .._host.environment import parse_flags
from .._types import Json

_OTHER_DISTRIBUTIONS = {"rke2-server": "rke2", "rke2-agent": "rke2", "k3s": "k3s", "k3s-agent": "k3s"}
_RANCHER_AGENT = "rancher-system-agent"


def _kubelet(unit: Json, kubernetes_dir: str) -> Json:
    flags = parse_flags(unit["argv"])
    kubeconfig = flags.get("kubeconfig") or os.path.join(kubernetes_dir, "kubelet.conf")
    certificate = os.path.join(flags.get("cert-dir", "/var/lib/kubelet/pki"), "kubelet-client-current.pem")
    return {
        "unit": unit["unit"],
        "fenced": unit["fenced"],
        "age": processes.age(unit["pid"]) if unit["pid"] else None,
        "name": flags.get("hostname-override"),
        "certificates": files.read_certificates(certificate),
        "kubeconfig_path": kubeconfig,
        "kubeconfig": files.read_text(kubeconfig),
        "cas": files.read_certificates(os.path.join(kubernetes_dir, "pki", "ca.crt")),
    }


def _is_unused(unit: Json) -> bool:
    """A package's etcd that was never set up: off, disabled and with no address."""
    configured = "config-file" in parse_flags(unit["argv"]) or "ETCD_CONFIG_FILE" in unit["environment"]
    addressed = "listen-client-urls" in parse_flags(unit["argv"]) or "ETCD_LISTEN_CLIENT_URLS" in unit["environment"]
    return not (unit["active"] or unit["enabled"] or unit["fenced"] or configured or addressed)


def collect(options: Json) -> Json:
    distribution, kubernetes_dir = options["distribution"], options["kubernetes_dir"]
    config_file = os.path.abspath(options["config_file"]) if options["config_file"] else None
    text = files.read_text(config_file) if config_file else None
    if config_file and not text:
        raise LifeboatError(f"{config_file} is missing or empty.", "Correct lifeboat_config_file.", "config_invalid")
    is_manifest = distribution == "kubeadm" or (distribution == "auto" and "containers" in (text or ""))
    manifests = os.path.dirname(config_file) if config_file and is_manifest else f"{kubernetes_dir}/manifests"

    unit_names = {component: component for component in COMPONENTS} | {"etcd": options["etcd_service"]}
    units = systemd.describe([*unit_names.values(), "kubelet", *_OTHER_DISTRIBUTIONS, _RANCHER_AGENT])
    component_units = {component: units[name] for component, name in unit_names.items() if name in units}
    if "etcd" in component_units and _is_unused(component_units["etcd"]):
        del component_units["etcd"]
    return {
        "hostname": socket.gethostname(),
        "boot_id": (files.read_text("/proc/sys/kernel/random/boot_id") or "").strip(),
        "addresses": local_addresses(),
        "kubeadm": kubeadm.collect(os.path.normpath(manifests)),
        "etcd": etcd.collect(component_units, None if is_manifest else config_file, unit_names["etcd"]),
        "kubelet": _kubelet(units["kubelet"], kubernetes_dir) if "kubelet" in units else None,
        "other_distribution": next((kind for name, kind in _OTHER_DISTRIBUTIONS.items() if name in units), None),
        "rancher_agent": _RANCHER_AGENT in units,
    }
