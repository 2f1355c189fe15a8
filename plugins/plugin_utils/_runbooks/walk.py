"""What restore, undo and cluster reset share: the parts, who must be probed, and the checks that hold for any walk."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...module_utils._etcd.tools import can_bump
from ...module_utils._findings import Finding, warning
from ...module_utils._host.addresses import join_address, split_address, url_address
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from .._checks import capacity, hosts, members, nodes, supervisors
from .._evidence.history import Operation
from .._evidence.host import Host
from .._evidence.situation import Situation
from . import plan as plans

# Room for the writes that come between the plan and the fence.
REVISION_MARGIN = 1_000_000_000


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


def survey_orders(situation: Situation, source: Json | None, parts: Json, *, with_token: bool = False) -> list[Json]:
    """source is the snapshot's order, with its host. It comes first, since the others need what it finds."""
    lead = situation.membership.lead
    orders: dict[str | None, Json] = {source["host"]: {"snapshot": source}} if source else {}
    if lead:
        database = None if lead.status else lead.stored["database"]
        orders.setdefault(lead.name, {})["present"] = {"endpoint": lead.etcd["endpoint"], "database": database}
    orders.setdefault((lead or situation.cluster.etcd_hosts[0]).name, {})["probes"] = probe_order(situation)
    if with_token and situation.cluster.is_seeding and (source or lead):
        orders[source["host"] if source else lead.name if lead else None]["token_hosts"] = [
            {"name": host.name, "node": host.node, "role": host.supervisor["role"]}
            for host in situation.cluster.hosts
            if parts.get(host.name, {}).get("role") != "removed" and (host.name in parts or not host.is_retired)
        ]
    for host in api_hosts(situation, parts):
        if source and host.apiserver["encryption_file"] and not host.furnished.get("is_foreseen"):
            orders.setdefault(host.name, {})["encryption_file"] = host.apiserver["encryption_file"]
    return [{**order, "host": host} for host, order in orders.items()]


def other_parts(situation: Situation, returning: list[str]) -> Json:
    """The parts of the hosts without etcd. returning names those that an earlier plan had removed."""
    parts = {}
    for host in situation.cluster.hosts:
        if host.name in situation.options["removed"]:
            parts[host.name] = plans.part(host, "removed")
        elif not host.etcd and (host.name in returning if host.is_retired else host.is_server):
            source = {"source": {"kind": "join"}} if host.is_server and host.supervisor else {}
            parts[host.name] = plans.part(host, "control_plane" if host.is_server else "agent", **source)
    return parts


def parts(situation: Situation, source_of: Callable[[Host], Json]) -> Json:
    """For a walk that makes a new cluster of today's members and the new hosts."""
    new = situation.options["new"]
    found = other_parts(situation, returning=new)
    for host in situation.cluster.etcd_hosts:
        belongs = situation.membership.member_at(host) and not host.is_retired
        if host.name not in found and (belongs or host.name in new):
            found[host.name] = plans.part(host, "member", source=source_of(host))
    return found


def data_before(host: Host, target: Operation) -> Json | None:
    """Where this host keeps the data from before the target."""
    state, record = host.etcd_state, host.operation(target.id) or host.operation(target.plan["inherits"])
    if record:
        for aside in state["aside"]:
            if aside["generation"] == record["before"]:
                return {"kind": "aside", **{name: aside[name] for name in ("operation", "database", "revision")}}
        in_place = record["before"] == state["generation"]
    else:
        in_place = host.stored.get("cluster_id") == target.plan["before"]["cluster_id"]
    return {"kind": "in_place", "generation": state["generation"]} if in_place and host.stored else None


def best_aside(parts: Json) -> tuple[str, Json] | None:
    """The host with the most advanced of the set-aside data that is to come back, and its source."""
    sources = [(name, entry["source"]) for name, entry in sorted(parts.items()) if entry["role"] == "member"]
    return max((each for each in sources if "database" in each[1]), key=lambda each: each[1]["revision"], default=None)


