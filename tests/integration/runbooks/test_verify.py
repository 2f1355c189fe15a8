"""Promise 5: the verification fails when the cluster is wrong, however healthy it looks."""

from tests.support import loopback
from tests.support.loopback import broken, restore_by_hand


def test_an_api_server_left_running_over_a_manual_restore_is_caught(start):
    cluster, operator = start(members=1, apiserver=True)
    snapshot = loopback.snapshot(cluster)
    for number in range(30):
        cluster.etcdctl("put", "/app/filler", number)
    cluster.kubectl("create", "configmap", "ghost")
    host = cluster.hosts["etcd1"]
    host.systemctl("stop", "etcd")
    restore_by_hand(cluster, host, snapshot)
    host.systemctl("start", "etcd")
    cluster.wait_healthy()
    assert "default/ghost" in operator.run("verify", timeout=1).expect("failed", {"verify_cache"}).output
    cluster.hosts["api1"].systemctl("kill", "--signal=KILL", "kube-apiserver")
    cluster.hosts["api1"].systemctl("stop", "kube-apiserver")
    operator.run("verify", timeout=1).expect("failed", {"verify_cache", "verify_service"})


def test_members_that_hold_different_data_are_caught(start):
    cluster, operator = start()
    loopback.put(cluster, value="same")
    good = loopback.snapshot(cluster)
    other, _ = start(members=1)
    loopback.put(other, value="diff")
    for host in cluster.members:
        host.systemctl("stop", "etcd")
        restore_by_hand(cluster, host, loopback.snapshot(other) if host.name == "etcd3" else good)
    for host in cluster.members:
        host.systemctl("start", "--no-block", "etcd")
    cluster.wait_healthy()
    operator.run("verify", timeout=1).expect("failed", {"verify_hash"})


def test_a_tool_that_exits_0_with_the_wrong_data_is_caught(start):
    cluster, operator = start(members=1)
    broken(cluster)
    plan = operator.run("restore", snapshot="saved.db").expect("planned")
    cluster.etcdctl("put", f"/lifeboat/canary/{plan.plan_id}", "x")
    wrong = loopback.snapshot(cluster, "wrong.db")
    tool = cluster.hosts["etcd1"].root / "bin/etcdutl"
    real = tool.resolve()
    tool.unlink()
    tool.write_text(
        f'#!/bin/sh\n[ "$1" = version ] && exec {real} version\nshift 3; exec {real} snapshot restore {wrong} "$@"\n'
    )
    tool.chmod(0o755)
    operator.type(plan.printed_command).expect("failed", {"verify_content", "verify_canary"})
    operator.run("verify").expect("failed", {"verify_content", "verify_canary", "operation_open"})
