"""Checks that every etcd member and API server is accounted for, so that the fence has no gap."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._etcd.probe import still_running
from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._host.addresses import is_ip, is_loopback, split_address, url_address
from ...module_utils._types import Json
from .._evidence.host import Host
from .._evidence.membership import member_name
from .._evidence.situation import Situation, node_names
from .._options import suggestion

_CONTROL_PLANE_ROLES = {"control-plane", "controlplane", "master"}


def is_control_plane(node: Json) -> bool:
    return bool(_CONTROL_PLANE_ROLES.intersection(node["roles"]))


def _servers_without_host(situation: Situation) -> Iterator[tuple[str, str, set[str]]]:
    """Yield the name, kind and aliases of each server that the cluster knows and the play lacks."""
    cluster = situation.cluster
    for member in situation.membership.absent:
        yield member.name, f"an etcd member at {member.addresses[0]}", member.names
    for old in cluster.former:
        if not old["heir"]:
            yield old["name"], "a server in the recovery bundle", set(old["names"])
    for node in filter(is_control_plane, situation.nodes):
        if not situation.host_of_node(node) and node["name"] not in cluster.replaced_nodes:
            yield node["name"], "a control-plane Node", node_names(node)
    for address in situation.present.get("apiservers", []):
        if not is_loopback(address) and not any(address in host.names for host in cluster.api_hosts):
            yield address, "a running API server", {address}
    if unfinished := situation.history.unfinished:
        for name in unfinished.plan["servers"]:
            if not cluster.host(name):
                yield name, f"a server of the open plan {unfinished.id}", set(unfinished.plan["parts"][name]["names"])


def unaccounted(situation: Situation, vouched: set[str]) -> Iterator[Finding]:
    reported: set[str] = set()
    for name, kind, names in _servers_without_host(situation):
        if names & (vouched | reported):
            continue
        reported |= situation.aliases(list(names))
        host = situation.unread_host(situation.aliases(list(names)))
        state = "cannot be read" if host else "is not a server in this play"
        fix = "Repair it" if host else "Add it to the inventory, drop --limit, or put its manifests back"
        fix += f". If it is off and will stay off, add {name} to lifeboat_powered_off."
        yield blocker("member_unaccounted", f"{name} is {kind}, and {state}.", fix, host.name if host else name)
    holds_kubernetes = (situation.present or situation.snapshot).get("cluster_uid")
    # Vouching for a machine that only runs etcd says nothing about the API servers.
    etcd_only = situation.aliases([name for member in situation.membership.members for name in member.names])
    etcd_only -= {name for node in filter(is_control_plane, situation.nodes) for name in node_names(node)}
    if holds_kubernetes and not situation.cluster.api_hosts and not reported and not vouched - etcd_only:
        message = "etcd holds a Kubernetes cluster, but none of its API servers is in the play to be fenced."
        yield blocker("member_unaccounted", message, "Add their hosts, or name them in lifeboat_powered_off.")


def named_hosts(situation: Situation) -> Iterator[Finding]:
    options, cluster = situation.options, situation.cluster
    in_play = [host.name for host in situation.all_hosts]
    for variable in ("removed", "new"):
        for name in options[variable]:
            if name not in in_play:
                fix = (
                    suggestion(name, in_play)
                    or "Use its inventory name. A host that is off goes in lifeboat_powered_off."
                )
                yield blocker("variable_invalid", f"lifeboat_{variable} names {name}, which is not in the play.", fix)
    for host in cluster.hosts:
        if host.is_windows and host.name in options["removed"]:
            fix = "Run `Set-Service rke2 -StartupType Disabled; Stop-Service rke2` on it, and delete its Node."
            yield blocker("variable_invalid", f"{host.name} runs Windows, and cannot be fenced.", fix)
    for name in options["new"]:
        if name in options["removed"]:
            yield blocker("variable_invalid", f"{name} is both new and removed.", "Name it only once.")
        elif name in in_play and not cluster.host(name):
            message = f"lifeboat_new names {name}, which is not configured for this cluster or cannot be read."
            yield blocker("variable_invalid", message, "Give it the cluster's certificates and configuration first.")
    for word in options["powered_off"]:
        for host in cluster.hosts:
            if word.lower() in host.names and not any(word.lower() in m.names for m in situation.membership.absent):
                message = f"lifeboat_powered_off names {word}, but {host.name} is on and answers."
                yield blocker("variable_invalid", message, "Take it out. To drop the host, use lifeboat_removed.")


def strays(hosts: list[Host]) -> Iterator[Finding]:
    """Hosts that are set up as members, but that etcd's cluster does not count."""
    for host in hosts:
        fix = f"Add {host.name} to lifeboat_removed to stop it for good, or to lifeboat_new to make it a member."
        if host.etcd_runs:
            yield blocker("member_running", "It is no member, but its etcd still runs.", fix, host.name)
        else:
            yield blocker("member_unexpected", "It is no member, but is set up to start etcd.", fix, host.name)


