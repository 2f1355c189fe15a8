"""From evidence to a decision, for every runbook. Pure: these are the filters."""

from __future__ import annotations

from collections.abc import Iterator
from types import ModuleType

from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from .._codes import AGENT_CODES, blockers, settle
from .._evidence import machines
from .._evidence.host import Host
from .._evidence.situation import Situation
from . import (
    cluster_reset,
    confirmation,
    delegated_snapshot,
    purge,
    rancher_restore,
    rebuild,
    restore,
    rke_restore,
    snapshot,
    undo,
    verify,
    walk,
)
from .fleet import Fleet

_PLANNERS = {
    "preflight": restore,
    "restore": restore,
    "cluster_reset": cluster_reset,
    "undo": undo,
    "purge": purge,
    "rancher_cluster_restore": rancher_restore,
}


def _planner(situation: Situation) -> ModuleType:
    planner = _PLANNERS[situation.request["runbook"]]
    return rke_restore if planner is restore and situation.cluster.distribution == "rke1" else planner


def survey_orders(request: Json, node_results: dict[str, Json]) -> Json:
    """Return the orders by host, in two waves: the snapshot is read first, as the rest builds on it."""
    fleet = Fleet(request, node_results, [])
    if rebuild.is_due(request, fleet.hosts):
        order = rebuild.order(request, fleet.hosts)
        return {"first": {}, "second": {}, "bundled_keys": [], **({"rebuild": order} if order else {})}
    situation, orders = fleet.only, []
    if situation and request["runbook"] in _PLANNERS:
        operation = confirmation.confirmed_operation(situation)
        if not operation:
            orders = _planner(situation).survey_orders(situation)
        elif operation.state == "open" and operation.plan["outage"]:
            orders = [{"host": situation.cluster.etcd_hosts[0].name, "probes": walk.probe_order(situation)}]
    # The controller's file is read by an action that runs for some host, and that one will do.
    first = {order["host"] or fleet.hosts[0].name: order for order in orders if "snapshot" in order}
    foreseen = [host for host in fleet.hosts if host.furnished.get("is_foreseen")]
    return {
        "first": first,
        "second": {order["host"]: order for order in orders if "snapshot" not in order},
        # These hosts do not have their keys yet.
        "bundled_keys": [host.name for host in foreseen if first and host.apiserver.get("encryption_file")],
    }


def _survey_failures(surveys: list[Json]) -> Iterator[Finding]:
    for survey in surveys:
        if error := survey.get("error"):
            # Without this evidence there is no proof, so it cannot be accepted.
            code = "config_invalid" if error["code"] == "config_invalid" else "step_failed"
            yield blocker(code, f"A check could not be made: {error['message']}", error["fix"], survey["host"])


def _agents(situation: Situation, plan: Json) -> list[Host]:
    """The hosts whose kubelet a walk restarts. Where another tool does, those that may hold it up."""
    if plan.get("delegate"):
        return [host for host in situation.cluster.hosts if host.is_windows]
    removed = [name for name, part in plan["parts"].items() if part["role"] == "removed"]
    return [
        host
        for host in situation.kubelet_hosts
        if plan["outage"] and host.name not in removed and (host.name in plan["parts"] or not host.is_retired)
        # A supervisor's kubelet has restarted with it.
        if not (host.is_server and host.supervisor)
    ]


def _windows_machines(situation: Situation, agents: list[Host]) -> dict[str, str]:
    cluster = situation.request["rancher"]
    return {own["name"]: host.name for host in agents if cluster and (own := machines.machine_of(host, cluster))}


def _saves(situation: Situation) -> delegated_snapshot.Decision:
    if situation.request["rancher"]:
        return delegated_snapshot.by_rancher(situation)
    if situation.cluster.distribution == "rke1":
        return delegated_snapshot.by_rke(situation)
    saves, findings = snapshot.decide(situation)
    return saves, None, findings


