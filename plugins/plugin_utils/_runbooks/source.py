"""The snapshot of a restore: which file it is, who reads it, and the room that it needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...module_utils._findings import Finding
from ...module_utils._types import Json
from .._checks import capacity, hosts
from .._evidence import machines
from .._evidence.host import Host
from .._evidence.selection import Selection, select
from .._evidence.situation import Situation
from . import offsite, walk

_FACTS = ("sha256", "size", "unpacked_size", "compression", "has_checksum", "revision", "key_count")


def _on_hosts(situation: Situation) -> Selection:
    wanted = situation.wanted
    # An absolute path may be on any host. A name is looked for on this cluster's alone.
    candidates = (
        [host for host in situation.all_hosts if host.is_read] if wanted.startswith("/") else situation.cluster.hosts
    )
    if machine := ((situation.request["rancher"] or {}).get("record") or {}).get("machine"):
        candidates = [host for host in candidates if machines.is_at(machine, host)]
    return select(wanted, candidates, situation.request["working_dir"], situation.took_snapshot)


def selection(situation: Situation, member_hosts: list[Host]) -> Selection:
    if fetched := situation.surveyed("snapshot").get("fetched"):
        host = next(survey["host"] for survey in situation.surveys if survey.get("snapshot"))
        return Selection(host, fetched["path"], fetched["created"], url=fetched["url"])
    chosen = _on_hosts(situation)
    if order := offsite.download_order(situation, chosen, member_hosts):
        return Selection(order["host"])
    return chosen if chosen.path or chosen.findings else Selection(findings=[offsite.no_settings()])


def survey_orders(
    situation: Situation, member_hosts: list[Host], parts_for: Callable[[Selection], Json], **more: object
) -> list[Json]:
    chosen = _on_hosts(situation)
    order: Json | None = {"host": chosen.host, "path": chosen.path} if chosen.path else None
    if order := order or offsite.download_order(situation, chosen, member_hosts):
        order = {**order, **more, "max_unpacked_size": situation.options["max_unpacked_size"]}
    return walk.survey_orders(situation, order, parts_for(chosen), with_token=bool(order))


def plan_entry(situation: Situation, chosen: Selection) -> Json:
    return {
        "host": chosen.host,
        "path": chosen.path,
        "reference": chosen.reference,
        "created": chosen.created or situation.surveyed("snapshot").get("created"),
        **{name: situation.snapshot[name] for name in _FACTS},
    }


def _copies(host: Host, plan: Json) -> Iterator[tuple[Json, int]]:
    """What a restore by another tool needs besides. `rke` unpacks its copy, and builds the data beside the folder."""
    unpacked = plan["snapshot"]["unpacked_size"]
    yield host.storage["state_disk"], host.etcd_state["size_on_disk"]
    if plan["delegate"] == "rke" and (disk := host.state["rke1"]["folder"]["disk"]):
        yield disk, 3 * unpacked + capacity.LOG_SIZE
    elif plan["parts"][host.name]["source"]["kind"] == "snapshot":
        yield host.etcd_state["disk"], unpacked


def space(situation: Situation, plan: Json) -> Iterator[Finding]:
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
            needs += _copies(host, plan) if plan.get("delegate") else []
            yield from capacity.quota_for(host, unpacked, was_full=was_full)
        yield from capacity.disk_space(host.name, needs)
    if travels and snapshot["host"]:
        yield from capacity.disk_space("controller", [(situation.request["controller_disk"], size)])


def findings(situation: Situation, chosen: Selection) -> Iterator[Finding]:
    implied = situation.request["runbook"] == "preflight" and not situation.options["snapshot"]
    for finding in chosen.findings:
        yield hosts.on_host(finding, finding["host"], "warning" if implied else None)
    for finding in situation.surveyed("snapshot").get("findings", []):
        offer = finding["code"] == "snapshot_corrupt" and chosen.fallback
        fix = f"Choose another, such as lifeboat_snapshot={chosen.fallback}" if offer else None
        severity = "warning" if implied and not chosen.path else None
        yield hosts.on_host(finding, chosen.host or "controller", severity, fix)
