import json

import pytest

from tests.lab.commands import wait_for
from tests.support.hosts import SERVERS, deployments, fingerprint

DEAF_TO_PEERS = "table ip deaf { chain in { type filter hook input priority 0; tcp sport 2380 drop; }; }"


@pytest.fixture
def refused(lab, operator):
    """Run a command that must be refused, and prove that it has changed nothing."""

    def run(command, blockers):
        before = fingerprint(lab, (*SERVERS, "w1"))
        result = operator.type(command).expect("blocked", blockers)
        assert fingerprint(lab, (*SERVERS, "w1")) == before
        assert deployments(lab, "cp1") == ["after"]
        return result

    return run


def test_a_snapshot_that_was_damaged_after_the_plan(lab, operator, refused):
    lab.run("cp2", "cp /var/backups/lifeboat/*.db /root/copy.db")
    command = operator.run("restore", snapshot="/root/copy.db").expect("planned").printed_command
    lab.run("cp2", "printf damage | dd of=/root/copy.db bs=1 seek=100000 conv=notrunc")
    refused(command, {"snapshot_corrupt"})


def test_a_stale_confirm(lab, operator, refused):
    plan_id = operator.run("restore", snapshot="latest").expect("planned").plan_id
    operator.run("snapshot").expect("saved")
    refused(operator.command("restore", snapshot="latest", confirm=plan_id), {"confirm_stale"})


def test_a_limit_that_hides_a_server(operator, refused):
    plan_id = operator.run("restore", "--limit", "cp1,cp2,cp3").expect("planned").plan_id
    command = operator.command("restore", "--limit", "cp1,cp2,w1", confirm=plan_id)
    refused(command, {"member_unaccounted", "confirm_stale"})


def test_no_sudo(operator, refused):
    run = refused(operator.command("restore", "-e", "ansible_become=false"), {"not_privileged", "no_cluster"})
    assert "--become" in run.output


def test_a_disk_that_is_too_small_and_manifests_that_cannot_be_moved(lab, operator, refused):
    lab.run("cp3", "mount --bind /etc/kubernetes/manifests /etc/kubernetes/manifests")
    lab.run("cp2", "mkdir /mnt/small && mount -t tmpfs -o size=8m tmpfs /mnt/small")
    run = refused(operator.command("restore", state_dir="/mnt/small/lifeboat"), {"disk_space", "fence_impossible"})
    lab.run("cp3", "umount --lazy /etc/kubernetes/manifests")
    assert {each["code"]: each["host"] for each in run.findings("blocker")} == {
        "disk_space": "cp2",
        "fence_impossible": "cp3",
    }


def test_a_removed_member_that_still_runs(lab, operator):
    # It never hears of its removal: it is cut off meanwhile, and gets no answer from its peers afterwards.
    lab.run("cp3", "nft -f -", input=DEAF_TO_PEERS)
    lab.cut("cp3")
    members = json.loads(lab.etcdctl("cp1", "member", "list", "-w", "json"))["members"]
    identifier = next(member["ID"] for member in members if member["name"] == "cp3")
    wait_for("the removal", lambda: lab.etcdctl("cp1", "member", "remove", f"{identifier:x}"), 60)
    wait_for("the Node to go", lambda: lab.kubectl("delete", "node", "cp3", host="cp1"), 60)
    lab.heal("cp3")
    before = fingerprint(lab, ("cp1", "cp2"))

    for arguments in ((), ("--limit", "!cp3")):
        run = operator.run("restore", *arguments)
        assert (run.outcome, "member_running" in run.codes()) == ("blocked", True), run.output
    assert (
        lab.addresses["cp3"]
        in next(each for each in run.findings("blocker") if each["code"] == "member_running")["message"]
    )
    assert fingerprint(lab, ("cp1", "cp2")) == before

    operator.apply("restore", removed="cp3").expect("restored")
    lab.run("cp3", "systemctl start kubelet", check=False)
    assert lab.run("cp3", "pidof etcd kube-apiserver kubelet", check=False) == ""
