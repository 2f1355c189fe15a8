"""Planning a restore that Rancher carries out."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...module_utils._distributions.rke2_k3s.managed import rancher_snapshot_dir
from ...module_utils._findings import Finding, blocker, info
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from .._checks import hosts, provisioned, supervisors
from .._evidence import machines
from .._evidence.history import Operation
from .._evidence.host import Host
from .._evidence.selection import Selection
from .._evidence.situation import Situation
from .._provisioning import progress, requests
from .._provisioning.state import is_under_way
from . import delegated, offsite, source, walk
from . import plan as plans

_FIRST_WITHOUT_POD_SECURITY_POLICIES = (1, 25)


def _member_hosts(situation: Situation) -> list[Host]:
    return [host for host in situation.cluster.etcd_hosts if machines.machine_of(host, situation.request["rancher"])]


def _holder(situation: Situation, chosen: Selection) -> Host | None:
    """The member that verifies the snapshot, and on which a local one is restored."""
    member_hosts = _member_hosts(situation)
    return next((host for host in member_hosts if host.name == chosen.host), next(iter(member_hosts), None))


def _parts(situation: Situation, chosen: Selection) -> Json:
    parts, holder = {}, _holder(situation, chosen)
    for host in situation.cluster.hosts:
        if host.name in situation.options["removed"]:
            parts[host.name] = plans.part(host, "removed")
        elif host.is_server and machines.machine_of(host, situation.request["rancher"]):
            kind = "snapshot" if host is holder else "join"
            parts[host.name] = plans.part(host, "member" if host.etcd else "control_plane", source={"kind": kind})
    return parts


def _own_restore(situation: Situation) -> Operation | None:
    """The open plan whose request Rancher has now."""
    operation, request = situation.history.open, situation.request["rancher"]["restore"]["request"]
    return operation if operation and operation.plan.get("rancher", {}).get("request", False) == request else None


def _has_failed(situation: Situation, operation: Operation) -> bool:
    failed = progress.failed_plans(situation.request["rancher"])
    return bool(failed.items() - operation.plan["rancher"]["failed"].items())


def _in_progress(situation: Situation) -> Operation | None:
    """Half-way, the hosts would give another plan, and confirming that would start the restore over."""
    cluster, operation = situation.request["rancher"], _own_restore(situation)
    if not operation or not is_under_way(cluster["restore"]) or _has_failed(situation, operation):
        return None
    names = (situation.options["snapshot"] or "latest", (cluster["record"] or {}).get("name"))
    return operation if {"latest", operation.plan["snapshot"]["reference"]} & set(names) else None


def survey_orders(situation: Situation) -> list[Json]:
    if _in_progress(situation) or not (member_hosts := _member_hosts(situation)):
        return []
    orders = source.survey_orders(situation, member_hosts, lambda chosen: _parts(situation, chosen))
    # Rancher may elect any of them.
    is_object = (situation.request["rancher"]["record"] or {}).get("s3")
    return offsite.with_checks(situation, orders, member_hosts) if is_object else orders


def _reason_for_copy(situation: Situation, chosen: Selection, holder: Host) -> str | None:
    record = situation.request["rancher"]["record"]
    if not record or not (record["s3"] or record["machine"]):
        return "Rancher has no record of this file on a machine of today"
    if situation.snapshot["compression"] != "none":
        return "Several releases fail on a compressed snapshot, after the wipe"
    expected = posixpath.join(rancher_snapshot_dir(holder.supervisor["data_dir"]), record["file"])
    if not record["s3"] and (chosen.host, chosen.path) != (holder.name, expected):
        return f"Rancher would look for it at {expected}"
    return None


def _record_findings(cluster: Json, chosen: Selection) -> Iterator[Finding]:
    if problem := cluster["problem"]:
        yield blocker(problem["code"], problem["message"], problem["fix"])
    if not (record := cluster["record"]):
        return
    if record["has_failed"]:
        yield blocker("snapshot_missing", f"Rancher records that taking {record['file']} failed.", "Choose another.")
    elif not record["s3"] and not record["machine"] and not chosen.path:
        message = f"{record['file']} lay on {record['node']}, which is no longer an etcd machine."
        yield blocker("snapshot_missing", message, "Choose another, or give a copy as a path or as controller:PATH.")


def _version(situation: Situation) -> str:
    cluster, mode = situation.request["rancher"], situation.options["rancher_restore_config"]
    return str((mode != "none" and (cluster["record"] or {}).get("version")) or cluster["kubernetes_version"])


def _findings(situation: Situation, plan: Json, chosen: Selection) -> Iterator[Finding]:
    cluster = situation.request["rancher"]
    yield from delegated.unsupported_variables(situation, ("new",), "Register new machines in Rancher.")
    yield from provisioned.roles(cluster)
    # Our own failed restore is what the new plan is for.
    if not ((own := _own_restore(situation)) and _has_failed(situation, own)):
        yield from provisioned.idle(cluster)
    windows = [machine for machine in machines.staying(cluster) if machine["is_windows"]]
    yield from provisioned.no_snapshot_under_way(cluster)
    yield from provisioned.agents(situation, [*progress.must_stop(cluster), *windows])
    yield from provisioned.strays(situation)
    yield from provisioned.restore_config(cluster, situation.options["rancher_restore_config"])
    yield from _record_findings(cluster, chosen)
    yield from delegated.findings(situation, plan, chosen, _version(situation))
    for host in walk.hosts_in(situation, plan["parts"], "removed"):
        yield from hosts.fence(host)
    servers = walk.hosts_in(situation, plan["parts"], "member", "control_plane")
    for host in servers:
        yield from (each for each in hosts.configuration(host) if each["code"] != "rancher_managed")
        yield from provisioned.data_directory(host) if host.etcd else ()
    if not situation.snapshot:
        return
    yield from list(provisioned.token(situation)) or supervisors.token(situation)
    # Rancher writes its own token into every configuration, and deletes no node password.
    yield from supervisors.restored_secrets(situation, servers)
    for node in situation.surveyed("bootstrap").get("stale_passwords", {}):
        message = "The host was rebuilt since the snapshot, so its node password will be refused."
        fix = f"Accept this, and delete the Secret kube-system/{node}.node-password.* while Rancher waits for it."
        yield blocker("node_password_stale", message, fix, node)
    then, today = parse_version((cluster["record"] or {}).get("version")), parse_version(cluster["kubernetes_version"])
    if (
        then
        and then < _FIRST_WITHOUT_POD_SECURITY_POLICIES <= today
        and _version(situation) == cluster["kubernetes_version"]
    ):
        message = "Rancher refuses a snapshot from before Kubernetes 1.25 on a later cluster."
        yield blocker("version_skew", message, "Set lifeboat_rancher_restore_config=kubernetesVersion.")


def _order(situation: Situation, plan: Json, holder: Host) -> Json:
    """What is sent to Rancher, and what it had before."""
    cluster, mode = situation.request["rancher"], situation.options["rancher_restore_config"]
    record, machine = (cluster["record"] or {}).get("name"), machines.machine_of(holder, cluster) or {}
    request = {
        "name": plan["copy"] or record,
        "generation": requests.next_generation(cluster["restore"]),
        **({} if mode == "none" else {"restoreRKEConfig": mode}),
    }
    copy = {
        "machine": {name: machine[name] for name in ("name", "uid", "id", "node")},
        "folder": rancher_snapshot_dir(holder.supervisor["data_dir"]),
    }
    return {
        **{name: cluster[name] for name in ("namespace", "name", "uid")},
        "request": request,
        "before": cluster["restore"]["request"],
        "failed": progress.failed_plans(cluster),
        "record": record,
        "copy": copy if plan["copy"] else None,
    }


def decide(situation: Situation) -> tuple[Json | None, list[Finding]]:
    if operation := _in_progress(situation):
        return operation.plan, []
    cluster, chosen = situation.request["rancher"], source.selection(situation, _member_hosts(situation))
    if not (holder := _holder(situation, chosen)):
        return None, list(provisioned.same_cluster(situation))
    reason = _reason_for_copy(situation, chosen, holder) if situation.snapshot else None
    subject = [cluster["uid"], cluster["restore"]["request"], situation.options["rancher_restore_config"], bool(reason)]
    hashes = situation.snapshot.get("token_hashes", [])
    plan = delegated.build(
        situation,
        chosen,
        _parts(situation, chosen),
        subject,
        places=bool(reason),
        delegate="rancher",
        token_hashes=hashes,
    )
    findings = list(_findings(situation, plan, chosen))
    if not situation.snapshot:
        return None, findings
    if reason:
        fix = "Delete the copy and its ETCDSnapshot when you no longer need them."
        findings.append(info("snapshot_copied", f"{reason}, so it is given a plain copy.", fix, holder.name))
    if reason or not cluster["record"]["s3"]:
        findings += provisioned.local_restore(cluster, holder)
    else:
        findings += offsite.findings(situation, needed=True)
    if cluster["record"]:
        plan["snapshot"]["reference"] = cluster["record"]["name"]
    return {**plan, "rancher": _order(situation, plan, holder)}, findings
