"""The checksum, the trees and the page accounting."""

from __future__ import annotations

import hashlib
import random
import struct
import tracemalloc
from contextlib import suppress

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._protobuf import encode
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_member, read_snapshot

from tests.unit.snapshot.builder import Bolt, etcd_buckets, history, revision, set_meta, sound_snapshot, with_trailer
from tests.unit.snapshot.checks import codes, mutate


def assert_corrupt(snapshot, reason):
    assert codes(snapshot) == ["snapshot_corrupt"]
    assert reason in snapshot.findings[0]["message"]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("page_size", [1024, 4096, 16384, 65536])
@pytest.mark.parametrize("listed", [True, False])
def test_any_machine_s_database_is_sound(read, order, page_size, listed):
    leases = {b"%08d" % number: b"x" * 20 for number in range(1000)}
    entries = history((b"a", b"1"), (b"big", b"v" * 200_000), (b"a", b"2"), (b"k" * 300, b"3"), (b"big", None))
    bolt = Bolt(etcd_buckets(entries, lease=leases, nested={b"inner": {b"k": b"v"}}), page_size, order)
    free = bolt.spare(3)
    data = with_trailer(bolt.body(free if listed else None))
    snapshot = read(data)
    assert codes(snapshot) == []
    assert snapshot.index == {b"a": (2, 4, 2), b"k" * 300: (5, 5, 1)}
    assert snapshot.info["revision"] == snapshot.last_key_revision == 6
    assert snapshot.info["sha256"] == hashlib.sha256(data).hexdigest()
    assert snapshot.info["size"] == snapshot.info["unpacked_size"] == len(data)


def test_a_database_without_a_trailer_is_valid_but_blocks(read):
    snapshot = read(Bolt(etcd_buckets()).body() + b"\0" * 8192)
    assert codes(snapshot) == ["snapshot_no_checksum"]
    assert (snapshot.info["has_checksum"], snapshot.info["key_count"]) == (False, 40)


def test_a_flipped_bit_is_found_anywhere(read):
    data = sound_snapshot()
    for at in [0, 16, 4096 + 20, *range(8192, len(data), 1777), len(data) - 1]:
        damaged = data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]
        snapshot = read(damaged)
        assert_corrupt(snapshot, "checksum does not match")
        assert snapshot.info["sha256"] == hashlib.sha256(damaged).hexdigest()


def test_any_truncation_is_found(read):
    data = sound_snapshot()
    pages = range(4096, len(data) - 32, 4096)
    for size in [0, 1, 32, 80, *pages, *(size + 32 for size in pages), len(data) - 33, len(data) - 1]:
        assert codes(read(data[:size])) == ["snapshot_corrupt"], size
    assert_corrupt(read(data + b"\n"), "bytes added")


@pytest.mark.parametrize("page_size", [4096, 65536])
def test_a_torn_meta_page_falls_back_to_the_other(read, page_size):
    body = Bolt(etcd_buckets(), page_size).body()
    body[40] ^= 1
    assert codes(read(body)) == ["snapshot_no_checksum"]
    body[page_size + 40] ^= 1
    assert_corrupt(read(body), "both of its meta pages")


def test_the_newer_meta_page_counts(read):
    body = Bolt(etcd_buckets()).body()
    set_meta(body, 4096, root=10**6)
    assert read(body).info["valid"]
    set_meta(body, 4096, transaction=10)
    assert_corrupt(read(body), "outside the database")


@pytest.mark.parametrize(
    ("free", "reason"),
    [
        (lambda spare: spare[1:], "neither in use nor free"),
        (lambda spare: [*spare, spare[0]], "freed twice"),
        (lambda spare: [*spare, 2], "both in use and free"),
        (lambda spare: [*spare, 0], "both in use and free"),
        (lambda spare: [*spare, 2**60], "outside the database"),
    ],
)
def test_page_accounting(read, free, reason):
    bolt = Bolt(etcd_buckets())
    assert_corrupt(read(with_trailer(bolt.body(free(bolt.spare(3))))), reason)


def test_a_free_list_too_long_for_the_header_s_count(read):
    bolt = Bolt(etcd_buckets(), 1024)
    assert codes(read(with_trailer(bolt.body(bolt.spare(0xFFFF + 2))))) == []


