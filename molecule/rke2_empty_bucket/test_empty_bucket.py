"""The snapshot is a zip behind a link on the second server, so the first, which has no `server`, must join."""

import pytest

FOLDER = "/var/tmp/scenario-snapshots"


@pytest.fixture(scope="module")
def snapshot(cluster):
    second = cluster.servers[1]
    cluster.on(cluster.servers, f"mkdir -p {FOLDER}.real && ln -sfn {FOLDER}.real {FOLDER}")
    cluster.write("before")
    name = cluster.save_by_hand(second, f"--etcd-s3=false --etcd-snapshot-compress --etcd-snapshot-dir={FOLDER}")
    cluster.write("after")
    # A name that never resolves, should anything try it.
    cluster.configure(cluster.servers, etcd_s3=True, etcd_s3_endpoint="s3.invalid", etcd_snapshot_dir=FOLDER)
    yield name
    cluster.configure(cluster.servers)
    cluster.on(cluster.servers, f"rm -rf {FOLDER} {FOLDER}.real")


def test_a_drill_opens_the_zip_with_the_keys_inside_it(cluster, operator, snapshot):
    running = [cluster.etcd_pids(host) for host in cluster.servers]
    (record,) = operator.run("drill", snapshot=snapshot).expect("drilled").report["drills"]
    assert (record["host"], record["own_network"]) == (cluster.servers[1], True)
    assert record["api"]["secrets_decrypted"] == record["counts"]["secrets"] > 0
    assert [cluster.etcd_pids(host) for host in cluster.servers] == running
    assert cluster.read() == "after"


def test_by_hand_the_server_is_stopped_and_then_the_restore_dies(cluster, snapshot):
    first = cluster.servers[0]
    cluster.systemctl("stop", first)
    output = cluster.reset_by_hand(first, f"{FOLDER}/{snapshot}")
    assert "s3 bucket name was not set" in output or "Bucket name cannot be empty" in output
    assert cluster.etcd_pids(first) == []
    cluster.systemctl("start", first)


def test_the_runbook_names_the_setting_first_and_restores_without_s3(cluster, operator, snapshot):
    kept = [cluster.save_by_hand(host, "--etcd-s3=false --etcd-snapshot-dir=") for host in cluster.servers]
    custom_ca = f"{cluster.server_dir}/tls/root-ca.scenario.pem"
    cluster.on(cluster.servers, f"echo mine >{custom_ca}")
    running = [cluster.etcd_pids(host) for host in cluster.servers]
    plan = operator.run("restore", snapshot=snapshot).expect("planned")
    assert "etcd-s3-bucket is empty" in plan.output
    assert {"s3_bucket_empty", "snapshot_dir_symlink"} <= plan.codes("warning")
    assert [cluster.etcd_pids(host) for host in cluster.servers] == running

    restored = operator.type(plan.printed_command).expect("restored")
    assert restored.report["seed"] == cluster.servers[1]
    assert [cluster.read(host) for host in cluster.servers] == ["before"] * len(cluster.servers)
    assert cluster.members(cluster.servers[0]) == sorted(map(cluster.node_name, cluster.servers))
    assert cluster.temporary_files(cluster.servers) == []
    for host, name in zip(cluster.servers, kept):
        cluster.run(host, f"rm {cluster.server_dir}/db/snapshots/{name} {custom_ca}")
