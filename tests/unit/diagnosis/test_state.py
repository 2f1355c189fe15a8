"""Causes that no log line names."""

import json
import time

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis import inquiry, matching, orders
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.case import Case
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.redaction import Redactor

from .samples import SAMPLES

NOW = 1_767_355_200
RESET = NOW - 1000
AGENT = "rancher-system-agent"
RUNS = {"active": True, "ready": True, "enabled": True, "fenced": False}
STOPPED = {**RUNS, "active": False, "ready": False}
OPTIONS = {"powered_off": [], "log_hours": 24, "log_lines": 10, "support_bundle": None}
REQUESTED = {"name": "daily", "generation": 1}


def url(number):
    return f"https://192.0.2.{number}:2380"


def server(number, members=(1,), nodes=None, quorum=True, runs=True, cluster_id="c", managed=False, operations=()):
    view = {
        "cluster_id": cluster_id,
        "member_id": str(number),
        "revision": number,
        "members": [{"id": str(each), "name": f"s{each}-0a1b2c3d", "peer_urls": [url(each)]} for each in members],
    }
    listed = [{"name": f"s{each}", "addresses": [f"192.0.2.{each}"], "roles": ["etcd"]} for each in nodes or members]
    status = {**view, "quorum": quorum, "nodes": listed, "alarms": []} if runs else None
    supervisor = {"product": "rke2", "unit": "rke2-server", "data_dir": "/srv/rke2", "rancher_config": managed}
    layout = {
        "distribution": "rke2",
        "state_dir": "/var/lib/lifeboat",
        "supervisor": {**supervisor, "machine_uid": f"uid{number}" if managed else None},
        "etcd": {"name": f"s{number}", "peer_urls": [url(number)]},
        "kubelet": {"node": f"s{number}", "cas": ["ca"], "fenced": False},
        "services": [{"component": "etcd"}],
    }
    state = {
        "etcd": {"status": status, "stored": view, "error": None},
        "services": [{"component": "etcd", "running": runs, "fenced": False}],
        "pki": {"certificates": {}},
    }
    storage = {"journal": {"operations": list(operations), "epoch": 1, "cluster": "ca"}}
    facts = {"rancher_agent": managed}
    return {"findings": [], "private": {"layout": layout, "state": state, "storage": storage, "facts": facts}}


def operation(runbook, state="open"):
    plan = {"id": "p-1", "runbook": runbook, "cas": ["ca"], "outage": True, "parts": {}, "steps": [{"name": "fence"}]}
    steps = {"fence": {"started": RESET - 60, "finished": RESET + 60}}
    return {"plan": plan, "state": state, "verified": state != "open", "steps": steps}


def log(source, *timed):
    lines = (time.strftime("%Y-%m-%dT%H:%M:%SZ ", time.gmtime(when)) + line for when, line in timed)
    return matching.from_text(source, "\n".join(lines))


def gathered(*logs, agent=None, **more):
    return {"now": NOW, "logs": list(logs), "units": {"rke2-server": RUNS, **({AGENT: agent} if agent else {})}, **more}


def machine(number, **plan):
    well = {"in_sync": True, "failures": 0, "has_failed": False, "gives_up": False, "unhealthy_probes": []}
    facts = {"name": f"m{number}", "uid": f"uid{number}", "node": f"s{number}", "addresses": [f"192.0.2.{number}"]}
    return {**facts, "roles": ["etcd"], "is_deleting": False, "plan": {**well, **plan}}


def rancher(*machines, phase=None, paused=False, message=""):
    restore = {"request": phase and REQUESTED, "echo": phase and REQUESTED, "phase": phase}
    named = {"namespace": "fleet-default", "name": "prod", "conditions": [], "machines": list(machines)}
    return {**named, "paused": paused, "message": message, "restore": restore}


