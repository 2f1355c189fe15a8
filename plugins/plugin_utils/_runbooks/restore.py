"""Planning a restore. Preflight is the same, without the offer to apply it."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._etcd.tools import can_bump
from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from .._checks import capacity, fit, hosts, members
from .._evidence.host import Host
from .._evidence.selection import Selection, select
from .._evidence.situation import Situation
from . import plan as plans
from . import walk

# Room for the writes that come between the plan and the fence.
_REVISION_MARGIN = 1_000_000_000
_SNAPSHOT_FACTS = ("sha256", "size", "unpacked_size", "compression", "has_checksum", "revision", "key_count")


def _selection(situation: Situation) -> Selection:
    wanted = situation.options["snapshot"] or "latest"
    # An absolute path may be on any host. A name is looked for on this cluster's alone.
    candidates = (
        [host for host in situation.all_hosts if host.is_read] if wanted.startswith("/") else situation.cluster.hosts
    )
    return select(wanted, candidates, situation.request["working_dir"], situation.cluster.name)


def _parts(situation: Situation) -> Json:
    new = situation.options["new"]
    parts = walk.other_parts(situation, returning=new)
    for host in situation.cluster.etcd_hosts:
        belongs = situation.membership.member_at(host) and not host.is_retired
        if host.name not in parts and (belongs or host.name in new):
            parts[host.name] = plans.part(host, "member", source={"kind": "snapshot"})
    return parts


def survey_orders(situation: Situation) -> list[Json]:
    chosen = _selection(situation)
    source = {"host": chosen.host, "path": chosen.path, "max_unpacked_size": situation.options["max_unpacked_size"]}
    return walk.survey_orders(situation, source if chosen.path else None, walk.api_hosts(situation, _parts(situation)))


def _revision_bump(situation: Situation, member_hosts: list[Host]) -> int:
    """Lift the revision above any that a client has seen. Every member must add the same, or none."""
    if not all(can_bump(parse_version(host.etcd_state["tool"].get("version"))) for host in member_hosts):
        return 0
    seen = [situation.snapshot["revision"], *(host.view.get("revision", 0) for host in situation.cluster.etcd_hosts)]
    seen += [aside["revision"] for host in situation.cluster.etcd_hosts for aside in host.etcd_state["aside"]]
    return int(max(seen) + _REVISION_MARGIN - situation.surveyed("snapshot")["last_key_revision"])


def _space(situation: Situation, plan: Json) -> Iterator[Finding]:
    snapshot = plan["snapshot"]
    size, unpacked = snapshot["size"], snapshot["unpacked_size"]
    was_full = any(each["alarm"] == "NOSPACE" for each in situation.snapshot["alarms"])
    travels = any(member["host"] != snapshot["host"] for member in plan["members"])
    for host in situation.all_hosts:
        if not host.is_read:
            continue
        state_disk = host.storage["state_disk"]
        needs = [(state_disk, walk.safety_size(situation, host))]
        is_member = plan["parts"].get(host.name, {}).get("role") == "member"
        if (travels and host.name == snapshot["host"]) or (is_member and host.name != snapshot["host"]):
            needs.append((state_disk, size))
        if is_member:
            needs.append((state_disk, unpacked + capacity.TOOLS_SIZE * (host.layout["distribution"] == "kubeadm")))
            needs.append((host.etcd_state["disk"], unpacked + capacity.LOG_SIZE))
            yield from capacity.quota_for(host, unpacked, was_full=was_full)
        yield from capacity.disk_space(host.name, needs)
    if travels and snapshot["host"]:
        yield from capacity.disk_space("controller", [(situation.request["controller_disk"], size)])


def _snapshot_findings(situation: Situation, chosen: Selection) -> Iterator[Finding]:
    implied = situation.request["runbook"] == "preflight" and not situation.options["snapshot"]
    for finding in chosen.findings:
        yield hosts.on_host(finding, finding["host"], "warning" if implied else None)
    for finding in situation.surveyed("snapshot").get("findings", []):
        offer = finding["code"] == "snapshot_corrupt" and chosen.fallback
        fix = f"Choose another, such as lifeboat_snapshot={chosen.fallback}" if offer else None
        yield hosts.on_host(finding, chosen.host or "controller", fix=fix)


def _findings(situation: Situation, plan: Json, chosen: Selection) -> Iterator[Finding]:
    member_hosts, api_hosts = (
        walk.hosts_in(situation, plan["parts"], "member"),
        walk.api_hosts(situation, plan["parts"]),
    )
    yield from _snapshot_findings(situation, chosen)
    yield from members.strays(
        [h for h in situation.cluster.etcd_hosts if h.name not in plan["parts"] and not h.is_retired]
    )
    yield from walk.findings(situation, plan)
    yield from members.planned_members(plan["members"], member_hosts)
    if not member_hosts:
        yield blocker("no_cluster", "No etcd member is left to restore onto.", "Check lifeboat_removed.")
    for host in member_hosts:
        yield from hosts.restore_tool(host)
        yield from hosts.snapshot_folder(host, needed=situation.request["runbook"] == "preflight" and not chosen.path)
    if not situation.snapshot:
        return
    for check in (fit.manifest, fit.origin, fit.alarms):
        yield from check(situation)
    yield from fit.pki(situation, api_hosts)
    yield from fit.encryption(situation, api_hosts)
    yield from fit.versions(situation, member_hosts, api_hosts)
    yield from _space(situation, plan)
    if not plan["revision_bump"]:
        yield walk.revisions_go_back("only the tools of etcd 3.4.27, 3.5.10 and later can bump them")


def decide(situation: Situation) -> tuple[Json | None, list[Finding]]:
    chosen, parts = _selection(situation), _parts(situation)
    member_hosts = walk.hosts_in(situation, parts, "member")
    details: Json = {
        "members": [plans.member_entry(host, situation.membership.member_at(host)) for host in member_hosts]
    }
    if situation.snapshot:
        place = {"host": chosen.host, "path": chosen.path, "reference": chosen.reference}
        created = chosen.created or situation.surveyed("snapshot").get("created")
        details["snapshot"] = {
            **place,
            "created": created,
            **{name: situation.snapshot[name] for name in _SNAPSHOT_FACTS},
        }
        details["revision_bump"] = _revision_bump(situation, member_hosts)
    unfinished = situation.history.unfinished
    plan = plans.build(
        situation,
        subject=situation.snapshot.get("sha256"),
        parts=parts,
        steps=plans.walk_steps(situation, parts),
        inherits=unfinished.id if unfinished and unfinished.has_stopped_anything else None,
        **details,
    )
    return plan if situation.snapshot else None, list(_findings(situation, plan, chosen))
