"""What restore and undo share: who must be probed, and the checks that hold for any walk."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, warning
from ...module_utils._host.addresses import join_address, split_address, url_address
from ...module_utils._types import Json
from .._checks import capacity, hosts, members, nodes
from .._evidence.host import Host
from .._evidence.situation import Situation
from . import plan as plans


def own_addresses(situation: Situation) -> list[str]:
    """Hosts in the play speak for themselves, and are not probed under any of their names."""
    addresses: list[str] = []
    for host in situation.cluster.etcd_hosts:
        own = [each for each in host.view.get("members", []) if each["id"] == host.view["member_id"]]
        urls = [*host.etcd["peer_urls"], *(url for each in own for url in each["peer_urls"])]
        addresses += map(url_address, urls)
        addresses += (join_address(name, split_address(url)[1]) for url in urls for name in (*host.names, "127.0.0.1"))
    return addresses


def suspects(situation: Situation) -> list[Json]:
    """Every absent member is probed: before the survey, a Node's name cannot be tied to a member."""
    absent = [
        {"name": member.name, "addresses": member.addresses, "reason": "it is not in the play"}
        for member in situation.membership.absent
    ]
    vouched = [{**entry, "reason": "it was said to be powered off"} for entry in plans.unfenced(situation)]
    return list({entry["name"]: entry for entry in [*absent, *vouched]}.values())


def probe_order(situation: Situation) -> Json:
    addresses = [address for suspect in suspects(situation) for address in suspect["addresses"]]
    return {"addresses": addresses, "except": own_addresses(situation), "ca_data": situation.cluster.etcd_ca_data}


def survey_orders(situation: Situation, source: Json | None, api_hosts: list[Host]) -> list[Json]:
    """source is the snapshot's order, with its host. It comes first, since the others need what it finds."""
    lead = situation.membership.lead
    orders: dict[str | None, Json] = {source["host"]: {"snapshot": source}} if source else {}
    if lead:
        database = None if lead.status else lead.stored["database"]
        orders.setdefault(lead.name, {})["present"] = {"endpoint": lead.etcd["endpoint"], "database": database}
    orders.setdefault((lead or situation.cluster.etcd_hosts[0]).name, {})["probes"] = probe_order(situation)
    for host in api_hosts:
        if source and host.apiserver["encryption_file"]:
            orders.setdefault(host.name, {})["encryption_file"] = host.apiserver["encryption_file"]
    return [{**order, "host": host} for host, order in orders.items()]


def other_parts(situation: Situation, returning: list[str]) -> Json:
    """The parts of the hosts without etcd. returning names those that an earlier plan had removed."""
    parts = {}
    for host in situation.cluster.hosts:
        if host.name in situation.options["removed"]:
            parts[host.name] = plans.part(host, "removed")
        elif not host.etcd and (host.name in returning if host.is_retired else host.is_server):
            parts[host.name] = plans.part(host, "control_plane" if host.is_server else "agent")
    return parts


def hosts_in(situation: Situation, parts: Json, *roles: str) -> list[Host]:
    return [host for host in situation.cluster.hosts if parts.get(host.name, {}).get("role") in roles]


def api_hosts(situation: Situation, parts: Json) -> list[Host]:
    return [host for host in hosts_in(situation, parts, "member", "control_plane") if host.apiserver]


def safety_size(situation: Situation, host: Host) -> int:
    return int(host.status.get("size", 0)) if host is situation.membership.lead else 0


def findings(situation: Situation, plan: Json) -> Iterator[Finding]:
    yield from members.named_hosts(situation)
    yield from members.unaccounted(situation, situation.vouched)
    vouched = [suspect for suspect in suspects(situation) if "names" in suspect]
    yield from members.probes(situation, vouched)
    yield from members.health(situation)
    for entry in plan["unfenced"]:
        if set(entry["names"]) & situation.vouched:
            message = "It is taken on your word to be off, and cannot be fenced. It keeps its data."
            yield warning("member_unfenced", message, "Keep it off until this has finished.", entry["name"])
    for host in hosts_in(situation, plan["parts"], "member", "control_plane", "removed", "agent"):
        yield from hosts.writable(host, [host.storage["state_disk"]])
        yield from hosts.fence(host)
    for host in hosts_in(situation, plan["parts"], "member", "control_plane"):
        yield from hosts.configuration(host)
        yield from hosts.certificates(host)
    for host in hosts_in(situation, plan["parts"], "member"):
        yield from hosts.readable_etcd(host)
        yield from hosts.data_directory(host)
        yield from hosts.writable(host, [host.etcd_state["disk"]])
        yield from capacity.quota_today(host)
    yield from nodes.unreachable_agents(situation, plan["excused_nodes"])
    if situation.snapshot:
        yield from nodes.differences(situation)
        if not situation.present:
            reason = situation.surveyed("present").get("error", "No member has any data.")
            yield warning("loss_unknown", f"What will be lost cannot be shown. {reason}", "Go by the snapshot's age.")


def revisions_go_back(reason: str) -> Finding:
    fix = "Afterwards, restart whatever watches etcd or the API by itself, such as operators and ingress controllers."
    return warning("revision_not_bumped", f"Revisions go backwards, since {reason}.", fix)
