"""The first look at a host: its raw configuration, for the controller to parse. It may hold secrets."""

from __future__ import annotations

import os
import socket

from .._distributions import etcd, kubeadm
from .._distributions.rke1 import discovery as rke1
from .._distributions.rke2_k3s import discovery
from .._distributions.settings import COMPONENTS
from .._errors import LifeboatError
from .._host import files, processes, systemd
from .._host.addresses import local_addresses
from .._host.environment import parse_flags
from .._recovery import marker
from .._types import Json

RANCHER_AGENT = "rancher-system-agent"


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


def _upstream(options: Json, config_file: str | None, units: dict[str, Json], unit_names: dict[str, str]) -> Json:
    distribution, kubernetes_dir = options["distribution"], options["kubernetes_dir"]
    text = files.read_text(config_file) if config_file else None
    if config_file and not text:
        raise LifeboatError(f"{config_file} is missing or empty.", "Correct lifeboat_config_file.", "config_invalid")
    is_manifest = distribution == "kubeadm" or (distribution == "auto" and "containers" in (text or ""))
    manifests = os.path.dirname(config_file) if config_file and is_manifest else f"{kubernetes_dir}/manifests"
    component_units = {component: units[name] for component, name in unit_names.items() if name in units}
    if "etcd" in component_units and _is_unused(component_units["etcd"]):
        del component_units["etcd"]
    return {
        "kubeadm": kubeadm.collect(os.path.normpath(manifests)),
        "etcd": etcd.collect(component_units, None if is_manifest else config_file, unit_names["etcd"]),
        "kubelet": _kubelet(units["kubelet"], kubernetes_dir) if "kubelet" in units else None,
    }


def _supervisor(options: Json, config_file: str | None, units: dict[str, Json], others: list[str]) -> Json | None:
    """others are the units of kubeadm and plain etcd, which win over an RKE2 or K3s that is merely installed."""
    distribution = options["distribution"]
    unit = discovery.choose_unit(units, distribution)
    if unit and distribution == "auto" and not discovery.is_in_use(unit):
        unit = None if any(discovery.is_in_use(units[name]) for name in others if name in units) else unit
    product = unit["product"] if unit else discovery.product_of_file(config_file, distribution) if config_file else None
    if not unit and os.path.exists("/etc/init.d/k3s") and not os.path.isdir("/run/systemd/system"):
        message = "K3s runs under OpenRC here, and only a systemd unit can be fenced."
        raise LifeboatError(message, "Leave it out with lifeboat_hosts.", "distribution_unsupported")
    if product := product or (distribution if distribution in discovery.PRODUCTS else None):
        return discovery.collect(product, unit, config_file, options.get("also_read", []))
    return None


def _rke1(distribution: str, upstream: Json) -> Json | None:
    has_other = upstream["kubeadm"]["texts"] or upstream["etcd"]["units"] or upstream["kubelet"]
    if distribution != "rke1" and (has_other or distribution != "auto"):
        return None
    return rke1.collect()


def _agent_state(agent: Json | None) -> str:
    if not agent or not agent["pid"]:
        return "stopped" if agent else "absent"
    # It watches its plan for as long as it can reach Rancher.
    return "connected" if processes.is_connected(agent["pid"]) else "unconnected"


def facts(state_dir: str, units: dict[str, Json]) -> Json:
    """What holds of the machine, whatever is installed."""
    agent = units.get(RANCHER_AGENT)
    return {
        "hostname": socket.gethostname(),
        "boot_id": (files.read_text("/proc/sys/kernel/random/boot_id") or "").strip(),
        "addresses": local_addresses(),
        "rancher_agent": bool(agent),
        "rancher_agent_can_run": bool(agent and (agent["active"] or agent["enabled"])),
        "rancher_agent_state": _agent_state(agent),
        "furnished": marker.read(state_dir),
    }


def collect(options: Json) -> Json:
    config_file = os.path.abspath(options["config_file"]) if options["config_file"] else None
    unit_names = {component: component for component in COMPONENTS} | {"etcd": options["etcd_service"]}
    others = [*unit_names.values(), "kubelet"]
    units = systemd.describe([*others, *discovery.unit_names(), RANCHER_AGENT])
    supervisor = _supervisor(options, config_file, units, others)
    upstream = {} if supervisor else _upstream(options, config_file, units, unit_names)
    return {
        **facts(options["state_dir"], units),
        "supervisor": supervisor,
        "rke1": _rke1(options["distribution"], upstream) if upstream else None,
        **upstream,
    }