def _plan(situation: Situation) -> tuple[Json, list[Finding]]:
    request = situation.request
    operation = confirmation.confirmed_operation(situation)
    if operation and operation.state != "open":
        return {"outcome": "unchanged", "plan": operation.plan}, []
    if operation:
        plan: Json | None = operation.plan
        findings = confirmation.resume_findings(situation, operation)
    else:
        plan, findings = _planner(situation).decide(situation)
        current = situation.history.open
        if plan and current and current.plan["intent"] == plan["intent"]:
            plan = current.plan
        findings += confirmation.open_operation(situation, plan)
        if request["runbook"] != "preflight":
            findings += confirmation.stale(situation, plan)
    decision: Json = {"outcome": "passed" if request["runbook"] == "preflight" else "planned" if plan else "unchanged"}
    if plan:
        agents = _agents(situation, plan)
        decision.update(
            plan=plan,
            is_proved_again=bool(
                (known := situation.history.find(plan["id"])) and confirmation.awaits_its_tool(situation, known)
            ),
            resumed=bool(known),
            last_walk=last.id if (last := situation.history.last_walk) else None,
            continues=any(host.furnished and not host.furnished.get("is_first") for host in situation.cluster.hosts),
            apply=situation.options["confirm"] == plan["id"] and request["runbook"] != "preflight",
            epoch=situation.history.epoch + 1,
            agents=[host.name for host in agents],
            windows=[host.name for host in agents if host.is_windows],
            windows_machines=_windows_machines(situation, agents),
            loss=situation.surveyed("loss") or None,
            command=confirmation.apply_command(request, plan),
        )
    return decision, findings


def decide(request: Json, node_results: dict[str, Json], survey_results: list[Json]) -> Json:
    surveys = [result["survey"] for result in survey_results if result and "survey" in result]
    fleet = Fleet(request, node_results, surveys)
    lacks_hosts = rebuild.is_due(request, fleet.hosts)
    findings = [*fleet.findings(), *_survey_failures(surveys)]
    if lacks_hosts:
        findings = [*request["findings"], *rebuild.findings(request, fleet.hosts)]
    decision: Json = {
        "outcome": "passed",
        "plan": None,
        "apply": False,
        "loss": None,
        "saves": {},
        "delegated_save": None,
    }
    saves_one = request["runbook"] == "rancher_cluster_snapshot" and fleet.only
    if saves_one or (request["runbook"] == "snapshot" and not blockers(request["findings"])):
        decision["outcome"] = "planned"
        for situation in fleet.situations:
            saves, order, found = _saves(situation)
            decision["delegated_save"] = decision["delegated_save"] or order
            decision["saves"].update(saves)
            findings += found
    elif request["runbook"] in _PLANNERS and fleet.only and not lacks_hosts:
        planned, found = _plan(fleet.only)
        decision.update(planned)
        findings += found
    settled = settle(findings, request["options"]["accept"])
    if blockers(settled):
        decision.update(outcome="blocked", apply=False)
    if request["check_mode"]:
        decision["apply"] = False
    clusters = fleet.described()
    # Snapshot and verify go on with the clusters that they can.
    usable = bool(clusters) and not blockers(request["findings"])
    return {**decision, "findings": settled, "clusters": clusters, "usable": usable}


def verify_orders(request: Json, node_results: dict[str, Json]) -> dict[str, Json]:
    fleet = Fleet(request, node_results, [])
    return {host: order for situation in fleet.situations for host, order in verify.orders(situation).items()}


def verdict(request: Json, node_results: dict[str, Json], answers: dict[str, Json]) -> Json:
    """`verified` is about the servers. `complete` needs every kubelet too."""
    fleet = Fleet(request, node_results, [])
    findings = [finding for situation in fleet.situations for finding in verify.findings(situation, answers)]
    if not fleet.situations:
        findings.append(blocker("no_cluster", "No etcd host can be read.", "Check the hosts."))
    settled = settle(findings, request["options"]["accept"])
    failed = blockers(settled)
    return {
        "run": request["run"],
        "findings": settled,
        "verified": all(finding["code"] in AGENT_CODES for finding in failed),
        "complete": not failed,
    }
