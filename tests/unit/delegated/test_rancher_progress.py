import base64
import gzip
import hashlib
import itertools
import json
from types import SimpleNamespace

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils._provisioning import plans, progress, records, requests

OURS, EARLIER = {"name": "a", "generation": 2}, {"name": "a", "generation": 1}
PLAN = '{"files": "a token"}'
CHECKSUM = hashlib.sha256(PLAN.encode()).hexdigest()


def summary(**entries):
    data = {name.replace("_", "-"): value for name, value in {"plan": PLAN, **entries}.items()}
    return plans.summary({"data": {name: base64.b64encode(value.encode()).decode() for name, value in data.items()}})


FINE, PENDING = summary(appliedPlan=PLAN), summary()
FAILED = summary(failed_checksum=CHECKSUM, failure_count="1", max_failures="1")
UNHEALTHY = summary(appliedPlan=PLAN, probe_statuses='{"kubelet": {"failureCount": 3}}')


@pytest.mark.parametrize(
    ("entries", "has_failed", "gives_up"),
    [
        ({"failed_checksum": "of an earlier plan", "failure_count": "9", "max_failures": "1"}, False, False),
        ({"failed_checksum": CHECKSUM, "failure_count": "1", "max_failures": "-1"}, True, False),
        (
            {"failed_checksum": CHECKSUM, "failure_count": "4", "failure_threshold": "5", "max_failures": "5"},
            False,
            False,
        ),
        (
            {"failed_checksum": CHECKSUM, "failure_count": "5", "failure_threshold": "5", "max_failures": "5"},
            True,
            True,
        ),
        ({"failed_checksum": CHECKSUM, "failure_count": "7", "failure_threshold": "-1"}, False, False),
        ({"plan_state": "failed"}, True, True),
        ({"failed_checksum": CHECKSUM, "failure_count": "many", "probe_statuses": "["}, False, False),
    ],
)
def test_a_plan_has_failed_only_by_its_own_count(entries, has_failed, gives_up):
    found = summary(**entries)
    assert (found["has_failed"], found["gives_up"], "a token" in str(found)) == (has_failed, gives_up, False)


def cluster(phase, linux=FINE, windows=FINE, echo=OURS, request=OURS, message="waiting for etcd restore"):
    machines = [
        {
            "name": name,
            "node": name,
            "plan": plan,
            "roles": ["worker"],
            "is_windows": name == "win",
            "is_deleting": False,
        }
        for name, plan in (("linux", linux), ("win", windows))
    ]
    return {"restore": {"request": request, "echo": echo, "phase": phase}, "machines": machines, "message": message}


@pytest.fixture
def follow(monkeypatch):
    """Each state shows for one second, and the last for ever. Returns the answer, and how many seconds that took."""
    clock = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(progress.time, "sleep", lambda seconds: clock.__setitem__(0, clock[0] + seconds))

    def run(*states, failed=None, restartable=True):
        feed = itertools.chain(states, itertools.cycle(states[-1:]))
        follower = progress.Follower("restore", {"request": OURS, "failed": failed or {}}, feed.__next__, print)
        held = follower.follow(30, 5, lambda machine: restartable and machine["is_windows"])
        return [machine["name"] for machine in held], clock[0]

    return run


def test_finished_counts_only_with_our_echo(follow):
    assert follow(cluster("Finished", echo=EARLIER), cluster("Shutdown"), cluster("Finished")) == ([], 2)


def test_the_failure_of_an_earlier_restore_is_not_this_ones(follow):
    earlier = [cluster("Restore", FAILED, echo=EARLIER), cluster("Shutdown", FAILED)]
    assert follow(*earlier, cluster("Finished"), failed={"linux": CHECKSUM}) == ([], 2)
    with pytest.raises(LifeboatError, match="linux has failed in phase Restore"):
        follow(*earlier, cluster("Shutdown"), cluster("Restore", FAILED), failed={"linux": CHECKSUM})


