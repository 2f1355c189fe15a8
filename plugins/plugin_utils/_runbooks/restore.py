"""Planning a restore. Preflight is the same, without the offer to apply it."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from .._checks import fit, hosts, members, recovery, supervisors
from .._evidence.host import Host
from .._evidence.selection import Selection
from .._evidence.situation import Situation
from . import offsite, source, steps, walk
from . import plan as plans


def _member_hosts(situation: Situation) -> list[Host]:
    """The hosts that are members already come first."""
    member_hosts = walk.hosts_in(situation, walk.parts(situation, lambda host: {}), "member")
    return sorted(member_hosts, key=lambda host: host.name in situation.options["new"])


def _parts(situation: Situation, chosen: Selection) -> Json:
    """On RKE2 and K3s one member is restored, if possible where the file lies."""
    names = [host.name for host in _member_hosts(situation)]
    restored = ([chosen.host] if chosen.host in names else names[:1]) if situation.cluster.is_seeding else names
    return walk.parts(situation, lambda host: {"kind": "snapshot" if host.name in restored else "join"})


def survey_orders(situation: Situation) -> list[Json]:
    member_hosts = _member_hosts(situation)
    orders = source.survey_orders(situation, member_hosts, lambda chosen: _parts(situation, chosen))
    # A restore of a local file does not wait for S3.
    return (
        offsite.with_checks(situation, orders, member_hosts) if situation.request["runbook"] == "preflight" else orders
    )


def _revision_bump(situation: Situation, member_hosts: list[Host]) -> int:
    """Lift the revision above any that a client has seen."""
    if not walk.can_bump_all(member_hosts):
        return 0
    seen = [situation.snapshot["revision"], *(host.view.get("revision", 0) for host in situation.cluster.etcd_hosts)]
    seen += [aside["revision"] for host in situation.cluster.etcd_hosts for aside in host.etcd_state["aside"]]
    return int(max(seen) + walk.REVISION_MARGIN - situation.surveyed("snapshot")["last_key_revision"])


def _findings(situation: Situation, plan: Json, chosen: Selection) -> Iterator[Finding]:
    member_hosts, api_hosts = (
        walk.hosts_in(situation, plan["parts"], "member"),
        walk.api_hosts(situation, plan["parts"]),
    )
    yield from source.findings(situation, chosen)
    yield from offsite.findings(situation)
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
    if situation.cluster.is_seeding:
        yield from supervisors.token(situation)
        yield from supervisors.bootstrap(situation, walk.hosts_in(situation, plan["parts"], "member", "control_plane"))
    else:
        yield from fit.pki(situation, api_hosts)
        yield from fit.encryption(situation, api_hosts)
    yield from fit.versions(situation, member_hosts, api_hosts)
    yield from source.space(situation, plan)
    if situation.cluster.is_seeding:
        yield walk.revisions_go_back("a reset of RKE2 or K3s cannot bump them")
    elif not plan["revision_bump"]:
        yield walk.revisions_go_back("only the tools of etcd 3.4.27, 3.5.10 and later can bump them")


def decide(situation: Situation) -> tuple[Json | None, list[Finding]]:
    chosen = source.selection(situation, _member_hosts(situation))
    parts = _parts(situation, chosen)
    leaving = walk.leaving_nodes(situation, parts)
    member_hosts = walk.hosts_in(situation, parts, "member")
    details: Json = {
        "members": [plans.member_entry(host, situation.membership.member_at(host)) for host in member_hosts]
    }
    if situation.snapshot:
        details["snapshot"] = source.plan_entry(situation, chosen)
        details["revision_bump"] = _revision_bump(situation, member_hosts)
    if situation.cluster.is_seeding:
        details.update(
            seed=next((host.name for host in member_hosts if parts[host.name]["source"]["kind"] == "snapshot"), None),
            token_hashes=situation.snapshot.get("token_hashes", []),
            stale_passwords=situation.surveyed("bootstrap").get("stale_passwords", {}),
            delete_nodes=leaving,
        )
    unfinished, digest = situation.history.unfinished, situation.snapshot.get("sha256")
    subject = [digest, leaving] if leaving else digest
    if found := situation.cluster.recovery:
        heirs = {
            old["heir"]: {"replaces": old["name"], "address": old["new_address"]}
            for old in found["former"]
            if old["heir"]
        }
        written = {host.name: host.furnished["paths"] for host in situation.cluster.hosts if host.furnished}
        details.update(recovery={"bundle": found["bundle"], "heirs": heirs, "files": written}, delete_nodes=leaving)
        subject = [subject, found["bundle"]["sha256"], heirs]
    plan = plans.build(
        situation,
        subject=subject,
        parts=parts,
        steps=steps.walk(situation, parts, prunes=bool(leaving)),
        inherits=unfinished.id if unfinished and unfinished.has_stopped_anything else None,
        **details,
    )
    return plan if situation.snapshot else None, list(recovery.findings(situation, _findings(situation, plan, chosen)))
