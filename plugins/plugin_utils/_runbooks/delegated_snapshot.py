"""Planning a snapshot that Rancher or `rke` takes. Each member then verifies its own file."""

from __future__ import annotations

from ...module_utils._distributions.rke1.visibility import SNAPSHOT_DIR
from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._retention import names
from ...module_utils._types import Json
from .._checks import hosts, provisioned, rke1
from .._codes import blockers, settle
from .._evidence import machines
from .._evidence.situation import Situation
from .._provisioning import progress, requests
from .._provisioning.state import is_under_way
from . import snapshot

# Each saving host's order, the controller's, and the findings.
Decision = tuple[dict[str, Json], "Json | None", list[Finding]]


def _unless_blocked(situation: Situation, saves: dict[str, Json], order: Json, findings: list[Finding]) -> Decision:
    """The tool saves on every member or on none."""
    is_blocked = not saves or blockers(settle(findings, situation.options["accept"]))
    return ({}, None, findings) if is_blocked else (saves, order, findings)


def by_rancher(situation: Situation) -> Decision:
    cluster = situation.request["rancher"]
    if findings := list(provisioned.same_cluster(situation)):
        return {}, None, findings
    saves, findings = snapshot.decide(situation)
    members = [machine for machine in machines.staying(cluster) if "etcd" in machine["roles"]]
    findings += [*provisioned.roles(cluster), *provisioned.idle(cluster), *provisioned.agents(situation, members)]
    if problem := cluster["problem"]:
        findings.append(blocker(problem["code"], problem["message"], problem["fix"]))
    if not cluster["initialized"]:
        message = "Rancher has not finished setting the cluster up, and would leave the request waiting."
        findings.append(blocker("rancher_busy", message, "Wait until the cluster is active."))
    operation, attaches = cluster["create"], is_under_way(cluster["create"])
    for host in situation.cluster.etcd_hosts:
        if not machines.machine_of(host, cluster):
            saves.pop(host.name, None)
        elif not host.supervisor["lists_snapshot_dir"]:
            message = "lifeboat_snapshot_dir does not apply to a snapshot that Rancher takes."
            findings.append(blocker("variable_invalid", message, "Remove it."))
        elif host.name in saves:
            known = [] if attaches else [each["path"] for each in host.storage["snapshots"]]
            taken = {"tool": "Rancher", "folder": host.layout["snapshot_dir"], "prefix": "", "known": known}
            saves[host.name]["taken"] = taken
    order = {
        **{name: cluster[name] for name in ("namespace", "name", "uid")},
        "request": operation["request"] if attaches else {"generation": requests.next_generation(operation)},
        "before": operation["request"],
        "failed": progress.failed_plans(cluster),
    }
    return _unless_blocked(situation, saves, {"rancher": order}, findings)


def by_rke(situation: Situation) -> Decision:
    cluster, (saves, findings) = situation.request["rke"], snapshot.decide(situation)
    if not cluster or not any(host.rke_node for host in situation.cluster.etcd_hosts):
        message = "Without cluster.yml the snapshot is taken straight from etcd, and holds no state file."
        return saves, None, [*findings, warning("rke_config_missing", message, "Set lifeboat_rke_config.")]
    name = names.for_rke(situation.options["snapshot_name"], situation.request["started"])
    findings += rke1.program(cluster)
    # A snapshot with a flaw is better than none.
    flaws = [
        *rke1.dropped(situation),
        *rke1.todays_state(situation),
        *rke1.shared_folders(situation.cluster.etcd_hosts),
    ]
    findings += [hosts.on_host(each, each["host"], "warning") for each in flaws]
    reached = [
        host.name
        for node in cluster["nodes"]
        if node["address"] not in cluster["dropped"] and (host := rke1.host_of(node, situation.cluster.etcd_hosts))
    ]
    taken = {"tool": "`rke`", "folder": SNAPSHOT_DIR, "prefix": name, "known": []}
    saves = {host: {**saves[host], "taken": taken} for host in reached if host in saves}
    # The files have one name, so the bucket has one of them.
    for order in list(saves.values())[1:]:
        order["s3_of"] = None
    if not saves:
        findings.append(blocker("rke_failed", "`rke` reaches no healthy etcd member.", "See the warnings."))
    return _unless_blocked(situation, saves, {"rke": {"name": name}}, findings)
