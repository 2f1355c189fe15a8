"""Planning an undo: the same walk, whose source is the data that a walk set aside."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._types import Json
from .._checks import capacity, fit, hosts
from .._evidence.history import Operation
from .._evidence.membership import Member, match
from .._evidence.situation import Situation
from . import plan as plans
from . import steps, walk


def _target(situation: Situation) -> Operation | None:
    """An interrupted undo is finished, not undone."""
    history = situation.history
    if history.open and history.open.plan["runbook"] == "undo" and not history.open.verified:
        return history.find(history.open.plan["undoes"])
    return history.last_walk


def _stopped_nothing(situation: Situation, target: Operation) -> bool:
    """Only a server's own journal can say that it was never fenced."""
    all_here = all(situation.cluster.host(name) for name in target.plan["servers"])
    later = situation.history.operations[situation.history.operations.index(target) :]
    return all_here and not any(operation.has_stopped_anything for operation in later)


def _old_members(situation: Situation, target: Operation) -> list[Member]:
    return match(target.plan["before"]["members"], situation.cluster.etcd_hosts)


def _parts(situation: Situation, target: Operation) -> Json:
    undone = (target.id, target.plan["inherits"])
    returning = [
        host.name for host in situation.cluster.hosts if host.is_retired and host.journal["retired_by"] in undone
    ]
    parts = walk.other_parts(situation, returning)
    old_hosts = [member.host for member in _old_members(situation, target)]
    for host in situation.cluster.etcd_hosts:
        if host.name in parts or (host.is_retired and host.name not in returning):
            continue
        if host in old_hosts and (source := walk.data_before(host, target)):
            parts[host.name] = plans.part(host, "member", source=source)
        elif host in old_hosts or situation.membership.member_at(host):
            parts[host.name] = plans.part(host, "removed")
    return parts


def survey_orders(situation: Situation) -> list[Json]:
    target = _target(situation)
    if not target or target.plan.get("delegate") or _stopped_nothing(situation, target):
        return []
    parts = _parts(situation, target)
    return walk.survey_orders(situation, walk.best_aside_order(situation, parts), parts)


def _safety_snapshot(situation: Situation, target: Operation) -> str | None:
    for host in situation.cluster.etcd_hosts:
        for leftover in host.state["leftovers"]:
            if leftover["path"].endswith(tuple(f"/{each}/safety.db" for each in (target.plan["inherits"], target.id))):
                return str(leftover["path"])
    return None


def _quorum(situation: Situation, target: Operation, plan: Json) -> Iterator[Finding]:
    old = _old_members(situation, target)
    returning = steps.hosts_with(plan["parts"], "member")
    safety = _safety_snapshot(situation, target)
    fix = (
        f"Restore the safety snapshot instead: lifeboat_snapshot={safety}" if safety else "Restore a snapshot instead."
    )
    if not returning:
        yield blocker("undo_unavailable", f"No host in the play has the data from before {target.id}.", fix)
    elif len(returning) <= len(old) // 2:
        message = f"Only {len(returning)} of the {len(old)} old members have their data, which is no quorum."
        reset = f"run lifeboat.kube.cluster_reset with lifeboat_reset_from={target.id}"
        yield blocker("undo_no_quorum", message, f"Bring the others into the play, or {reset}. Or: {fix}")
    for host in walk.hosts_in(situation, plan["parts"], "removed"):
        if returning and host.name not in situation.options["removed"]:
            message = f"It has no data from before {target.id}, so it stays fenced."
            yield warning("member_left_out", message, "Name it in lifeboat_new at a later restore.", host.name)


def _findings(situation: Situation, target: Operation, plan: Json) -> Iterator[Finding]:
    yield from _quorum(situation, target, plan)
    best = walk.best_aside(plan["parts"])
    for finding in situation.surveyed("snapshot").get("findings", []):
        if best and finding["code"] != "snapshot_no_checksum":
            fix = f"Add {best[0]} to lifeboat_removed to undo without it."
            yield hosts.on_host(finding, best[0], fix=fix)
    yield from walk.findings(situation, plan)
    if lead := situation.membership.lead:
        yield from capacity.disk_space(lead.name, [(lead.storage["state_disk"], walk.safety_size(situation, lead))])
    if situation.snapshot:
        api_hosts = walk.api_hosts(situation, plan["parts"])
        if not situation.cluster.is_seeding:  # Otherwise the credentials go back with the data.
            yield from fit.pki(situation, api_hosts)
            yield from fit.encryption(situation, api_hosts)
        yield from fit.versions(situation, walk.hosts_in(situation, plan["parts"], "member"), api_hosts)
    if "rejoin" in target.begun:
        yield walk.revisions_go_back("the old data is put back untouched")


def _cannot_undo(situation: Situation, target: Operation) -> Finding:
    safety = _safety_snapshot(situation, target)
    message = f"{target.id} was left to a tool that deletes the old data, so there is none to put back."
    fix = f"Run lifeboat.kube.{target.plan['runbook']} with lifeboat_snapshot={safety or 'another snapshot'}."
    return blocker("undo_unavailable", message, fix)


def _abandon(situation: Situation, target: Operation) -> Json:
    """Nothing was stopped, so only the lock and the canary are left to undo."""
    parts = {
        host.name: plans.part(host, "untouched")
        for host in situation.cluster.hosts
        if host.name in target.plan["parts"]
    }
    lead, servers = situation.membership.lead, sorted(parts)
    canary_hosts = [lead.name] if lead and lead.has_quorum and lead.name in parts else []
    own_steps = [*steps.locking(servers), ("quorum", canary_hosts), ("finish", servers)]
    return plans.build(
        situation, subject=target.id, parts=parts, steps=own_steps, undoes=target.id, undoes_began=target.began
    )


def decide(situation: Situation) -> tuple[Json | None, list[Finding]]:
    target = _target(situation)
    if not target:
        message = "The journals hold no restore or undo of this cluster."
        return None, [blocker("undo_unavailable", message, "Check lifeboat_state_dir, or restore a snapshot.")]
    if _stopped_nothing(situation, target):
        return _abandon(situation, target), []
    if target.plan.get("delegate"):
        return None, [_cannot_undo(situation, target)]
    parts, unfinished = _parts(situation, target), situation.history.unfinished
    old = _old_members(situation, target)
    returning = [member for member in old if member.host and parts.get(member.host.name, {}).get("role") == "member"]
    plan = plans.build(
        situation,
        subject=target.id,
        parts=parts,
        steps=steps.walk(situation, parts),
        undoes=target.id,
        undoes_began=target.began,
        inherits=unfinished.id if unfinished and unfinished is not target else None,
        members=[member.as_json() for member in returning],
        # They stay in the old membership, and are not waited for.
        excused_urls=[url for member in old if member not in returning for url in member.peer_urls],
        # In data that stays where it is, a canary would stay too.
        canary=all(entry["source"]["kind"] == "aside" for entry in parts.values() if entry["role"] == "member"),
    )
    return plan, list(_findings(situation, target, plan))
