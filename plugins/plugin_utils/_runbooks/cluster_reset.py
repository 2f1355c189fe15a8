"""Planning a cluster reset: the same walk, whose source is a copy of the most advanced survivor's data."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._types import Json
from .._checks import capacity, hosts, members, supervisors
from .._evidence.history import Operation
from .._evidence.host import Host
from .._evidence.situation import Situation
from . import plan as plans
from . import steps, walk


def _interrupted(situation: Situation) -> Operation | None:
    unfinished = situation.history.unfinished
    return unfinished if unfinished and unfinished.has_stopped_anything else None


def _target(situation: Situation) -> Operation | None:
    """The walk whose set-aside data is wanted, if it is not today's. What an unfinished walk left is not trusted."""
    wanted = situation.options["reset_from"]
    return situation.history.find(wanted) if wanted else _interrupted(situation)


def _source(situation: Situation, host: Host) -> Json:
    if target := _target(situation):
        old = walk.data_before(host, target) or {}
        return {"has_data": bool(old), "operation": None, **old, "kind": "survivor"}
    own = host.stored
    votes = not any(each["id"] == own["member_id"] and each["is_learner"] for each in own.get("members", []))
    has_data = votes and bool(own) and own["cluster_id"] == situation.membership.cluster_id
    return {"kind": "survivor", "has_data": has_data, "operation": None, "generation": host.etcd_state["generation"]}


def _parts(situation: Situation) -> Json:
    return walk.parts(situation, lambda host: _source(situation, host))


def survey_orders(situation: Situation) -> list[Json]:
    if situation.cluster.distribution == "rke1":
        return []
    parts = _parts(situation)
    return walk.survey_orders(situation, walk.best_aside_order(situation, parts), parts, with_token=True)


def _space(situation: Situation, member_hosts: list[Host], size: int) -> Iterator[Finding]:
    for host in member_hosts:
        state_disk, needs = host.storage["state_disk"], [(host.etcd_state["disk"], size + capacity.LOG_SIZE)]
        needs.append((state_disk, walk.safety_size(situation, host)))
        if not situation.cluster.is_seeding:
            needs.append((state_disk, 2 * size + capacity.LOG_SIZE + capacity.TOOLS_SIZE))
        yield from capacity.disk_space(host.name, needs)
    if len(member_hosts) > 1 and not situation.cluster.is_seeding:
        yield from capacity.disk_space("controller", [(situation.request["controller_disk"], size)])


def _proof(situation: Situation, parts: Json) -> Iterator[Finding]:
    """One survivor's data must have been read, before anything stops."""
    survivors = [name for name in steps.hosts_with(parts, "member") if parts[name]["source"]["has_data"]]
    is_read = situation.snapshot if walk.best_aside(parts) else situation.present
    if not survivors or not is_read:
        reason = situation.surveyed("present").get("error", "") if survivors else "No host that stays has the data."
        yield blocker("reset_unavailable", f"There is no sound data to reset from. {reason}", "Restore a snapshot.")
    elif situation.membership.has_quorum and not _target(situation):
        message = "etcd has a quorum, so no reset is needed to take writes again."
        yield warning("quorum_intact", message, "Go on only to rebuild its membership from one member.")


def _findings(situation: Situation, plan: Json) -> Iterator[Finding]:
    member_hosts = walk.hosts_in(situation, plan["parts"], "member")
    yield from _proof(situation, plan["parts"])
    yield from (each for each in walk.findings(situation, plan) if each["code"] != "quorum_lost")
    yield from members.planned_members(plan["members"], member_hosts)
    yield from supervisors.token(situation)
    for host in member_hosts:
        yield from hosts.restore_tool(host, with_server=True)
    sizes = [situation.snapshot.get("size", 0), *(host.view.get("size", 0) for host in member_hosts)]
    yield from _space(situation, member_hosts, max(sizes))
    if situation.snapshot and not plan["revision_bump"]:
        yield walk.revisions_go_back("the old data is older than today's")


def decide(situation: Situation) -> tuple[Json | None, list[Finding]]:
    if situation.cluster.distribution == "rke1":
        return None, [blocker("distribution_unsupported", "`rke` has no cluster reset.", "Restore a snapshot.")]
    wanted, target = situation.options["reset_from"], _target(situation)
    if wanted and not target:
        known = ", ".join(each.id for each in situation.history.operations if each.plan["outage"]) or "none"
        message = f"lifeboat_reset_from names {wanted}, which is in no journal."
        return None, [blocker("variable_invalid", message, f"Name one of these plans: {known}.")]
    parts, interrupted = _parts(situation), _interrupted(situation)
    member_hosts, leaving = walk.hosts_in(situation, parts, "member"), walk.leaving_nodes(situation, parts)
    revisions = [host.view.get("revision", 0) for host in situation.cluster.etcd_hosts]
    behind = max(revisions) - situation.snapshot["revision"] if situation.snapshot else 0
    plan = plans.build(
        situation,
        subject=[target.id if target else None, leaving],
        parts=parts,
        steps=steps.walk(situation, parts, prunes=bool(leaving)),
        inherits=interrupted.id if interrupted else None,
        members=[plans.member_entry(host, situation.membership.member_at(host)) for host in member_hosts],
        resets_from=target.id if target else None,
        revision_bump=walk.REVISION_MARGIN + max(behind, 0) if walk.can_bump_all(member_hosts) else 0,
        token_hashes=situation.surveyed("bootstrap").get("token_hashes", []),
        delete_nodes=leaving,
        # The data is carried over, and a canary would be too.
        canary=False,
    )
    return plan, list(_findings(situation, plan))
