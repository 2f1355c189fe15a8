"""Planning a restore. Preflight is the same, without the offer to apply it."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from .._checks import capacity, fit, hosts, members, supervisors
from .._evidence.host import Host
from .._evidence.selection import Selection, select
from .._evidence.situation import Situation
from . import offsite, steps, walk
from . import plan as plans

_SNAPSHOT_FACTS = ("sha256", "size", "unpacked_size", "compression", "has_checksum", "revision", "key_count")


def _on_hosts(situation: Situation) -> Selection:
    wanted = situation.options["snapshot"] or "latest"
    # An absolute path may be on any host. A name is looked for on this cluster's alone.
    candidates = (
        [host for host in situation.all_hosts if host.is_read] if wanted.startswith("/") else situation.cluster.hosts
    )
    return select(wanted, candidates, situation.request["working_dir"], situation.took_snapshot)


def _member_hosts(situation: Situation) -> list[Host]:
    """The hosts that are members already come first."""
    member_hosts = walk.hosts_in(situation, walk.parts(situation, lambda host: {}), "member")
    return sorted(member_hosts, key=lambda host: host.name in situation.options["new"])


def _selection(situation: Situation) -> Selection:
    if fetched := situation.surveyed("snapshot").get("fetched"):
        host = next(survey["host"] for survey in situation.surveys if survey.get("snapshot"))
        return Selection(host, fetched["path"], fetched["created"], url=fetched["url"])
    if order := offsite.download_order(situation, _on_hosts(situation), _member_hosts(situation)):
        return Selection(order["host"])
    chosen = _on_hosts(situation)
    return chosen if chosen.path or chosen.findings else Selection(findings=[offsite.no_settings()])


def _parts(situation: Situation, chosen: Selection) -> Json:
    """On RKE2 and K3s one member is restored, if possible where the file lies."""
    names = [host.name for host in _member_hosts(situation)]
    restored = ([chosen.host] if chosen.host in names else names[:1]) if situation.cluster.is_seeding else names
    return walk.parts(situation, lambda host: {"kind": "snapshot" if host.name in restored else "join"})


def survey_orders(situation: Situation) -> list[Json]:
    chosen, member_hosts = _on_hosts(situation), _member_hosts(situation)
    source = {"host": chosen.host, "path": chosen.path} if chosen.path else None
    if source := source or offsite.download_order(situation, chosen, member_hosts):
        source["max_unpacked_size"] = situation.options["max_unpacked_size"]
    orders = walk.survey_orders(situation, source, _parts(situation, chosen), with_token=bool(source))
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


def _space(situation: Situation, plan: Json) -> Iterator[Finding]:
    snapshot = plan["snapshot"]
    size, unpacked = snapshot["size"], snapshot["unpacked_size"]
    was_full = any(each["alarm"] == "NOSPACE" for each in situation.snapshot["alarms"])
    stagers = next(step["hosts"] for step in plan["steps"] if step["name"] == "stage")
    travels = any(name != snapshot["host"] for name in stagers)
    for host in situation.all_hosts:
        if not host.storage:
            continue
        state_disk = host.storage["state_disk"]
        needs = [(state_disk, walk.safety_size(situation, host))]
        is_member = plan["parts"].get(host.name, {}).get("role") == "member"
        if (travels and host.name == snapshot["host"]) or (host.name in stagers and host.name != snapshot["host"]):
            needs.append((state_disk, size))
        if host.name in stagers:
            needs.append((state_disk, unpacked + capacity.TOOLS_SIZE * (host.layout["distribution"] == "kubeadm")))
        if is_member:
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
        severity = "warning" if implied and not chosen.path else None
        yield hosts.on_host(finding, chosen.host or "controller", severity, fix)
    yield from offsite.findings(situation)


def _findings(situation: Situation, plan: Json, chosen: Selection) -> Iterator[Finding]:
    member_hosts, api_hosts = (
        walk.hosts_in(situation, plan["parts"], "member"),
        walk.api_hosts(situation, plan["parts"]),
    )
    yield from _snapshot_findings(situation, chosen)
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
    yield from _space(situation, plan)
    if situation.cluster.is_seeding:
        yield walk.revisions_go_back("a reset of RKE2 or K3s cannot bump them")
    elif not plan["revision_bump"]:
        yield walk.revisions_go_back("only the tools of etcd 3.4.27, 3.5.10 and later can bump them")


def decide(situation: Situation) -> tuple[Json | None, list[Finding]]:
    chosen = _selection(situation)
    parts = _parts(situation, chosen)
    leaving = walk.leaving_nodes(situation, parts)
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
    if situation.cluster.is_seeding:
        details.update(
            seed=next((host.name for host in member_hosts if parts[host.name]["source"]["kind"] == "snapshot"), None),
            token_hashes=situation.snapshot.get("token_hashes", []),
            stale_passwords=situation.surveyed("bootstrap").get("stale_passwords", {}),
            delete_nodes=leaving,
        )
    unfinished, digest = situation.history.unfinished, situation.snapshot.get("sha256")
    plan = plans.build(
        situation,
        subject=[digest, leaving] if leaving else digest,
        parts=parts,
        steps=steps.walk(situation, parts, prunes=bool(leaving)),
        inherits=unfinished.id if unfinished and unfinished.has_stopped_anything else None,
        **details,
    )
    return plan if situation.snapshot else None, list(_findings(situation, plan, chosen))
