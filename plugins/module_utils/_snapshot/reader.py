"""Read an etcd snapshot, or a member's database, with no etcd."""

from __future__ import annotations

import gc
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from .._errors import LifeboatError
from .._findings import Finding, blocker
from .._types import Json
from .archive import DEFAULT_MAX_UNPACKED_SIZE, unpacked
from .bbolt import Database, read_meta
from .bootstrap import BOOTSTRAP_FOLDER, supervisor_keys, token_fits, token_hashes
from .checksum import TRAILER_SIZE, Digest, digest, has_trailer
from .cluster import KEY_BUCKET, describe_cluster, etcd_buckets
from .compression import detect_compression
from .contents import describe_encryption, describe_kubernetes
from .keyspace import Index, main_revision, replay
from .source import Damage, open_source, unchanging

_MEMBER_ATTEMPTS = 8
_MEMBER_PAUSE = 0.03


@dataclass
class Snapshot:
    info: Json
    findings: list[Finding] = field(default_factory=list)
    index: Index = field(default_factory=dict, repr=False)
    # What `etcdutl --bump-revision` adds to. After a compaction it can be below info["revision"].
    last_key_revision: int = 0
    # An etcd key and its stored value for each entry of info["encryption"], in that order.
    samples: list[tuple[bytes, bytes]] = field(default_factory=list, repr=False)
    # The bootstrap data and node passwords of RKE2 and K3s, as they are stored.
    records: dict[bytes, bytes] = field(default_factory=dict, repr=False)


def read_snapshot(
    path: str,
    *,
    token: str | None = None,
    max_unpacked_size: int = DEFAULT_MAX_UNPACKED_SIZE,
    tmp_dir: str | None = None,
) -> Snapshot:
    """Verify and describe a snapshot. Bad input gives findings, never an exception."""
    # Facts about the file survive a failure. Facts about its content do not.
    info = _blank_info(path)
    try:
        with open_source(path) as descriptor, unchanging(path, descriptor):
            snapshot = _read_file(path, descriptor, info, max_unpacked_size, tmp_dir)
    except LifeboatError as error:
        return Snapshot(info, [blocker(error.code, error.message, error.fix)])
    except MemoryError:
        message = f"{path} cannot be read: this host ran out of memory."
        return Snapshot(
            info, [blocker("snapshot_unreadable", message, "Free some memory, or read it on another host.")]
        )
    info = snapshot.info = {**info, **snapshot.info, "valid": True}
    info["token_fits"] = token_fits(token, info["token_hashes"])
    if not info["has_checksum"]:
        snapshot.findings.append(_no_checksum(path))
    if info["token_fits"] is False:
        snapshot.findings.append(_token_mismatch(path, info["token_hashes"]))
    return snapshot


def read_member(db_path: str) -> Json:
    """Describe a member's `member/snap/db` from a few pages. It takes no lock, so etcd may be running."""
    for _ in range(_MEMBER_ATTEMPTS - 1):
        try:
            return _read_member_once(db_path)
        except LifeboatError as error:
            if error.code == "snapshot_missing":
                raise
        time.sleep(_MEMBER_PAUSE)
    return _read_member_once(db_path)


def _read_member_once(path: str) -> Json:
    with open_source(path) as descriptor:
        size = os.fstat(descriptor).st_size
        try:
            database = Database(descriptor, size - TRAILER_SIZE if has_trailer(size) else size)
            buckets = etcd_buckets(database, database.page_map())
            last = database.last_key(buckets[KEY_BUCKET])
            member = describe_cluster(database, buckets, main_revision(last) if last else 0)
            # bbolt overwrites no page of a transaction before the next one is committed.
            settled = read_meta(descriptor) == database.meta
        except Damage as damage:
            raise LifeboatError(
                f"{path} is not a usable etcd database: {damage}.",
                "Use another member's data, or restore a snapshot.",
                "snapshot_corrupt",
            ) from damage
    if not settled:
        raise LifeboatError(f"{path} changes too fast to be read.", "Try again, or stop etcd.", "snapshot_unreadable")
    return {**member, "size": size}


