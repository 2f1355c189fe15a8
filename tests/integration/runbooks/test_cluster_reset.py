"""A cluster reset of plain etcd: quorum is lost, and no snapshot is wanted."""

import shutil
from pathlib import Path

from tests.support.loopback import NOW, broken, keys, member_names, put, status


def test_the_most_advanced_survivor_wins_with_the_writes_that_only_its_log_has(start):
    cluster, operator = start(members=5)
    hosts = cluster.hosts
    put(cluster, early=1)
    hosts["etcd1"].systemctl("stop", "etcd")
    cluster.etcdctl("put", "/app/late", "1", host="etcd2")
    cluster.etcdctl("get", "/app/late", host="etcd2")
    # As after a power cut: the log has a write that the database has not.
    database = hosts["etcd2"].data_dir / "member/snap/db"
    hosts["etcd2"].systemctl("stop", "etcd")
    shutil.copy(database, cluster.root / "lagging.db")
    hosts["etcd2"].systemctl("start", "etcd")
    cluster.etcdctl("put", "/app/last", "1", host="etcd2")
    revision = status(cluster, "etcd2")["revision"]
    hosts["etcd2"].systemctl("stop", "etcd")
    shutil.copy(cluster.root / "lagging.db", database)
    for name in ("etcd3", "etcd4", "etcd5"):
        hosts[name].power_off()
    off = "etcd3,etcd4,etcd5"

    operator.run("cluster_reset").expect("blocked", {"member_unaccounted"})
    plan = operator.run("cluster_reset", powered_off=off).expect("planned")
    assert "chosen behind the fence" in plan.output
    assert list(cluster.root.glob("*/var/lib/lifeboat")) == []

    operator.kill_at(plan.printed_command, "Step 5, set the old data aside")
    done = operator.type(plan.printed_command).expect("reset")
    assert done.report["seed"] == "etcd2"
    assert keys(cluster, "etcd1") == {"/app/early": "1", "/app/late": "1", "/app/last": "1"}
    assert member_names(cluster, "etcd1") == ["etcd1", "etcd2"]
    assert status(cluster, "etcd1")["revision"] > revision
    # Copied, not renamed.
    kept = Path(done.report["set_aside"]["etcd2"], "member/snap/db")
    assert kept.read_bytes() == (cluster.root / "lagging.db").read_bytes()
    operator.type(plan.printed_command).expect("unchanged")


def test_an_undo_without_a_quorum_points_to_a_reset_from_the_data_that_was_set_aside(start):
    cluster, operator = start(members=2, etcd_version="3.4")
    broken(cluster)
    restored = operator.apply("restore").expect("restored")
    cluster.hosts["etcd2"].power_off()
    refused = operator.run("undo", powered_off="etcd2").expect("blocked", {"undo_no_quorum"})
    assert f"lifeboat_reset_from={restored.plan_id}" in refused.findings("blocker")[0]["fix"]
    operator.run("cluster_reset", powered_off="etcd2", reset_from="typo").expect("blocked", {"variable_invalid"})

    operator.apply("cluster_reset", powered_off="etcd2", reset_from=restored.plan_id).expect("reset")
    assert keys(cluster, "etcd1") == NOW
    assert cluster.etcdctl("get", "--prefix", "/lifeboat/", host="etcd1") == ""


def test_with_no_sound_data_nothing_is_stopped(start):
    cluster, operator = start(members=1)
    assert "quorum_intact" in operator.run("cluster_reset").expect("planned").codes("warning")
    (host,) = cluster.members
    host.systemctl("stop", "etcd")
    (host.data_dir / "member/snap/db").write_bytes(b"\xff" * 65536)
    operator.run("cluster_reset").expect("blocked", {"reset_unavailable"})
