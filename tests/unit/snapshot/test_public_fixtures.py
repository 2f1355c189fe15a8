"""Files from other projects' test suites, where LIFEBOAT_PUBLIC_FIXTURES names their folder."""

from __future__ import annotations

import os
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_member, read_snapshot

from tests.unit.snapshot.builder import NO_FREELIST, set_meta
from tests.unit.snapshot.checks import codes

FOLDER = Path(os.environ.get("LIFEBOAT_PUBLIC_FIXTURES", ""))
pytestmark = pytest.mark.skipif(Path() == FOLDER, reason="LIFEBOAT_PUBLIC_FIXTURES is not set")


def test_etcd_s_own_corrupt_snapshot():
    snapshot = read_snapshot(str(FOLDER / "etcd/bad-freelist-3.3.db"))
    assert codes(snapshot) == ["snapshot_corrupt"]
    assert "page 3" in snapshot.findings[0]["message"]


def test_a_member_of_etcd_3_2(read):
    path = FOLDER / "etcd/raw-member-3.2.db"
    member = read_member(str(path))
    assert (member["etcd_version"], len(member["members"])) == ("3.2.0", 1)

    # Its trees are sound, but it names a leaf as its free list: restoring it makes etcd 3.4 and 3.5 panic.
    snapshot = read_snapshot(str(path))
    assert codes(snapshot) == ["snapshot_corrupt"]
    assert "list of free pages" in snapshot.findings[0]["message"]

    body = bytearray(path.read_bytes())
    set_meta(body, 4096, freelist=NO_FREELIST)
    snapshot = read(body)
    assert codes(snapshot) == ["snapshot_no_checksum"]
    assert (snapshot.info["key_count"], snapshot.info["revision"]) == (4, member["revision"])
    assert snapshot.info["resources"] == {"jobs": 1, "namespaces": 1, "pods": 1}


def test_a_rancher_backup_is_no_snapshot():
    assert codes(read_snapshot(str(FOLDER / "rancher-backup/encrypted-resources.tar.gz"))) == ["snapshot_corrupt"]