def case(nodes, found=None, view=None, has_walked=False, **options):
    typed = {"playbooks": [], "words": ["-i", "hosts"], "variables": {}}
    request = {"hosts": {name: name for name in nodes}, "options": {**OPTIONS, **options}, "command": typed}
    return Case(request, nodes, found or {}, view, has_walked)


def causes(*arguments, **options):
    return inquiry.diagnose(case(*arguments, **options), [], [], Redactor())["causes"]


def names(*arguments, **options):
    return [(each["id"], each["host"]) for each in causes(*arguments, **options)]


def test_a_healthy_cluster_has_no_cause_whatever_its_logs_once_said():
    old = log("etcd pod", (NOW - 900, SAMPLES["quorum_lost"][0]), (NOW - 900, SAMPLES["cluster_id_mismatch"][0]))
    nodes = {f"s{number}": server(number, (1, 2, 3), managed=True) for number in (1, 2, 3)}
    view = rancher(*map(machine, (1, 2, 3)), phase="Finished")
    assert names(nodes, {"s1": gathered(old, agent=RUNS)}, view) == []


@pytest.mark.parametrize(
    ("first", "third", "view"),
    [
        (server(1), server(3, (1, 2, 3), quorum=False), None),
        (server(1, runs=False), server(3, (1, 2, 3), quorum=False), None),
        (server(1, (1, 3), nodes=(1,)), server(3, (1, 3), nodes=(1,)), None),
        (server(1, (1, 3), managed=True), server(3, (1, 3), managed=True), rancher(machine(1))),
    ],
    ids=["no member", "with etcd down", "no Node", "no Machine"],
)
def test_a_removed_host_that_runs_etcd_is_named_with_its_address(first, third, view):
    cause = causes({"s1": first, "s3": third}, {}, view)[0]
    assert (cause["id"], cause["host"], cause["address"]) == ("removed_node_running", "s3", "192.0.2.3:2380")


def test_only_addresses_that_the_cluster_names_and_does_not_account_for_are_probed():
    found = case({"s1": server(1, (1, 2, 3), nodes=(1, 2, 4))})
    probes = orders.order(found, found.hosts[0], 5)["probes"]
    assert probes["addresses"] == ["192.0.2.3:2380", "192.0.2.4:2380"]
    assert {"192.0.2.1:2380", "192.0.2.2:2380"} <= set(probes["except"])


@pytest.mark.parametrize(("state", "expected"), [("running", "removed_node_running"), ("foreign", "peer_rejected")])
def test_a_caller_is_a_removed_node_if_the_probe_proves_it(state, expected):
    found = gathered(log("etcd pod", (NOW, SAMPLES["peer_rejected"][0])), probes={"192.0.2.9:2380": state})
    (cause,) = causes({"s1": server(1)}, {"s1": found})
    assert cause["id"] == expected and cause["address"].startswith("192.0.2.9")


def test_two_quorums_are_a_split():
    assert names({"s1": server(1), "s2": server(2, (2,), cluster_id="d")})[0] == ("cluster_split", None)


def test_lost_quorum_and_the_hosts_behind_it():
    broken = {"findings": [{"message": "Bad YAML.", "fix": "Repair it."}], "private": {}}
    nodes = {"s1": server(1, (1, 2, 3), runs=False), "s2": {"unreachable": True, "msg": "timed out"}, "s3": broken}
    found = [("host_unreadable", "s3"), ("quorum_lost", None), ("host_unreachable", "s2"), ("service_down", "s1")]
    assert names(nodes) == found
    assert ("host_unreachable", "s2") not in names(nodes, powered_off=["S2"])


def test_state_from_before_a_walk_is_not_taken_for_todays():
    nodes = {"s1": server(1, runs=False)}
    present = {"state": server(1)["private"]["state"], "journal": nodes["s1"]["private"]["storage"]["journal"]}
    assert names(nodes, has_walked=True) == []
    assert names(nodes, {"s1": gathered(present=present)}, has_walked=True) == []


