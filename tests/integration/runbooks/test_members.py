"""Members that are off, removed, new or hidden."""

import json
import shutil

from tests.lab.commands import wait_for
from tests.support import loopback
from tests.support.loopback import NOW, THEN, broken, fingerprint, keys, member_names


def without(cluster, name):
    inventory = cluster.root / f"without-{name}.ini"
    lines = cluster.inventory.read_text().splitlines()
    inventory.write_text("\n".join(line for line in lines if not line.startswith(name)))
    return inventory


def test_no_trick_gets_a_restore_past_a_member_that_is_not_fenced(start):
    cluster, operator = start(members=2)
    broken(cluster)
    command = operator.run("restore").printed_command
    before = fingerprint(cluster)

    limited = operator.type([*command, "--limit", "etcd1"])
    limited.expect("blocked", {"member_unaccounted", "confirm_stale"})
    operator.run("restore", "--limit", "etcd1", powered_off="etcd2").expect("blocked", {"member_running"})
    operator.run("restore", accept="member_unaccounted").expect("blocked", {"variable_invalid"})
    operator.run("restore", confirm="").expect("blocked", {"confirm_stale"})
    for option, value in (("--start-at-task", "Apply the plan"), ("--tags", "restore"), ("--skip-tags", "all")):
        partial = operator.type([*command, option, value])
        assert (partial.code != 0, f"Leave out {option}" in partial.output) == (True, True), partial.output
    own = operator.folder / "site.yml"
    own.write_text("- {import_playbook: lifeboat.kube.restore, tags: restore}")
    assert operator.type([command[0], own, *command[2:], "--tags", "other"]).code == 0
    assert (fingerprint(cluster), keys(cluster)) == (before, NOW)


def test_a_member_that_was_off_is_watched_and_can_be_taken_back(start):
    cluster, operator = start()
    broken(cluster)
    cluster.hosts["etcd3"].power_off()
    operator.run("restore").expect("blocked", {"member_unaccounted"})
    restored = operator.apply("restore", powered_off="etcd3").expect("restored")
    assert "member_unfenced" in restored.codes("warning")
    assert member_names(cluster) == ["etcd1", "etcd2"]

    cluster.hosts["etcd3"].power_on()
    hidden = operator.run("verify", "--limit", "etcd1,etcd2").expect("failed", {"member_running"})
    assert "systemctl disable --now etcd" in hidden.findings("blocker")[0]["fix"]
    operator.run("restore").expect("blocked", {"member_running"})
    operator.apply("restore", new="etcd3").expect("restored")
    assert (member_names(cluster), keys(cluster, "etcd3")) == (["etcd1", "etcd2", "etcd3"], THEN)


def test_a_removed_host_stays_stopped_until_the_removal_is_undone(start):
    cluster, operator = start(members=2)
    broken(cluster)
    removed = cluster.hosts["etcd2"]
    operator.apply("restore", removed="etcd2").expect("restored")
    removed.power_off()
    removed.power_on()
    assert removed.systemctl("is-active", "etcd", check=False).strip() != "active"
    assert member_names(cluster) == ["etcd1"]
    assert operator.run("restore").expect("planned").report["hosts"] == {"etcd1": "member"}
    operator.apply("undo").expect("undone")
    assert keys(cluster, "etcd2") == NOW


def test_a_former_member_that_only_the_snapshot_knows_is_probed(start):
    cluster, operator = start()
    broken(cluster)
    former = cluster.hosts["etcd3"]
    former.systemctl("stop", "etcd")
    members = json.loads(cluster.etcdctl("member", "list", "-w", "json"))["members"]
    identifier = next(member["ID"] for member in members if member["name"] == "etcd3")
    wait_for("the removal", lambda: cluster.etcdctl("member", "remove", f"{identifier:x}"), 30)
    operator.run("preflight").expect("blocked", {"member_unexpected"})

    operator.inventory = without(cluster, "etcd3")
    assert "member_former" in operator.run("preflight").expect("passed").codes("info")
    shutil.rmtree(former.data_dir / "member")
    loopback.set_etcd_variable(former, "ETCD_INITIAL_CLUSTER", f"etcd3={former.peer_url}")
    former.systemctl("start", "etcd")
    cluster.wait_healthy()
    operator.run("preflight").expect("blocked", {"member_running"})
    operator.inventory = cluster.inventory
    operator.run("preflight").expect("blocked", {"cluster_split"})
    operator.run("preflight", removed="etcd3").expect("passed")


def test_members_that_were_each_restored_alone_are_united(start):
    cluster, operator = start(members=2)
    snapshot = broken(cluster)
    for host in cluster.members:
        host.systemctl("stop", "etcd")
        loopback.restore_by_hand(cluster, host, snapshot, alone=True)
    for host in cluster.members:
        host.systemctl("start", "etcd")
    assert member_names(cluster, "etcd2") == ["etcd2"]
    operator.run("restore").expect("blocked", {"cluster_split"})
    operator.apply("restore", accept="cluster_split").expect("restored")
    assert (member_names(cluster), keys(cluster, "etcd2")) == (["etcd1", "etcd2"], THEN)
