"""Planning a restore that `rke` carries out. cluster.yml says who takes part."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from .._checks import hosts, members, rke1
from .._codes import is_accepted
from .._evidence.host import Host
from .._evidence.selection import Selection
from .._evidence.situation import Situation
from . import delegated, offsite, source, walk
from . import plan as plans

_FIRST_WITH_ZIP = (0, 2, 5)


def _member_hosts(situation: Situation) -> list[Host]:
    return [host for host in situation.cluster.etcd_hosts if "etcd" in host.rke_node.get("roles", [])]


def _parts(situation: Situation) -> Json:
    parts = {host.name: plans.part(host, "member", source={"kind": "snapshot"}) for host in _member_hosts(situation)}
    for host in situation.cluster.api_hosts:
        if "controlplane" in host.rke_node.get("roles", []):
            parts.setdefault(host.name, plans.part(host, "control_plane"))
    return parts


def survey_orders(situation: Situation) -> list[Json]:
    if not (member_hosts := _member_hosts(situation)):
        return []
    orders = source.survey_orders(situation, member_hosts, lambda chosen: _parts(situation), for_rke=True)
    is_preflight = situation.request["runbook"] == "preflight"
    return offsite.with_checks(situation, orders, member_hosts) if is_preflight else orders


def _findings(situation: Situation, plan: Json, chosen: Selection) -> Iterator[Finding]:
    cluster, member_hosts = situation.request["rke"], _member_hosts(situation)
    yield from delegated.unsupported_variables(situation, ("new", "removed"), "Change the nodes in cluster.yml.")
    for check in (rke1.program, rke1.local_source, rke1.lasting_state):
        yield from check(cluster)
    yield from rke1.own_files(cluster)
    yield from rke1.dropped(situation)
    yield from rke1.servers(situation)
    yield from rke1.shared_folders(member_hosts)
    yield from members.planned_members(plan["members"], member_hosts)
    for host in member_hosts:
        yield from rke1.folder(host, is_mended=host.name in plan["bind_mounts"])
    for host in walk.hosts_in(situation, plan["parts"], "member", "control_plane"):
        yield from rke1.traps(host)
        yield from hosts.configuration(host)
    # Each member saves its own snapshot under the same name.
    found = delegated.findings(situation, plan, chosen, cluster["kubernetes_version"])
    yield from (each for each in found if each["code"] != "snapshot_ambiguous")
    yield from offsite.findings(situation)
    if situation.snapshot:
        yield from rke1.state(situation)
        yield from rke1.naming(situation, posixpath.basename(chosen.url or str(chosen.path)))


def _order(situation: Situation) -> Json:
    cluster, state = situation.request["rke"], rke1.fitting_state(situation) if situation.snapshot else None
    accepted = [
        node["address"]
        for node in cluster["nodes"]
        for host in [rke1.host_of(node, situation.all_hosts)]
        if node["address"] in cluster["dropped"]
        and is_accepted("rke_host_dropped", host.name if host else node["name"], situation.options["accept"])
    ]
    return {
        "state": {"source": state, "sha256": situation.surveyed("rke")["states"][state]["sha256"]} if state else None,
        "unzips": parse_version(cluster["program"].get("version")) >= _FIRST_WITH_ZIP,
        "may_drop": accepted,
        "nodes": cluster["nodes"],
    }


def resume_findings(situation: Situation, plan: Json) -> Iterator[Finding]:
    """The controller's files may have changed since the plan was frozen."""
    if not (cluster := situation.request["rke"]):
        yield no_config()
        return
    yield from rke1.program(cluster)
    if cluster["nodes"] != plan["rke"]["nodes"]:
        message = f"The nodes in {cluster['config']} have changed since {plan['id']} was made."
        yield blocker("confirm_stale", message, "Plan anew: drop lifeboat_confirm.")


def no_config() -> Finding:
    message = "This is an RKE1 cluster, which only `rke` can restore."
    return blocker(
        "rke_config_missing", message, "Set lifeboat_rke_config to its cluster.yml, with the .rkestate beside it."
    )


def decide(situation: Situation) -> tuple[Json | None, list[Finding]]:
    if not situation.request["rke"]:
        return None, [no_config()]
    if not (member_hosts := _member_hosts(situation)):
        message = f"No etcd node of {situation.request['rke']['config']} is in the play."
        return None, [blocker("no_cluster", message, "Check the inventory and lifeboat_rke_config.")]
    mended = filter(rke1.needs_bind_mount, member_hosts if situation.options["rke_bind_mount"] else [])
    mounts = {host.name: host.state["rke1"]["folder"]["resolved"] for host in mended}
    chosen, order = source.selection(situation, member_hosts), _order(situation)
    subject = [situation.options["rke_bind_mount"], order["nodes"], order["state"], order["may_drop"]]
    plan = delegated.build(
        situation, chosen, _parts(situation), subject, places=True, delegate="rke", rke=order, bind_mounts=mounts
    )
    return plan if situation.snapshot else None, list(_findings(situation, plan, chosen))
