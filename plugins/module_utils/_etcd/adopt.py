"""A restore with the etcd binary alone. RKE2's image has no etcdutl, and from 3.6 on etcdctl cannot restore.

etcd founds a new cluster on a database that has no log. Like etcdutl, this first makes the database forget its
members and its place in the old log. No key is touched. Only for throw-away copies: pages are changed in place.
"""

from __future__ import annotations

import os
import struct

from .._errors import LifeboatError
from .._host import files
from .._snapshot.bbolt import BUCKET_HEADER_SIZE, ELEMENT_SIZE, HEADER_SIZE, Bucket, Database
from .._snapshot.checksum import TRAILER_SIZE, has_trailer
from .._snapshot.cluster import etcd_buckets
from . import data_dir

_POSITION = b"consistent_index"
_MEMBERS = b"members"
_LEAF = 0x02
# In a page's header, its kind and its number of entries follow its own number.
_KIND_AT = 8
_FIX = "Put an etcdutl beside the etcd binary."


def _value_at(database: Database, bucket: Bucket, inline_at: int, key: bytes) -> int:
    """Where in the file a key's value starts. A search for its bytes would also find stored values that hold them."""
    for data, _, count, _, _ in database.leaves(bucket, database.page_map(), key):
        (page,) = struct.unpack_from(database.meta.byte_order + "Q", data)
        start = page * database.meta.page_size if bucket.root else inline_at
        for offset in range(HEADER_SIZE, HEADER_SIZE + count * ELEMENT_SIZE, ELEMENT_SIZE):
            _, distance, key_size, _ = database.leaf_element.unpack_from(data, offset)
            if data[offset + distance : offset + distance + key_size] == key:
                return int(start + offset + distance + key_size)
    raise LifeboatError(f"The copy has no {key.decode()}.", _FIX)


def _root_at(database: Database, name: bytes, bucket: Bucket) -> int:
    """Where a bucket's first node starts. A small one lies inside its parent's value."""
    if bucket.root:
        return bucket.root * database.meta.page_size
    return _value_at(database, database.root, 0, name) + BUCKET_HEADER_SIZE


def _buckets(descriptor: int) -> tuple[Database, dict[bytes, Bucket]]:
    database = Database(descriptor, os.fstat(descriptor).st_size)
    return database, etcd_buckets(database, database.page_map())


def _forget(descriptor: int) -> None:
    database, buckets = _buckets(descriptor)
    if members := buckets.get(_MEMBERS):
        empty = struct.pack(database.meta.byte_order + "HH", _LEAF, 0)
        os.pwrite(descriptor, empty, _root_at(database, _MEMBERS, members) + _KIND_AT)
    meta = buckets[b"meta"]
    if position := dict(database.items(meta)).get(_POSITION):
        where = _value_at(database, meta, _root_at(database, b"meta", meta), _POSITION)
        os.pwrite(descriptor, bytes(len(position)), where)


def _remembers(descriptor: int) -> bool:
    database, buckets = _buckets(descriptor)
    has_members = _MEMBERS in buckets and any(database.items(buckets[_MEMBERS]))
    return has_members or any(dict(database.items(buckets[b"meta"])).get(_POSITION, b""))


def into(snapshot: str, folder: str) -> None:
    """Move a plain snapshot that has been verified into a new data directory."""
    path = data_dir.database_path(folder)
    files.make_folder(os.path.dirname(path))
    files.rename(snapshot, path)
    with open(path, "r+b", buffering=0) as file:
        if has_trailer(size := os.fstat(file.fileno()).st_size):
            file.truncate(size - TRAILER_SIZE)
        _forget(file.fileno())
        if _remembers(file.fileno()):
            raise LifeboatError("The copy still names its old cluster.", _FIX)
        os.fsync(file.fileno())
