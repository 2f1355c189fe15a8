"""What Rancher does to whoever requests a restore without checking the snapshot. It leaves the cluster down."""

from tests.lab.commands import wait_for


def test_by_hand_a_damaged_snapshot_wipes_the_data_and_never_fails(cluster, rancher):
    host = cluster.servers[1]
    snapshot = rancher.take_snapshot(host)
    cluster.run(host, f"truncate --size=-4096 {snapshot['snapshotFile']['location'].removeprefix('file://')}")

    rancher.request_restore(snapshot["metadata"]["name"])
    wait_for("the error in Rancher's log", lambda: "operation etcd restore failed" in rancher.errors, 120)

    assert (rancher.phase, rancher.message, rancher.paused) == ("Restore", "waiting for etcd restore", True)
    assert "Failed" not in dict(rancher.history)
    assert cluster.run(host, f"find {cluster.server_dir}/db -name '*.wal'") == ""
    assert [cluster.etcd_pids(server) for server in cluster.servers] == [[]] * len(cluster.servers)
    assert "sha256" in cluster.run(host, "journalctl --unit=rancher-system-agent --grep=level=fatal")
