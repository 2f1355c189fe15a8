"""The host on which a cluster's drill runs."""

from __future__ import annotations

from ...module_utils._drill.programs import APISERVER, ETCD
from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from ...module_utils._units import size_text
from .._checks import capacity
from .._evidence.host import Host
from .._evidence.selection import Selection
from .._evidence.situation import Situation

_ELSEWHERE = "Set lifeboat_drill_host to a host that has etcd, and lifeboat_drill_etcd if it is not on its PATH."
_PROGRAMS_SIZE = 3 * capacity.TOOLS_SIZE
_ETCD_MEMORY, _APISERVER_MEMORY, _MEMORY_PER_KEY = 256 << 20, 512 << 20, 1536


def candidates(situation: Situation) -> list[Host]:
    if not (named := situation.settings["drill_host"]):
        return situation.cluster.servers
    return [host for host in situation.all_hosts if host.name.lower() == named.lower() and host.storage]


def wrong_host(situation: Situation) -> list[Finding]:
    if candidates(situation):
        return []
    message = f"lifeboat_drill_host is {situation.settings['drill_host']}, which is no Linux host that the play reads."
    return [blocker("drill_unavailable", message, "Name an inventory host that lifeboat_hosts and --limit include.")]


def wants_api(situation: Situation) -> bool:
    return bool(situation.snapshot["resources"].get("namespaces"))


def _obstacles(situation: Situation, chosen: Selection, host: Host, site: Json) -> list[Finding]:
    snapshot = situation.snapshot
    if error := site["error"]:
        return [blocker("drill_unavailable", error["message"], error["fix"], host.name)]
    if not site[ETCD]:
        why = (
            "K3s's is a part of K3s"
            if host.layout["distribution"] == "k3s"
            else "none runs, is installed or is in an image"
        )
        return [blocker("drill_unavailable", f"There is no etcd to drill with: {why}.", _ELSEWHERE, host.name)]
    if not site["disk"]["writable"]:
        fix = "Run with --become, or set lifeboat_state_dir."
        return [blocker("drill_unavailable", f"Cannot write to {site['disk']['path']}.", fix, host.name)]
    memory = _ETCD_MEMORY + _MEMORY_PER_KEY * snapshot["key_count"]
    memory += _APISERVER_MEMORY + snapshot["unpacked_size"] if site[APISERVER] and wants_api(situation) else 0
    if site["memory"] is not None and site["memory"] < memory:
        message = f"A drill needs about {size_text(memory)} of memory, and {size_text(site['memory'])} is available."
        return [blocker("drill_unavailable", message, _ELSEWHERE, host.name)]
    size = 2 * snapshot["unpacked_size"] + capacity.LOG_SIZE + _PROGRAMS_SIZE
    size += snapshot["size"] * (host.name != chosen.host)
    # It cannot be accepted: a full disk would stop the real etcd.
    found = capacity.disk_space(host.name, [(site["disk"], size)])
    return [blocker("drill_unavailable", each["message"], f"{each['fix']} {_ELSEWHERE}", host.name) for each in found]


def choose(situation: Situation, chosen: Selection) -> tuple[tuple[Host, Json] | None, list[Finding]]:
    """If possible with an API server, then where the file lies, then not on etcd's leader."""
    surveyed = {survey["host"]: survey["site"] for survey in situation.surveys if survey.get("site")}
    sites = [(host, surveyed[host.name]) for host in candidates(situation) if host.name in surveyed]
    obstacles = {host.name: _obstacles(situation, chosen, host, site) for host, site in sites}

    def rank(entry: tuple[Host, Json]) -> tuple[bool, ...]:
        host, site = entry
        leads = bool(host.status) and host.status["leader"] == host.status["member_id"]
        return not site[APISERVER], host.name != chosen.host, leads

    if usable := [entry for entry in sites if not obstacles[entry[0].name]]:
        return min(usable, key=rank), []
    found = [finding for each in obstacles.values() for finding in each]
    return None, found or [blocker("drill_unavailable", "No host for the drill has answered.", _ELSEWHERE)]


def travel_space(situation: Situation, chosen: Selection, host: Host) -> list[Finding]:
    """On its way, the file is copied for the login user, and then to the controller."""
    source = next((each for each in situation.all_hosts if each.name == chosen.host != host.name), None)
    if not source:
        return []
    size = situation.snapshot["size"]
    disks = {source.name: source.storage["state_disk"], "controller": situation.request["controller_disk"]}
    return [finding for name, disk in disks.items() for finding in capacity.disk_space(name, [(disk, size)])]
