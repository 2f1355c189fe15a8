"""A restore with the etcd binary alone. RKE2's image has no etcdutl, and from 3.6 on etcdctl cannot restore.

etcd founds a new cluster on a database that has no log. Like etcdutl, this first makes the database forget its
members and its place in the old log. No key is touched. Only for throw-away copies: pages are changed in place.
"""

from __future__ import annotations

import os
import re
import struct

from .._errors import LifeboatError
from .._host import files
from .._snapshot.bbolt import Bucket, Database
from .._snapshot.checksum import TRAILER_SIZE, has_trailer
from .._snapshot.cluster import etcd_buckets
from .._snapshot.source import read_exactly
from . import data_dir

_POSITION = b"consistent_index"
_MEMBERS = b"members"
_LEAF = 0x02
# In a page's header, its kind and its number of entries follow its own number.
_KIND_AT = 8


def _replace(descriptor: int, database: Database, trees: list[Bucket], old: bytes, new: bytes) -> None:
    """Only on the pages of these trees: a stored value may hold the same bytes."""
    used, size = database.page_map(), database.meta.page_size
    for tree in trees:
        list(database.leaves(tree, used))
    used[:2] = b"\0\0"
    for run in re.finditer(b"\1+", used):
        pages = read_exactly(descriptor, len(run[0]) * size, run.start() * size)
        if old in pages:
            os.pwrite(descriptor, pages.replace(old, new), run.start() * size)


def _buckets(descriptor: int) -> tuple[Database, dict[bytes, Bucket]]:
    database = Database(descriptor, os.fstat(descriptor).st_size)
    return database, etcd_buckets(database, database.page_map())


def _forget(descriptor: int) -> None:
    database, buckets = _buckets(descriptor)
    members, empty = buckets.get(_MEMBERS), struct.pack(database.meta.byte_order + "HH", _LEAF, 0)
    position = dict(database.items(buckets[b"meta"])).get(_POSITION, b"")
    if members and members.root:
        os.pwrite(descriptor, empty, members.root * database.meta.page_size + _KIND_AT)
    elif members and len(members.inline) > _KIND_AT + 8:
        emptied = members.inline[:_KIND_AT] + empty + members.inline[_KIND_AT + len(empty) :]
        _replace(descriptor, database, [database.root], members.inline, emptied)
    trees = [database.root, buckets[b"meta"]]
    _replace(descriptor, database, trees, _POSITION + position, _POSITION + bytes(len(position)))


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
            raise LifeboatError("The copy still names its old cluster.", "Put an etcdutl beside the etcd binary.")
        os.fsync(file.fileno())
