"""The restore has run, in converge."""

from tests.support.hosts import assert_runs, control_plane_pids, member_names

MEMBERS = ["etcd1", "etcd2", "etcd3"]


def test_objects_and_containers_match_the_snapshot(lab):
    assert_runs(lab, "before", worker="cp1", servers=["cp1"])
    assert member_names(lab, "etcd1") == MEMBERS


def test_a_data_directory_that_is_a_mount_keeps_its_owner_and_its_other_files(lab):
    assert lab.run("etcd2", "mountpoint -q /var/lib/etcd && ls /var/lib/etcd").split() == [
        "lifeboat",
        "lost+found",
        "member",
    ]
    assert lab.run("etcd2", "find /var/lib/etcd/member ! -user etcd") == ""


def test_the_fence_holds_against_systemctl_and_a_reboot_and_undo_lifts_it(lab, operator):
    command = operator.run("undo").expect("planned").printed_command
    operator.kill_at(command, "Step 6, restore")
    assert control_plane_pids(lab, "cp1") == []
    assert "refused" in lab.run("etcd1", "systemctl start etcd || echo refused")
    lab.power_off("etcd3")
    lab.power_on("etcd3")
    lab.run("etcd3", "systemctl is-system-running --wait", check=False)
    assert [control_plane_pids(lab, host) for host in MEMBERS] == [[]] * 3

    operator.type(command).expect("undone")
    assert_runs(lab, "after", worker="cp1", servers=["cp1"])
    assert lab.run("etcd1", "find /etc/systemd/system -name '*lifeboat*'") == ""
