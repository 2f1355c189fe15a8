"""Causes that lie between Rancher and a cluster that it provisions."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ...module_utils._types import Json
from ...module_utils._units import time_text
from .._evidence.host import Host
from .._provisioning.state import is_under_way
from . import matching
from .case import AGENT_UNITS, Case
from .sighting import Sighting

# Rancher has not yet seen its own reset succeed.
_BEFORE_RESET = (None, "Started", "Shutdown", "Restore")
# From the agent's start of a reset to the rename that dates it.
_RESET_DELAY = 600
_SLACK = 5


def _was_requested_by_lifeboat(host: Host, when: float) -> bool:
    for operation in host.journal["operations"]:
        times = [
            step[end] or step["started"] for step in operation["steps"].values() for end in ("started", "finished")
        ]
        if operation["plan"]["runbook"].startswith("rancher_cluster_") and times and min(times) <= when <= max(times):
            return True
    return False


def _is_manual(case: Case, host: Host, when: float) -> bool:
    """The agent logs all that a reset of Rancher's prints. One by hand leaves only files."""
    gathered, logs = case.gathered(host), case.logs(host)
    agent = [log for log in logs if log["source"] in AGENT_UNITS]
    was_tried = matching.latest(agent, "reset_run") >= when - _RESET_DELAY
    # etcd also answers in the middle of Rancher's own reset.
    may_be_under_way = was_tried and host.name not in failing_hosts(case)
    has_worked = matching.latest(logs, "started") >= when or (bool(host.status) and not may_be_under_way)
    if matching.latest(agent, "reset") >= when - _SLACK or (was_tried and not has_worked):
        return False
    is_recent = when >= gathered["now"] - case.request["options"]["log_hours"] * 3600
    if case.rancher and case.machine_of(host):
        restore = case.rancher["restore"]
        if not restore["request"]:
            return is_recent and not _was_requested_by_lifeboat(host, when)
        if restore["phase"] in _BEFORE_RESET:
            return bool(is_recent and has_worked)
    elif not any(gathered.get("units", {}).get(name, {}).get("enabled") for name in AGENT_UNITS):
        return False
    # A journal that begins after the reset may have lost it.
    is_logged = any(log["complete"] for log in agent) and any(
        (log["oldest"] or when) < when for log in logs if log["source"] in gathered.get("units", {})
    )
    return is_logged and not _was_requested_by_lifeboat(host, when)


def manual_resets(case: Case) -> Iterator[Sighting]:
    # A later reset, on whichever member, has replaced the data of an earlier one.
    for cluster in case.clusters:
        resets = [(when, host) for host in cluster.etcd_hosts if (when := case.gathered(host).get("reset"))]
        for when, host in sorted(resets, key=lambda each: each[0])[-1:]:
            if host.supervisor["rancher_config"] and _is_manual(case, host, when):
                evidence = f"server/db shows a reset at {time_text(when)}, which Rancher's agent has not completed."
                if case.rancher and case.machine_of(host) and (phase := case.rancher["restore"]["phase"]):
                    evidence += f" Rancher's restore is in phase {phase}."
                yield Sighting("rancher_manual_reset", host.name, "files", evidence, first=when, last=when)


def failing_hosts(case: Case) -> set[str]:
    """For Rancher, their plan's failure is not over, however well the server has started since."""
    return {host.name for host in case.hosts if _has_failed((case.machine_of(host) or {}).get("plan"))}


def _has_failed(plan: Json | None) -> bool:
    return bool(plan and (plan["has_failed"] or (plan["failures"] and not plan["in_sync"])))


def _name(case: Case, machine: Json) -> str:
    host = case.host_of(machine)
    return host.name if host else str(machine["node"] or machine["name"])


def _plans(case: Case, rancher: Json) -> Iterator[Sighting]:
    for machine in rancher["machines"]:
        plan, name = machine["plan"], _name(case, machine)
        if _has_failed(plan):
            ending = "and is not tried again" if plan["gives_up"] else "and is tried again"
            evidence = f"The plan of machine {machine['name']} has failed, {ending}."
            yield Sighting("rancher_plan_failed", name, "rancher", evidence, max(plan["failures"], 1))
        elif plan and plan["unhealthy_probes"]:
            evidence = f"Unhealthy probes on machine {machine['name']}: {', '.join(plan['unhealthy_probes'])}."
            yield Sighting("rancher_probes_failing", name, "rancher", evidence)


def _pause(rancher: Json, is_stuck: bool) -> Iterator[Sighting]:
    """Rancher pauses the cluster itself while it restores."""
    evidence = f"{rancher['namespace']}/{rancher['name']} is paused"
    if rancher["paused"] and not is_under_way(rancher["restore"]):
        words = ["kubectl", "-n", rancher["namespace"], "patch", "clusters.cluster.x-k8s.io", rancher["name"]]
        command = shlex.join([*words, "--type=merge", "-p", '{"spec": {"paused": false} }'])
        yield Sighting(
            "rancher_paused", None, "rancher", f"{evidence}, and no restore is under way.", values={"command": command}
        )
    elif rancher["paused"] and is_stuck:
        evidence += f" by a restore that is stuck in phase {rancher['restore']['phase']}."
        yield Sighting("rancher_paused", None, "rancher", evidence, is_consequence=True)


def _conditions(case: Case, rancher: Json) -> Iterator[Sighting]:
    machines = {f"Machine {machine['name']}": _name(case, machine) for machine in rancher["machines"]}
    waiting: list[tuple[str | None, str]] = [(None, rancher["message"])]
    waiting += [
        (machines.get(each["kind"]), each["message"]) for each in rancher["conditions"] if each["status"] != "True"
    ]
    for host, message in dict.fromkeys(waiting):
        yield from matching.sightings(host, [matching.from_text("rancher", message or "")])


def sightings(case: Case, was_reset_by_hand: bool) -> Iterator[Sighting]:
    if not (rancher := case.rancher):
        return
    plans = list(_plans(case, rancher))
    is_stuck = was_reset_by_hand or any(seen.id == "rancher_plan_failed" for seen in plans)
    found = [*plans, *_pause(rancher, is_stuck)]
    said = {seen.id for seen in found} | ({"rancher_waiting"} if is_stuck else set())
    found += [seen for seen in _conditions(case, rancher) if seen.id not in said]
    cluster = next((each.name for each in case.clusters if case.is_ranchers(each)), rancher["name"])
    for seen in found:
        seen.values["cluster"] = cluster
        yield seen