def _read_file(path: str, descriptor: int, info: Json, limit: int, tmp_dir: str | None) -> Snapshot:
    size = info["size"] = os.fstat(descriptor).st_size
    compression = info["compression"] = detect_compression(descriptor)
    # hashlib releases the interpreter, so hashing runs beside the unpacking and the walk.
    with ThreadPoolExecutor(max_workers=1) as hasher:
        on_disk = hasher.submit(digest, descriptor, size)
        try:
            if compression == "none":
                return _read_plain(descriptor, size, on_disk, info)
            with unpacked(path, descriptor, compression, limit, tmp_dir) as plain:
                size = os.fstat(plain).st_size
                return _read_plain(plain, size, hasher.submit(digest, plain, size), info)
        finally:
            info["sha256"] = on_disk.result().sha256


def _read_plain(descriptor: int, size: int, hashing: Future[Digest], info: Json) -> Snapshot:
    info.update(unpacked_size=size, has_checksum=has_trailer(size))
    try:
        if not size:
            raise Damage("it is empty")
        database = Database(descriptor, size - TRAILER_SIZE if has_trailer(size) else size)
        try:
            with _tuned_interpreter():
                return _read_database(database)
        finally:
            # This is the cause, if the walk failed as well.
            if has_trailer(size) and not hashing.result().trailer_matches:
                raise Damage("its SHA-256 checksum does not match, so it changed after etcd wrote it")
    finally:
        # The descriptor must stay open for as long as the other thread reads it.
        hashing.result()


@contextmanager
def _tuned_interpreter() -> Iterator[None]:
    enabled, interval = gc.isenabled(), sys.getswitchinterval()
    # The index is many tuples and no cycles, and looking for cycles in it takes a twentieth of the walk.
    gc.disable()
    # After each call, the hashing thread waits this long for the interpreter. The default halves its speed.
    sys.setswitchinterval(1e-4)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        if enabled:
            gc.enable()


def _read_database(database: Database) -> Snapshot:
    used = database.page_map()
    buckets = etcd_buckets(database, used)
    keyspace = replay(database, buckets[KEY_BUCKET], used)
    database.check_trees([bucket for name, bucket in buckets.items() if name != KEY_BUCKET], used)
    database.check_free_pages(used)
    info = describe_cluster(database, buckets, keyspace.last_revision)
    del info["consistent_index"]
    encryption, samples = describe_encryption(keyspace)
    info.update(
        describe_kubernetes(keyspace),
        key_count=len(keyspace.index),
        encryption=encryption,
        token_hashes=token_hashes(keyspace.folders.get(BOOTSTRAP_FOLDER, [])),
    )
    records = dict(keyspace.values(supervisor_keys(keyspace.folders, info.get("prefix"))))
    return Snapshot(info, [], keyspace.index, keyspace.last_revision, samples, records)


def _blank_info(path: str) -> Json:
    return {
        "valid": False,
        "path": path,
        "size": None,
        "sha256": None,
        "compression": "none",
        "unpacked_size": None,
        "has_checksum": False,
        "revision": None,
        "key_count": None,
        "etcd_version": None,
        "members": [],
        "alarms": [],
        "prefix": None,
        "cluster_uid": None,
        "kubernetes_version": None,
        "ca_fingerprints": [],
        "nodes": [],
        "resources": {},
        "crds": [],
        "encryption": [],
        "token_fits": None,
        "token_hashes": [],
    }


def _no_checksum(path: str) -> Finding:
    return blocker(
        "snapshot_no_checksum",
        f"{path} has no SHA-256 checksum, like a copy of a member's database. "
        "Its structure is sound, but damage inside a value would go unnoticed.",
        "Use a file from `etcdctl snapshot save`. If there is none, add snapshot_no_checksum to lifeboat_accept.",
    )


def _token_mismatch(path: str, hashes: list[str]) -> Finding:
    return blocker(
        "token_mismatch",
        f"The token does not open {path}. The SHA-256 of the right password starts with {' or '.join(hashes)}.",
        "Give the server token that was in force when the snapshot was taken: "
        "the content of /var/lib/rancher/rke2/server/token or /var/lib/rancher/k3s/server/token at that time.",
    )
