"""Paths that are no snapshot, and files that fail or change while they are read."""

from __future__ import annotations

import errno
import os

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.archive import unpack
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_member, read_snapshot

from tests.unit.snapshot.builder import Bolt, etcd_buckets, set_meta, sound_snapshot
from tests.unit.snapshot.checks import codes


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("absent", "does not exist"),
        ("file/below", "does not exist"),
        ("x" * 5000, "does not exist"),
        ("nul\0", "not a possible file name"),
        (".", "is a directory"),
        ("fifo", "pipe, socket or device"),
        ("/dev/zero", "pipe, socket or device"),
        ("dangling", "is a link to absent"),
        ("loop", "is a link to loop"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_paths_with_no_file(tmp_path, name, reason):
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "dangling").symlink_to("absent")
    (tmp_path / "loop").symlink_to("loop")
    path = str(tmp_path / name)
    snapshot = read_snapshot(path)
    assert codes(snapshot) == ["snapshot_missing"]
    assert reason in snapshot.findings[0]["message"]
    for attempt in (lambda: read_member(path), lambda: unpack(path, str(tmp_path / "out"), 1 << 30)):
        with pytest.raises(LifeboatError) as caught:
            attempt()
        assert caught.value.code == "snapshot_missing"


def test_a_link_to_a_read_only_file_is_followed_and_nothing_is_written(tmp_path):
    path = tmp_path / "snapshot"
    path.write_bytes(sound_snapshot())
    path.chmod(0o400)
    (tmp_path / "link").symlink_to(path)
    before = path.stat().st_ctime_ns
    assert codes(read_snapshot(str(tmp_path / "link"))) == []
    assert path.stat().st_ctime_ns == before


@pytest.mark.parametrize(("call", "number"), [("open", errno.EACCES), ("pread", errno.EIO), ("preadv", errno.EIO)])
def test_permission_and_disk_errors(read, monkeypatch, call, number):
    def fail(*args):
        raise OSError(number, os.strerror(number))

    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        snapshot = read(sound_snapshot())
    assert codes(snapshot) == ["snapshot_unreadable"]
    assert os.strerror(number) in snapshot.findings[0]["message"]


@pytest.mark.parametrize("reads_before", [1, 3, 5, 12])
def test_a_file_that_shrinks(read, tmp_path, monkeypatch, reads_before):
    real, calls = os.pread, iter(range(10**6))

    def shrinking(*args):
        if next(calls) == reads_before:
            os.truncate(tmp_path / "snapshot", 9000)
        return real(*args)

    monkeypatch.setattr(os, "pread", shrinking)
    snapshot = read(sound_snapshot())
    assert codes(snapshot) == ["snapshot_unreadable"]
    assert "changed while" in snapshot.findings[0]["message"]


@pytest.mark.parametrize("commits", [3, 10**6])
def test_a_member_is_read_again_if_etcd_commits_meanwhile(tmp_path, monkeypatch, commits):
    path, body = tmp_path / "db", Bolt(etcd_buckets()).body()
    path.write_bytes(body)
    real, transactions = os.pread, iter(range(10, 10 + commits))

    def committing(descriptor, size, offset):
        if offset >= 8192 and (transaction := next(transactions, None)):
            set_meta(body, 0, transaction=transaction)
            path.write_bytes(body)
        return real(descriptor, size, offset)

    monkeypatch.setattr(os, "pread", committing)
    if commits > 100:
        with pytest.raises(LifeboatError, match="changes too fast"):
            read_member(str(path))
        return
    member = read_member(str(path))
    assert [item["id"] for item in member.pop("members")] == ["abc"]
    assert member == {"alarms": [], "etcd_version": "3.6.0", "revision": 61, "consistent_index": 77, "size": len(body)}


def test_a_damaged_member(tmp_path):
    (tmp_path / "db").write_bytes(bytes(16384))
    with pytest.raises(LifeboatError) as caught:
        read_member(str(tmp_path / "db"))
    assert caught.value.code == "snapshot_corrupt"