@pytest.mark.parametrize(
    ("state", "code"),
    [
        (cluster("Finished", request={**OURS, "generation": 3}), "rancher_request_changed"),
        (cluster(None, request=None, echo=None), "rancher_request_changed"),
        (cluster("Restore", message="operation etcd restore failed"), "rancher_plan_failed"),
        (cluster("RestartCluster", summary(failed_checksum=CHECKSUM, failure_count="3")), "rancher_plan_failed"),
        (cluster("Shutdown", summary(plan_state="failed")), "rancher_stalled"),
        (cluster("Shutdown", PENDING), "rancher_stalled"),
        (cluster("Finished", echo=EARLIER), "rancher_stalled"),
        (cluster("InitialRestartCluster", UNHEALTHY, UNHEALTHY), "rancher_stalled"),
    ],
)
def test_every_wait_ends(follow, state, code):
    with pytest.raises(LifeboatError) as raised:
        follow(state)
    assert raised.value.code == code


def test_a_plan_with_attempts_left_is_waited_for(follow):
    retried = summary(failed_checksum=CHECKSUM, failure_count="4", failure_threshold="5", max_failures="5")
    assert follow(cluster("PostRestorePodCleanup", retried), cluster("Finished")) == ([], 1)


def test_a_shutdown_that_failed_before_is_not_excused_for_ever(follow):
    with pytest.raises(LifeboatError) as raised:
        follow(cluster("Shutdown", summary(plan_state="failed")), failed={"linux": CHECKSUM})
    assert "plan-state to pending" in raised.value.fix


def test_the_shutdown_waits_for_a_worker_that_is_being_deleted_and_not_for_a_member():
    state = cluster("Shutdown", PENDING)
    state["machines"][0]["is_deleting"] = True
    assert [each["name"] for each in progress.must_stop(state)] == ["linux"]
    state["machines"][0]["roles"] = ["etcd"]
    assert progress.must_stop(state) == []


@pytest.mark.parametrize(("version", "found"), [("v2.14.3", "by-label"), ("v2.15.0", "by-owner")])
def test_a_records_machine_is_the_one_that_this_rancher_would_take(version, found):
    owner = {"apiVersion": "cluster.x-k8s.io/v1beta2", "name": "by-owner"}
    metadata = {"name": "a", "labels": {"rke.cattle.io/machine-id": "by-label"}, "ownerReferences": [owner]}
    item = {"metadata": metadata, "snapshotFile": {"name": "a", "createdAt": "2026-01-01T00:00:00Z"}}
    machines = [
        {"name": name, "id": name, "roles": ["etcd"], "is_deleting": False} for name in ("by-label", "by-owner")
    ]
    state = {"namespace": "n", "name": "c", "version": version, "machines": machines}
    api = SimpleNamespace(items=lambda path, labels: [item])
    assert records.choose(api, state, "latest")["machine"]["name"] == found


def test_a_probe_that_flaps_is_no_progress(follow):
    with pytest.raises(LifeboatError, match="No progress"):
        follow(*[cluster("PostRestorePodCleanup", plan) for plan in (FINE, UNHEALTHY)] * 50, cluster("Finished"))


def test_windows_is_restarted_only_when_it_is_all_that_is_left(follow):
    early = [cluster("Restore", FINE, UNHEALTHY)] * 10
    assert follow(*early, cluster("InitialRestartCluster", FINE, UNHEALTHY)) == (["win"], 14)
    with pytest.raises(LifeboatError, match=r"win \(probes: kubelet\)"):
        follow(cluster("InitialRestartCluster", FINE, UNHEALTHY), restartable=False)


def test_the_next_generation_differs_from_both_the_request_and_its_echo():
    assert requests.next_generation({"request": None, "echo": {"generation": 4}}) == 5
    assert requests.next_generation({"request": {"name": "a"}, "echo": None}) == 1


def test_a_records_metadata_gives_the_spec_or_nothing():
    def packed(spec):
        return base64.b64encode(json.dumps({"provisioning-cluster-spec": base64.b64encode(spec).decode()}).encode())

    whole = gzip.compress(b'{"kubernetesVersion": "v1.33.1+rke2r1"}')
    assert records.saved_spec(packed(whole)) == {"kubernetesVersion": "v1.33.1+rke2r1"}
    for damaged in ("", "bnVsbA==", "!", packed(whole[:20]), packed(b"{}"), packed(gzip.compress(b" " * (20 << 20)))):
        assert records.saved_spec(damaged) is None