def best_aside_order(situation: Situation, parts: Json) -> Json | None:
    best, limit = best_aside(parts), situation.options["max_unpacked_size"]
    return {"host": best[0], "path": best[1]["database"], "max_unpacked_size": limit} if best else None


def leaving_nodes(situation: Situation, parts: Json) -> list[str]:
    """The Nodes that the plan deletes afterwards. Elsewhere than on RKE2 and K3s, only those that are replaced."""
    if not situation.cluster.is_seeding:
        return sorted(situation.cluster.replaced_nodes)
    coming_back = {node["name"] for node in situation.snapshot.get("nodes", situation.nodes)}
    out = [
        host
        for host in situation.cluster.hosts
        if (parts[host.name]["role"] == "removed" if host.name in parts else host.is_retired)
    ]
    staying = {host.node for host in situation.cluster.hosts if host not in out}
    return sorted({*nodes.gone(situation), *(host.node for host in out if host.node)} & coming_back - staying)


def can_bump_all(member_hosts: list[Host]) -> bool:
    """Every member must add the same, or none."""
    return all(can_bump(parse_version(host.etcd_state["tool"].get("version"))) for host in member_hosts)


def hosts_in(situation: Situation, parts: Json, *roles: str) -> list[Host]:
    return [host for host in situation.cluster.hosts if parts.get(host.name, {}).get("role") in roles]


def api_hosts(situation: Situation, parts: Json) -> list[Host]:
    return [host for host in hosts_in(situation, parts, "member", "control_plane") if host.apiserver]


def safety_size(situation: Situation, host: Host) -> int:
    return int(host.status.get("size", 0)) if host is situation.membership.lead else 0


def _supervisor_findings(situation: Situation, parts: Json) -> Iterator[Finding]:
    servers = hosts_in(situation, parts, "member", "control_plane")
    yield from supervisors.agreement(servers)
    yield from supervisors.join_addresses(situation, parts)
    for host in servers:
        yield from supervisors.server(host)
    for host in situation.kubelet_hosts:
        if not host.is_server:
            yield from hosts.agent(host)


def membership_findings(situation: Situation, plan: Json) -> Iterator[Finding]:
    yield from members.named_hosts(situation)
    yield from members.unaccounted(situation, situation.vouched)
    vouched = [suspect for suspect in suspects(situation) if "names" in suspect]
    yield from members.probes(situation, vouched)
    yield from members.health(situation)
    for entry in plan["unfenced"]:
        if set(entry["names"]) & situation.vouched:
            message = "It is taken on your word to be off, and cannot be fenced. It keeps its data."
            yield warning("member_unfenced", message, "Keep it off until this has finished.", entry["name"])


def content_findings(situation: Situation, deleted_nodes: list[str]) -> Iterator[Finding]:
    yield from nodes.differences(situation, deleted_nodes)
    if not situation.present:
        reason = situation.surveyed("present").get("error", "No member has any data.")
        yield warning("loss_unknown", f"What will be lost cannot be shown. {reason}", "Go by the snapshot's age.")


def findings(situation: Situation, plan: Json) -> Iterator[Finding]:
    yield from members.strays(
        [host for host in situation.cluster.etcd_hosts if host.name not in plan["parts"] and not host.is_retired]
    )
    yield from membership_findings(situation, plan)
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
    if situation.cluster.is_seeding:
        yield from _supervisor_findings(situation, plan["parts"])
    yield from nodes.unreachable_agents(situation, plan["excused_nodes"])
    if situation.snapshot:
        yield from content_findings(situation, plan.get("delete_nodes", []))


def revisions_go_back(reason: str) -> Finding:
    fix = "Afterwards, restart whatever watches etcd or the API by itself, such as operators and ingress controllers."
    return warning("revision_not_bumped", f"Revisions go backwards, since {reason}.", fix)
