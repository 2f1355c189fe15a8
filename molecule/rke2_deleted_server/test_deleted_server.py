import pytest

from tests.lab.commands import wait_for

DEAF = "for way in INPUT OUTPUT; do iptables {} $way -p tcp --dport 2380 -j REJECT --reject-with tcp-reset; done"


@pytest.fixture(scope="module")
def snapshot(cluster):
    cluster.write("before")
    name = cluster.save_by_hand(cluster.servers[0], "--etcd-s3=false")
    cluster.write("after")
    return f"{cluster.server_dir}/db/snapshots/{name}"


def test_by_hand_etcd_runs_on_in_a_deleted_server(cluster, snapshot):
    first, second, third = cluster.servers[:3]
    # The third is faulty: it does not hear that it was removed.
    cluster.systemctl("stop", third)
    cluster.run(third, DEAF.format("-I"))
    for host in (third, second):
        cluster.kubectl("delete", "node", cluster.node_name(host), "--wait=false")
        wait_for("its member to go", lambda host=host: cluster.node_name(host) not in cluster.members(first), 300)
    cluster.kill_all(first, second)
    cluster.run(third, "RKE2_DATA_DIR=/nowhere rke2-killall.sh >/dev/null 2>&1", check=False)
    assert "has been reset" in cluster.reset_by_hand(first, snapshot)
    cluster.run(third, DEAF.format("-D"))
    cluster.systemctl("start", first)
    complaints = "grep -hE 'cluster ID mismatch|bad certificate' /var/log/pods/*etcd*/etcd/*.log | tail -1"
    wait_for("it to knock at the restored server", lambda: cluster.run(first, complaints), 120)
    assert cluster.etcd_pids(third)


def test_the_runbook_finds_it_stops_it_and_keeps_it_so(cluster, lab, operator, snapshot):
    first, *deleted = cluster.servers
    cluster.write("after")
    refused = operator.run("restore", snapshot=snapshot).expect("blocked", {"member_running", "member_unexpected"})
    assert [each["host"] for each in refused.findings("blocker") if each["code"] == "member_running"] == [deleted[1]]

    leaving = [*deleted, *cluster.agents[:1]]
    plan = operator.run("restore", snapshot=snapshot, removed=",".join(leaving)).expect("planned")
    names = sorted(map(cluster.node_name, leaving))
    assert f"delete {', '.join(names)}" in plan.output
    assert set(names) <= set(cluster.nodes())
    operator.type(plan.printed_command).expect("restored")
    assert (cluster.read(), cluster.members(first)) == ("before", [cluster.node_name(first)])
    assert not set(names) & set(cluster.nodes())

    if lab:
        lab.power_off(deleted[1])
        lab.power_on(deleted[1])
    for host in leaving:
        assert cluster.run(host, f"systemctl start {cluster.unit(host)} || echo refused").strip() == "refused"
        assert cluster.run(host, "pgrep -f '^[^ ]*(etcd|kube-apiserver|containerd-shim)'", check=False) == ""


def test_a_cluster_reset_takes_them_back(cluster, lab, operator):
    if lab:  # Installed, but blank.
        cluster.run("s2", f"rm -r {cluster.data_dir} /var/lib/lifeboat /etc/systemd/system/rke2-server.service.d")
        cluster.run("s2", "systemctl daemon-reload")
    reset = operator.apply("cluster_reset", new=",".join([*cluster.servers[1:], *cluster.agents[:1]])).expect("reset")
    assert reset.report["seed"] == cluster.servers[0]
    assert cluster.members(cluster.servers[0]) == sorted(map(cluster.node_name, cluster.servers))
    assert cluster.read(cluster.servers[2]) == "before"