@pytest.mark.parametrize(
    ("kind", "offset", "layout", "value", "reason"),
    [
        ("branch", 24, "Q", "itself", "used twice"),
        ("branch", 40, "Q", 2, "used twice"),
        ("branch", 24, "Q", 1, "used twice"),
        ("branch", 24, "Q", 2**63, "outside the database"),
        ("branch", 10, "H", 0, "neither a branch nor a leaf"),
        ("branch", 16, "I", 2**32 - 1, "outside page"),
        ("branch", 80, "B", 0x7F, "out of order"),
        ("branch", 80 + 17 + 7, "B", 3, "out of order"),
        ("branch", 80 + 17 + 7, "B", 7, "out of order"),
        ("leaf", 0, "Q", 3, "damaged header"),
        ("leaf", 8, "H", 0x10, "neither a branch nor a leaf"),
        ("leaf", 10, "H", 0xFFFF, "more entries"),
        ("leaf", 12, "I", 2**32 - 1, "damaged header"),
        ("leaf", 12, "I", 1, "used twice"),
        ("leaf", 16, "I", 1, "malformed"),
        ("leaf", 20, "I", 0, "outside its page"),
        ("leaf", 28, "I", 2**32 - 1, "outside its page"),
        ("leaf", 80 + 7, "B", 4, "out of order"),
        ("leaf", 80 + 8, "B", 0, "malformed"),
        ("leaf", 80 + 17, "B", 0x0F, "cannot be decoded"),
    ],
)
def test_a_damaged_tree_under_a_good_checksum(read, kind, offset, layout, value, reason):
    bolt = Bolt(etcd_buckets())
    body, page = bolt.body(), bolt.branches[0] if kind == "branch" else bolt.leaves[0]
    struct.pack_into("<" + layout, body, page * 4096 + offset, page if value == "itself" else value)
    assert_corrupt(read(with_trailer(body)), reason)


def test_a_huge_page_count(read):
    assert_corrupt(read(with_trailer(Bolt(etcd_buckets()).body(page_count=2**62))), "cut short")


def test_foreign_files(read):
    assert_corrupt(read(Bolt({b"v1": {b"containers": {}}}).body()), "not etcd's")
    assert_corrupt(read(b"SQLite format 3\0" + bytes(8176)), "no etcd database")
    assert_corrupt(read(b""), "empty")


@pytest.mark.parametrize(
    "bucket",
    [{"members": {b"abc": b"[" * 100_000}}, {"members": {b"\xff": b"{}"}}, {"alarm": {b"\x08": b""}}],
)
def test_damaged_cluster_records(read, bucket):
    assert_corrupt(read(with_trailer(Bolt(etcd_buckets(**bucket)).body())), "cannot be decoded")


def test_records_in_an_unusual_but_legal_form(read):
    entries = {
        revision(2): encode({5: b"k8s:enc:aescbc:v1:k:x", 4: 3, 3: 2, 2: 1, 1: b"reordered", 9: b"unknown"}),
        revision(3): encode({1: b"no value", 2: 3, 3: 3, 4: 1}),
        revision(3, 1): encode({1: b"leased", 2: 3, 3: 3, 4: 1, 5: b"v", 6: 2**64 - 1}),
    }
    snapshot = read(with_trailer(Bolt(etcd_buckets(entries)).body()))
    assert snapshot.index == {b"reordered": (1, 2, 3), b"no value": (3, 3, 1), b"leased": (3, 3, 1)}
    assert snapshot.samples == [(b"reordered", b"k8s:enc:aescbc:v1:k:x")]


@pytest.mark.parametrize("mark", [b"finishedCompactRev", b"scheduledCompactRev"])
def test_compaction_marks_count_towards_the_revision(read, mark):
    snapshot = read(with_trailer(Bolt(etcd_buckets(history((b"a", b"1")), meta={mark: revision(90)})).body()))
    assert (snapshot.info["revision"], snapshot.last_key_revision) == (90, 2)


def test_memory_does_not_follow_the_file_s_size(tmp_path):
    path = tmp_path / "snapshot"
    path.write_bytes(sound_snapshot(*((b"key%d" % number, bytes(100_000)) for number in range(400))))
    tracemalloc.start()
    try:
        assert read_snapshot(str(path)).info["valid"]
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seed", range(4))
def test_mutations_give_a_finding_or_a_sound_result(read, tmp_path, seed):
    rng = random.Random(seed)
    bolt = Bolt(etcd_buckets(lease={b"%08d" % number: b"x" for number in range(30)}), 1024)
    body = bytes(bolt.body(bolt.spare(2) if seed % 2 else None))
    outcomes = set()
    for _ in range(400):
        outcomes.add(tuple(codes(read(with_trailer(mutate(rng, body, 1024))))))
        with suppress(LifeboatError), pytest.MonkeyPatch.context() as patch:
            patch.setattr("time.sleep", lambda seconds: None)
            read_member(str(tmp_path / "snapshot"))
    assert outcomes == {(), ("snapshot_corrupt",)}
