"""The scenario on real Docker holds the same arrangements to what a container really reads."""

import os
import random

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._distributions.rke1 import archive, bind_mount, visibility
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._host import mounts
from ansible_collections.lifeboat.kube.plugins.module_utils._node.snapshot_folder import inspect

from tests.support.rke1_links import ARRANGEMENTS, arrange


def findings(folder):
    return [(each["code"], each["severity"]) for each in inspect(str(folder), used_by="rke1")["findings"]]


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_there_is_a_blocker_exactly_when_the_container_cannot_read_the_folder(tmp_path, name):
    os.system(arrange(name, tmp_path))
    found = findings(tmp_path / "opt/rke/etcd-snapshots")
    assert (tmp_path / "opt/rke/etcd-snapshots/probe").exists(), "the host reads it in every case"
    expected = [] if ARRANGEMENTS[name][0] else [("snapshot_dir_symlink", "blocker")]
    assert [each for each in found if each[1] != "info"] == expected


def test_a_trailing_slash_changes_nothing(tmp_path):
    os.system(arrange("absolute, outside", tmp_path))
    assert findings(f"{tmp_path}/opt/rke/etcd-snapshots/") == [("snapshot_dir_symlink", "blocker")]


def test_what_is_not_the_folders_fault_is_no_blocker(tmp_path):
    folder = tmp_path / "rke/etcd-snapshots"
    assert findings(folder) == [("snapshot_dir_missing", "info")]
    (tmp_path / "rke/etcd-snapshots-restore/mine").mkdir(parents=True)
    folder.symlink_to("etcd-snapshots-restore/mine")
    (folder / "real.zip").touch()
    (folder / "fine.zip").symlink_to("real.zip")
    assert findings(folder) == [("rke_folder_wiped", "warning")]
    (folder / "lost.zip").symlink_to(folder / "real.zip")
    assert findings(folder)[1:] == [("snapshot_dir_symlink", "warning")]


@pytest.mark.parametrize("seed", range(60))
def test_a_container_that_sees_everything_follows_links_as_the_kernel_does(tmp_path, seed):
    chance, names = random.Random(seed), "abcd"

    def path():
        return "/".join(chance.choices([*names, "..", "."], k=chance.randint(1, 3)))

    for folder in (tmp_path, tmp_path / "a"):
        (folder / "a").mkdir()
        for name in names[1:]:
            (folder / name).symlink_to(chance.choice(["", f"{tmp_path}/"]) + path())
    for asked in (f"{tmp_path}/{path()}" for _ in range(20)):
        assert visibility.in_container(asked, "/", "/") == (os.path.realpath(asked) if os.path.exists(asked) else None)


@pytest.mark.parametrize("table", ["", "/dev/sda1 / ext4 defaults 0 1", "# /x /opt/rke/s none bind\r\n"])
def test_the_mount_is_added_once_and_the_table_is_otherwise_kept(table):
    once = bind_mount.with_entry(table, "/mnt/my nfs", "/opt/rke/s", is_remote=True)
    assert once.startswith(table)
    assert once.splitlines()[-1].split()[:3] == ["/mnt/my\\040nfs", "/opt/rke/s", "none"]
    assert "_netdev" in once.splitlines()[-1]
    assert bind_mount.with_entry(once, "/mnt/my nfs", "/opt/rke/s", is_remote=True) == once
    with pytest.raises(LifeboatError, match="something else"):
        bind_mount.with_entry(once, "/mnt/other", "/opt/rke/s", is_remote=False)


def test_the_mount_table_names_what_holds_a_path():
    assert (mounts.holding("/proc/self").point, mounts.holding("/proc/self").kind) == ("/proc", "proc")


def test_the_copy_is_a_zip_under_its_own_name(tmp_path):
    (tmp_path / "snapshot").write_bytes(b"data")
    path = str(tmp_path / "lifeboat-1.zip")
    archive.write(str(tmp_path / "snapshot"), path, "r1")
    assert (archive.describe(path), archive.writer_of(path)) == ({"name": "lifeboat-1", "state": None}, "r1")
    assert os.stat(path).st_mode & 0o777 == 0o600
    assert archive.describe(str(tmp_path / "snapshot")) == {"name": None, "state": None}
