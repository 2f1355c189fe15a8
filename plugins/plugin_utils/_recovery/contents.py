"""What goes into a recovery bundle."""

from __future__ import annotations

import os

from ...module_utils._errors import LifeboatError
from ...module_utils._host import files
from ...module_utils._host.addresses import is_ip, is_loopback, split_address
from ...module_utils._types import Json
from .._evidence.host import Host
from .._evidence.situation import Situation
from .._evidence.supervisor_layout import SupervisorHost

_UNIT_FACTS = ("unit", "program", "argv", "environment", "user", "folder")


def _address(host: Host) -> str | None:
    urls = [*host.etcd.get("peer_urls", []), host.supervisor.get("url"), host.apiserver.get("address")]
    machines = [split_address(url)[0] for url in urls if url]
    return next((each for each in machines if is_ip(each) and not is_loopback(each)), None)


def outline(situation: Situation) -> Json:
    """All but the secrets."""
    cluster = situation.cluster
    servers = [host for host in cluster.servers if not host.is_retired]
    return {
        "cluster": cluster.name,
        "distribution": cluster.distribution,
        "kubernetes_version": cluster.kubernetes_version,
        "cas": cluster.cas,
        "etcd_ca_data": cluster.etcd_ca_data,
        "rancher_managed": any(host.result.get("rancher_managed") for host in servers),
        "absent": [
            {"name": member.name, "names": sorted(member.names), "peer_urls": member.peer_urls}
            for member in situation.membership.absent
        ],
        "servers": [
            {
                "name": host.name,
                "hostname": host.facts["hostname"].lower(),
                "node": host.node,
                "address": _address(host),
                "names": sorted(host.names),
                "peer_urls": host.etcd.get("peer_urls", []),
            }
            for host in servers
        ],
    }


def server_part(layout: Json, options: Json, gathered: Json) -> Json:
    """What a server adds to its entry in the outline. Secret."""
    raw, part = gathered["raw"], {"files": gathered["files"]}
    if layout["supervisor"]:
        host = SupervisorHost(raw)
        secrets = host.secrets()
        tokens = list(filter(None, [*secrets["stored_tokens"], secrets["token"]]))
        return {**part, "settings": host.config.effective(), "proxies": secrets["proxies"], "tokens": tokens}
    if layout["distribution"] == "rke1":
        return part
    units = {name: {fact: unit[fact] for fact in _UNIT_FACTS} for name, unit in raw["etcd"]["units"].items()}
    kubelet = raw["kubelet"] and {name: raw["kubelet"][name] for name in ("name", "kubeconfig_path")}
    return {
        **part,
        "kubernetes_dir": options["kubernetes_dir"],
        "manifests": raw["kubeadm"]["folder"],
        "units": units,
        "etcd_config": raw["etcd"]["config_path"],
        "kubelet": kubelet,
    }


def rke_files(evidence: Json | None, state: str | None) -> dict[str, str]:
    """cluster.yml and its state file, which lie on the controller."""
    config = files.read_text(evidence["config"]) if evidence else None
    if not evidence or not config or not state:
        message = "An RKE1 cluster comes back only with its cluster.yml and its state file, and one is not at hand."
        raise LifeboatError(message, "Set lifeboat_rke_config, with the .rkestate file beside it.")
    return {
        f"rke/{os.path.basename(evidence[name])}": text for name, text in (("config", config), ("state_path", state))
    }
