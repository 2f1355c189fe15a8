"""Promise 4: whatever dies, the same command finishes the job, or undo reverses it."""

import pytest

from tests.lab.commands import wait_for
from tests.support import loopback
from tests.support.loopback import NOW, THEN, broken, journal, keys, member_names, status
from tests.support.runbooks import Operator

STAGED, FENCED, ASIDE, RESTORED, STARTED = (
    "Step 3, take",
    "Step 5, set",
    "Step 6, restore",
    "Step 7, start etcd",
    "Step 7, wait",
)


def interrupted(cluster, operator, point, runbook="restore"):
    command = operator.run(runbook).expect("planned").printed_command
    operator.kill_at(command, point)
    return command


def test_killed_at_every_step_and_rebooted_the_same_command_finishes(start):
    cluster, operator = start(members=2)
    broken(cluster)
    command = interrupted(cluster, operator, "Step 2, lock the other")
    for point in (STAGED, FENCED, ASIDE, RESTORED):
        operator.kill_at(command, point)
        if point == ASIDE:
            # With its data gone, a member that started would found an empty cluster.
            for host in cluster.members:
                host.power_off()
                host.power_on()
                host.systemctl("start", "etcd", check=False)
                assert host.systemctl("is-active", "etcd", check=False).strip() != "active"
    operator.kill_at(command, STARTED)
    wait_for("a write", lambda: cluster.etcdctl("put", "/app/late", "1"), 30)

    assert operator.run("restore").expect("planned").printed_command == command
    operator.type(command).expect("restored")
    assert keys(cluster) == {**THEN, "/app/late": "1"}
    assert [len(journal(host)["operations"]) for host in cluster.members] == [1, 1]


@pytest.mark.parametrize("point", [FENCED, RESTORED])
def test_undo_reverses_an_interrupted_restore(start, point):
    cluster, operator = start(members=2)
    broken(cluster)
    restore = interrupted(cluster, operator, point)
    operator.run("purge").expect("blocked", {"operation_open"})
    operator.type(interrupted(cluster, operator, RESTORED, "undo")).expect("undone")
    assert [keys(cluster, host.name) for host in cluster.members] == [NOW] * 2
    assert keys(cluster, prefix="/lifeboat/") == {}
    operator.type(restore).expect("blocked", {"confirm_stale"})


def test_undo_before_the_fence_stops_nothing(start):
    cluster, operator = start(members=1)
    broken(cluster)
    process = cluster.hosts["etcd1"].systemctl("show", "etcd", "-p", "MainPID")
    interrupted(cluster, operator, "Step 2, stage")
    operator.apply("undo").expect("undone")
    assert (keys(cluster), cluster.hosts["etcd1"].systemctl("show", "etcd", "-p", "MainPID")) == (NOW, process)
    operator.run("undo").expect("blocked", {"undo_unavailable"})


def test_a_new_plan_goes_on_without_a_host_that_died_and_undo_reaches_the_first_data(start):
    cluster, operator = start()
    broken(cluster)
    before = status(cluster)["cluster_id"]
    command = interrupted(cluster, operator, RESTORED)
    cluster.hosts["etcd3"].power_off()

    operator.type(command).expect("blocked", {"member_unaccounted"})
    operator.apply("restore", powered_off="etcd3").expect("restored")
    assert (keys(cluster), member_names(cluster)) == (THEN, ["etcd1", "etcd2"])

    cluster.hosts["etcd2"].power_off()
    refused = operator.run("undo", powered_off="etcd2").expect("blocked", {"undo_no_quorum"})
    assert "safety.db" in refused.findings("blocker")[0]["fix"]
    cluster.hosts["etcd3"].power_on()
    undone = operator.apply("undo", powered_off="etcd2").expect("undone")
    assert [keys(cluster, name) for name in ("etcd1", "etcd3")] == [NOW] * 2
    # It is a member of the old cluster, so nobody must be told to disable it.
    assert ("member_down" in undone.codes("warning"), "disable" in undone.output) == (True, False)
    assert status(cluster)["cluster_id"] == before


def test_of_two_operators_only_the_later_one_goes_on(start):
    cluster, first = start(members=1)
    broken(cluster)
    loopback.snapshot(cluster, "other.db")
    second = Operator(cluster.inventory, cluster.root / "second")
    overtaken = first.start_until(first.run("restore", snapshot="other.db").printed_command, "Step 2, fetch")
    with first.paused(overtaken):
        second.apply("restore", snapshot="saved.db").expect("restored")
    first.finish(overtaken).expect("failed", {"locked"})
    assert keys(cluster) == THEN


def test_a_failed_step_names_the_host_and_the_way_on_and_stops_nothing(start):
    cluster, operator = start(members=2)
    broken(cluster)
    tool = cluster.hosts["etcd2"].root / "bin/etcdutl"
    real = tool.resolve()
    tool.unlink()
    tool.write_text(f'#!/bin/sh\n[ "$1" = version ] && exec {real} version\necho "Error: disk on fire" >&2; exit 1\n')
    tool.chmod(0o755)

    failed = operator.apply("restore").expect("failed", {"step_failed"})
    assert [(each["host"], "disk on fire" in each["message"]) for each in failed.findings("blocker")] == [
        ("etcd2", True)
    ]
    assert keys(cluster) == NOW
    tool.unlink()
    tool.symlink_to(real)
    operator.type(failed.printed_command).expect("restored")
    assert keys(cluster) == THEN


def test_a_safety_snapshot_that_fails_stops_the_walk_unless_that_is_accepted(start):
    cluster, operator = start(members=1)
    broken(cluster)
    plan = operator.run("restore")
    (cluster.members[0].root / f"var/lib/lifeboat/operations/{plan.plan_id}/safety.db.manifest.json").mkdir(
        parents=True
    )
    operator.type(plan.printed_command).expect("failed", {"safety_snapshot_failed"})
    assert keys(cluster) == NOW
    operator.type([*plan.printed_command, "-e", "lifeboat_accept=safety_snapshot_failed"]).expect("restored")
