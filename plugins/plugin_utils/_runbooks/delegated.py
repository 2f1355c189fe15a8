"""What the restores by Rancher and by `rke` share. They cannot be undone, so they keep copies instead."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from .._checks import capacity, fit, hosts, nodes
from .._evidence.selection import Selection
from .._evidence.situation import Situation
from . import plan as plans
from . import source, steps, walk

# The host of the step that the other tool takes.
CONTROLLER = "controller"


def _steps(situation: Situation, parts: Json, *, places: bool) -> steps.Steps:
    lead, removed = situation.membership.lead, steps.hosts_with(parts, "removed")
    servers, stagers = steps.hosts_with(parts, "member", "control_plane"), steps.members_with(parts, "snapshot")
    return [
        *steps.locking(sorted(parts)),
        ("export", []),
        ("stage", stagers),
        ("place", stagers if places else []),
        ("safety", [lead.name] if lead and lead.name in parts else []),
        ("keep", servers),
        ("fence", removed),
        ("cede", servers),
        ("delegate", [CONTROLLER]),
        ("adopt", stagers),
        ("agents", []),
        ("finish", sorted(parts)),
    ]


def build(
    situation: Situation, chosen: Selection, parts: Json, subject: object, *, places: bool, **more: object
) -> Json:
    unfinished, member_hosts = situation.history.unfinished, walk.hosts_in(situation, parts, "member")
    plan = plans.build(
        situation,
        subject=[situation.snapshot.get("sha256"), subject],
        parts=parts,
        steps=_steps(situation, parts, places=places),
        inherits=unfinished.id if unfinished and unfinished.has_stopped_anything else None,
        members=[plans.member_entry(host, situation.membership.member_at(host)) for host in member_hosts],
        snapshot=source.plan_entry(situation, chosen) if situation.snapshot else None,
        **more,
    )
    return {**plan, "copy": f"lifeboat-{plan['id'].rpartition('-')[2]}" if places else None}


def unsupported_variables(situation: Situation, names: tuple[str, ...], fix: str) -> Iterator[Finding]:
    for name in names:
        if situation.options[name]:
            yield blocker("variable_invalid", f"lifeboat_{name} does not apply to this restore.", fix)


def findings(situation: Situation, plan: Json, chosen: Selection, kubernetes_version: str | None) -> Iterator[Finding]:
    """kubernetes_version is the one that the other tool will start."""
    yield from source.findings(situation, chosen)
    yield from walk.membership_findings(situation, plan)
    for host in walk.hosts_in(situation, plan["parts"], "member", "control_plane", "removed"):
        yield from hosts.writable(host, [host.storage["state_disk"]])
    for host in walk.hosts_in(situation, plan["parts"], "member"):
        yield from hosts.readable_etcd(host)
        yield from capacity.quota_today(host)
    if not situation.snapshot:
        return
    for check in (fit.manifest, fit.origin, fit.alarms):
        yield from (each for each in check(situation) if each["severity"] != "info")
    if any(each["alarm"] == "NOSPACE" for each in situation.snapshot["alarms"]):
        message = "The snapshot holds a NOSPACE alarm, under which the restored cluster would take no writes."
        yield blocker(
            "snapshot_alarm", message, "Use another, or accept this and run `etcdctl alarm disarm` meanwhile."
        )
    yield from fit.kubernetes(situation, kubernetes_version, "")
    yield from source.space(situation, plan)
    yield from walk.content_findings(situation, nodes.gone(situation))
    yield walk.revisions_go_back(f"{'Rancher' if plan['delegate'] == 'rancher' else '`rke`'} does not bump them")