def test_an_unfinished_walk_comes_with_the_command_that_resumes_it():
    (cause,) = causes({"s1": server(1, operations=[operation("restore")])})
    assert cause["command"] == "ansible-playbook lifeboat.kube.restore -i hosts -e lifeboat_confirm=p-1"


def test_a_healthy_start_in_another_log_ends_a_cause_unless_rancher_still_holds_the_plan_for_failed():
    logs = log(AGENT, (NOW - 90, SAMPLES["s3_bucket_empty"][0])), log("rke2-server", (NOW, "rke2 is up and running"))
    nodes, found = {"s1": server(1, managed=True)}, {"s1": gathered(*logs, agent=RUNS)}
    assert names(nodes, found) == []
    view = rancher(
        machine(1, in_sync=False, failures=12), phase="Restore", paused=True, message="waiting for etcd restore"
    )
    listed = causes(nodes, found, view)
    assert [each["id"] for each in listed] == ["s3_bucket_empty", "rancher_plan_failed", "rancher_paused"]
    assert listed[1]["count"] == 12 and "patch" not in listed[2]["command"]


def test_a_pause_is_a_cause_only_when_it_is_left_behind():
    nodes = {"s1": server(1, managed=True)}
    assert names(nodes, {}, rancher(machine(1), phase="Restore", paused=True)) == []
    (cause,) = causes(nodes, {}, rancher(machine(1), paused=True, message=SAMPLES["rancher_paused"][0]))
    assert cause["id"] == "rancher_paused" and json.loads(cause["command"].split("'")[1]) == {"spec": {"paused": False}}


def test_unhealthy_probes_name_their_machine():
    view = rancher(
        machine(1, unhealthy_probes=["etcd"]), phase="PostRestorePodCleanup", message="waiting for etcd restore probes"
    )
    assert names({"s1": server(1, managed=True)}, {}, view) == [("rancher_probes_failing", "s1")]


def test_a_dead_agent_is_a_cause_unless_rancher_was_given_up():
    nodes, disabled = {"s1": server(1, managed=True)}, {"s1": gathered(agent={**STOPPED, "enabled": False})}
    assert names(nodes, {"s1": gathered(agent=STOPPED)}) == [("rancher_agent_down", "s1")]
    assert names(nodes, disabled) == []
    assert names(nodes, disabled, rancher(machine(1))) == [("rancher_agent_down", "s1")]


EARLIER = (RESET - 5000, "Rancher System Agent version v0 is starting")
TRIED = (RESET - 20, "[Applyinator] Running command: rke2 [server --cluster-reset]")
SUCCEEDED = (RESET + 20, "[stderr]: Managed etcd cluster membership has been reset")


@pytest.mark.parametrize(
    ("lines", "host", "phase", "is_manual"),
    [
        ([EARLIER], {}, "unknown", True),
        ([EARLIER, TRIED, (RESET + 90, "rke2 is up and running")], {}, "Restore", True),
        ([EARLIER, TRIED], {}, "Restore", False),
        ([], {}, None, True),
        ([EARLIER], {}, "Finished", True),
        ([EARLIER, TRIED, SUCCEEDED], {}, "unknown", False),
        ([EARLIER, TRIED], {"runs": False}, "Restore", False),
        ([(NOW, "the journal begins here")], {}, "Finished", False),
        ([EARLIER], {"operations": [operation("rancher_cluster_restore", "finished")]}, "Finished", False),
        ([EARLIER], {"managed": False}, "unknown", False),
    ],
)
def test_a_reset_that_rancher_never_saw(lines, host, phase, is_manual):
    found = {"s1": gathered(log(AGENT, *lines), agent=RUNS, reset=RESET)}
    view = None if phase == "unknown" else rancher(machine(1), phase=phase)
    assert (
        ("rancher_manual_reset", "s1") in names({"s1": server(1, **{"managed": True, **host})}, found, view)
    ) == is_manual