def probes(situation: Situation, suspects: list[Json]) -> Iterator[Finding]:
    """suspects are the machines that should be off, each with a `name` and `addresses`."""
    states = situation.surveyed("probes")
    probed = {address for member in situation.membership.members for address in member.addresses}
    for suspect in suspects:
        probed.update(suspect["addresses"])
        for address in suspect["addresses"]:
            if states.get(address) == "running":
                yield still_running(suspect["name"], address, suspect["reason"])
    for member in situation.snapshot.get("members", []):
        name = member_name(member)
        for address in {url_address(url) for url in member["peer_urls"]} & set(states) - probed:
            if states[address] == "running":
                yield still_running(name, address, "only the snapshot knows it as a member")
            else:
                message = f"Only the snapshot knows {name} at {address} (probe: {states[address]})."
                yield info("member_former", message, "Keep it off.", name)


def planned_members(members: list[Json], hosts: list[Host]) -> Iterator[Finding]:
    """The members of the restored cluster must be told apart, and must be able to reach each other."""
    owners = defaultdict(list)
    for member in members:
        for identity in (member["name"], *member["peer_urls"]):
            owners[identity].append(member["host"])
    for identity, names in owners.items():
        if len(names) > 1:
            fix = "Give each member its own name and peer URL."
            yield blocker("member_duplicate", f"{' and '.join(names)} both go by {identity}.", fix, names[0])
    by_name = {host.name: host for host in hosts}
    several_machines = len({by_name[member["host"]].facts["boot_id"] for member in members}) > 1
    for member in members:
        for url in member["peer_urls"]:
            machine = split_address(url)[0]
            own = by_name[member["host"]].facts["addresses"]
            if several_machines if is_loopback(machine) else is_ip(machine) and machine not in own:
                message = f"Its peer URL {url} is not an address at which its peers can reach this host."
                fix = "Correct etcd's initial-advertise-peer-urls. If the address is translated, accept this."
                yield blocker("peer_url_invalid", message, fix, member["host"])


def health(situation: Situation) -> Iterator[Finding]:
    membership = situation.membership
    if rivals := [host for host in membership.rivals if host.name not in situation.options["removed"]]:
        message = f"{', '.join(host.name for host in rivals)} shares the CA, but serves as a separate etcd cluster."
        fix = "Narrow lifeboat_hosts, or name it in lifeboat_removed. To unite them by a restore, accept this."
        yield blocker("cluster_split", message, fix)
    if not membership.has_quorum:
        yield warning("quorum_lost", "etcd has no quorum, and takes no writes.", "Start its members, or restore.")
    for member in membership.members:
        if membership.has_quorum and member.host and not member.host.has_quorum:
            yield warning("member_down", "Its etcd is not part of the quorum.", "Read its log.", member.host.name)
    names = {entry["id"]: entry["name"] for entry in membership.lead.view["members"]} if membership.lead else {}
    for alarm in membership.lead.view["alarms"] if membership.lead else []:
        fix = "Remove the cause, then run `etcdctl alarm disarm`. A restore clears it too."
        yield warning("etcd_alarm", f"etcd has raised {alarm['alarm']}.", fix, names.get(alarm["member"], ""))
