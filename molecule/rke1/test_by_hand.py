"""Only for the lab. Each test starts from what the one before it left, and the last leaves a working cluster."""

import json

import pytest

from tests.support.rke1 import SNAPSHOTS, Rke1

DISK = "/srv/snapshots"


@pytest.fixture(scope="module")
def cluster(lab, tmp_path_factory):
    return Rke1(lab, tmp_path_factory.mktemp("rke"))


def save(cluster, name):
    code, output = cluster.rke("etcd", "snapshot-save", "--name", name)
    assert code == 0, output


def restore(cluster, name, code, version=None):
    result = cluster.rke("etcd", "snapshot-restore", "--name", name, version=version)
    assert result.code == code, result.output
    return result.output


def has_data(cluster):
    return [bool(found) for found in cluster.on(cluster.members, "ls /var/lib/etcd")]


def test_a_symlinked_folder_saves_well(cluster):
    cluster.on(cluster.members, f"mkdir -p {DISK} /opt/rke && ln -s {DISK} {SNAPSHOTS}")
    cluster.write("before")
    save(cluster, "nightly")
    cluster.write("after")
    assert cluster.on(cluster.members, f"ls {DISK}") == ["nightly.zip\n"] * 2


def test_a_renamed_zip_cannot_be_restored(cluster):
    cluster.lab.run("r1", f"cp {DISK}/nightly.zip {DISK}/renamed.zip")
    output = restore(cluster, "renamed", code=1)
    assert "File [/backup/renamed] not found in file [/backup/renamed.zip]" in output
    assert "failed to start backup server on all etcd nodes" in output
    assert json.loads(cluster.state.read_text())["currentState"] == {}
    cluster.lab.run("r1", f"rm {DISK}/renamed.zip")


def test_the_symlink_stops_a_restore_halfway(cluster):
    assert "etcd snapshots are not consistent" in restore(cluster, "nightly", code=1)
    containers = cluster.containers("r1")
    assert (containers["etcd"], containers["etcd-checksum-checker"]) == ("exited", "exited")
    assert has_data(cluster) == [True, True]


def test_with_an_old_release_the_symlink_costs_the_cluster(cluster):
    # That release knows no zips, but the last attempt has left the snapshot unzipped.
    cluster.lab.run("r1", "docker rm etcd-checksum-checker")
    output = restore(cluster, "nightly", code=1, version="v0.2.4")
    assert f"{SNAPSHOTS}/nightly: no such file or directory" in output
    assert has_data(cluster) == [False, False]
    assert "kube-apiserver" not in cluster.containers("r1")


def test_a_restore_from_one_local_zip_deletes_other_snapshots_from_s3(cluster, tmp_path):
    cluster.on(cluster.members, f"rm {SNAPSHOTS} && mv {DISK} {SNAPSHOTS}")
    cluster.lab.run("r2", f"rm {SNAPSHOTS}/nightly.zip")
    with cluster.s3(tmp_path, folder="prod") as minio:
        for key in ("prod/nightly-2.zip", "prod/weekly.zip"):
            cluster.s3_call(minio, "put_object", Key=key, Body="another snapshot")
        assert "falling back to use local as source" in restore(cluster, "nightly", code=0)
        assert cluster.keys_in(minio) == ["prod/weekly.zip"]
    assert cluster.read() == "before"


def test_a_host_that_rke_cannot_reach_is_left_out(cluster):
    cluster.write("after")
    cluster.lab.run("r2", "mv /etc/ssh/authorized_keys.rke /root/")
    output = restore(cluster, "nightly", code=1)
    cluster.lab.run("r2", "mv /root/authorized_keys.rke /etc/ssh/")
    assert f"Removing host [{cluster.lab.addresses['r2']}] from node lists" in output
    assert "Finished restoring snapshot [nightly] on all etcd hosts" in output
    assert cluster.read() == "before"
    assert cluster.kubectl("get", "nodes", "-o", "name").split() == ["node/r1", "node/r3"]
    assert "etcd-r2" not in cluster.lab.etcdctl("r1", "member", "list")
    assert cluster.containers("r2")["etcd"] == "running", "with the data from before the restore"

    restore(cluster, "nightly", code=0)
    assert "etcd-r2" in cluster.lab.etcdctl("r1", "member", "list")
