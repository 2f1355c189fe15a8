"""Only for the lab. Each step by hand leaves the cluster worse off, and the runbook starts from the end of that."""

import pytest


@pytest.fixture(scope="module")
def folder(cluster):
    return f"{cluster.server_dir}/db/snapshots"


@pytest.fixture(scope="module")
def snapshot(cluster, folder):
    cluster.write("before")
    path = f"{folder}/{cluster.save_by_hand('s1', '--etcd-snapshot-compress')}"
    cluster.write("after")
    cluster.on(cluster.servers, "echo v1.34.6+rke2r1 >/etc/lab-supervisor/version")
    return path


def test_half_a_snapshot_is_refused_by_us_and_destroys_the_data_by_hand(cluster, operator, folder, snapshot):
    whole, half = f"{folder}/{cluster.save_by_hand('s1')}", "/root/etcd-snapshot-s1-1700000000.part"
    cluster.run("s1", f"head -c $(($(stat -c %s {whole}) / 2)) {whole} >{half}; rm {whole}")
    running = cluster.etcd_pids("s1")
    operator.run("restore", snapshot=half).expect("blocked", {"snapshot_corrupt"})
    assert cluster.etcd_pids("s1") == running

    cluster.systemctl("stop", "s1")
    assert cluster.etcd_pids("s1") == running, "etcd outlives its service"
    assert "no such file" in cluster.reset_by_hand("s1", snapshot), "this release cannot restore a zip"
    assert "Pre-restore etcd database moved" in cluster.reset_by_hand("s1", half)
    assert cluster.run("s1", f"ls {cluster.server_dir}/db/etcd/member/wal", check=False) == ""


def test_the_first_server_then_founds_an_empty_cluster(cluster):
    cluster.kill_all(*cluster.servers)
    cluster.run("s1", f"rm -rf {cluster.server_dir}/db/etcd {cluster.server_dir}/db/reset-flag")
    cluster.systemctl("start", "s1")
    assert "scenario" not in cluster.kubectl("get", "configmaps", host="s1")


def test_the_runbook_recovers_from_that_zip_under_a_hardened_umask(cluster, operator, snapshot):
    cluster.on(cluster.servers, "echo 'Defaults umask=0027' >/etc/sudoers.d/umask")
    cluster.configure(["s1"], log="/var/log/rke2.log")
    operator.run("restore").expect("blocked", {"member_unexpected", "snapshot_foreign"})
    operator.apply("restore", new="s2,s3", accept="snapshot_foreign").expect("restored")
    assert [cluster.read(host) for host in cluster.servers] == ["before"] * 3
    assert cluster.members("s1") == cluster.servers
