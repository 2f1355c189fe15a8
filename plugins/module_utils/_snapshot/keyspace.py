"""etcd's key bucket: a log of changes by revision, replayed into the keys that are live at its end."""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, repeat

from .._protobuf import Message, ProtobufError, read_varint
from .bbolt import ELEMENT_SIZE, HEADER_SIZE, Bucket, Database
from .source import Damage

# A key's create_revision, mod_revision and version.
Index = dict[bytes, tuple[int, int, int]]

# An entry's name is the main revision, "_" and the position in the transaction; a deletion adds "t".
_PUT_SIZE, _DELETION_SIZE = 17, 18
_SEPARATOR, _DELETION_MARK = b"_t"
_REVISION = struct.Struct(">QBQ")
_MAX_REVISION = 2**63 - 1
# The fields of a KeyValue message, and the tags that precede them.
_KEY, _CREATE_REVISION, _VERSION, _VALUE = 1, 2, 4, 5
_KEY_TAG = 0x0A
_NUMBER = rb"[\x80-\xff]{0,8}[\x00-\x7f]"
_AFTER_KEY = re.compile(rb"\x10(%b)\x18%b\x20(%b)\x2a(%b)(k8s:enc:|)" % ((_NUMBER,) * 4))
_LEASE = re.compile(rb"\x30[\x80-\xff]{0,9}[\x00-\x7f]")
_ENCRYPTED = re.compile(rb"k8s:enc:([a-z0-9]{1,32}):v[0-9]{1,3}:([^:]{0,1024}):")


@dataclass
class Keyspace:
    database: Database
    bucket: Bucket
    index: Index
    # For each live key that the API server encrypted: the provider, the key's name and the value's size.
    encrypted: dict[bytes, tuple[bytes, bytes, int]]
    last_revision: int

    def keys_under(self, *folders: bytes) -> list[bytes]:
        return list(compress(self.index, map(bytes.startswith, self.index, repeat(folders))))

    def values(self, keys: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Read the values of those keys that are live, one at a time and in no particular order."""
        wanted: dict[int, set[bytes]] = defaultdict(set)
        for key in keys:
            if key in self.index:
                wanted[self.index[key][1]].add(key)
        for revision, names in sorted(wanted.items()):
            start = revision.to_bytes(8, "big")
            for name, record in self.database.items(self.bucket, start):
                if not names or not name.startswith(start):
                    break
                message = _decode(record)
                if len(name) == _PUT_SIZE and message.blob(_KEY) in names:
                    names.remove(message.blob(_KEY))
                    yield message.blob(_KEY), message.blob(_VALUE)

    def value(self, key: bytes) -> bytes:
        return dict(self.values([key])).get(key, b"")


def main_revision(name: bytes) -> int:
    if len(name) >= _PUT_SIZE:
        main, separator, _ = _REVISION.unpack_from(name)
        if separator == _SEPARATOR and main <= _MAX_REVISION:
            return int(main)
    raise Damage("a revision number is malformed")


def replay(database: Database, bucket: Bucket, used: bytearray) -> Keyspace:
    """Check every entry of the key bucket and index the live keys.

    This loop is nearly all of the time that reading a snapshot takes. It therefore repeats the checks of
    Database.elements in place, copies no value, and decodes the usual form of a record itself.
    """
    index: Index = {}
    encrypted: dict[bytes, tuple[bytes, bytes, int]] = {}
    element_at, revision_at, after_key = database.leaf_element.unpack_from, _REVISION.unpack_from, _AFTER_KEY.match
    revision, position = 0, -1
    for data, size, count, low, high in database.leaves(bucket, used):
        end = HEADER_SIZE + count * ELEMENT_SIZE
        for offset in range(HEADER_SIZE, end, ELEMENT_SIZE):
            flags, distance, name_size, record_size = element_at(data, offset)
            name_at = offset + distance
            start = name_at + name_size
            if name_at < end or (end := start + record_size) > size:
                raise Damage("an entry lies outside its page")
            if flags or (name_size != _PUT_SIZE and (name_size != _DELETION_SIZE or data[start - 1] != _DELETION_MARK)):
                raise Damage("a revision number is malformed")
            main, separator, sub = revision_at(data, name_at)
            if main <= revision and (main < revision or sub <= position):
                raise Damage("its revisions are out of order")
            if separator != _SEPARATOR:
                raise Damage("a revision number is malformed")
            if offset == HEADER_SIZE and data[name_at:start] < low:
                raise Damage("its revisions are out of order")
            revision, position = main, sub

            if name_size == _PUT_SIZE and record_size > 3 and data[start] == _KEY_TAG:
                key_at, key_size = start + 2, data[start + 1]
                if key_size > 0x7F:
                    key_size, key_at = _varint(data, start + 1)
                key_end = key_at + key_size
                if 0 < key_size < record_size and (match := after_key(data, key_end, end)):
                    created, version, length, is_encrypted = match.groups()
                    value_at = match.end(3)
                    value_end = value_at + (
                        length[0] - 0x80 + (length[1] << 7) if len(length) == 2 else _number(length)
                    )
                    if value_end == end or (value_end < end and _LEASE.fullmatch(data, value_end, end)):
                        key = data[key_at:key_end]
                        if version == b"\1":
                            index[key] = (main, main, 1)
                        else:
                            index[key] = (_number(created), main, version[0] if len(version) == 1 else _number(version))
                        if is_encrypted and (label := _ENCRYPTED.match(data, value_at, value_end)):
                            encrypted[key] = (label[1], label[2], value_end - value_at)
                        elif key in encrypted:
                            del encrypted[key]
                        continue
            _apply(data[start:end], main, name_size == _DELETION_SIZE, index, encrypted)
        if count and data[name_at:start] >= high:
            raise Damage("its revisions are out of order")
    if revision > _MAX_REVISION:
        raise Damage("a revision number is malformed")
    return Keyspace(database, bucket, index, encrypted, revision)


def _apply(
    record: bytes, revision: int, deleted: bool, index: Index, encrypted: dict[bytes, tuple[bytes, bytes, int]]
) -> None:
    """Apply a record of any form."""
    if not record:
        return  # `etcdutl snapshot restore --bump-revision` leaves one, only to hold the number.
    message = _decode(record)
    key, value = message.blob(_KEY), message.blob(_VALUE)
    if not key:
        raise Damage(f"the record of revision {revision} has no key")
    encrypted.pop(key, None)
    if deleted:
        index.pop(key, None)
        return
    index[key] = (message.number(_CREATE_REVISION), revision, message.number(_VERSION))
    if label := _ENCRYPTED.match(value):
        encrypted[key] = (label[1], label[2], len(value))


def _number(varint: bytes) -> int:
    number = 0
    for byte in varint[::-1]:
        number = number << 7 | byte & 0x7F
    return number


def _varint(data: bytes, position: int) -> tuple[int, int]:
    try:
        return read_varint(data, position)
    except ProtobufError as error:
        raise Damage(f"a record cannot be decoded ({error})") from error


def _decode(record: bytes) -> Message:
    try:
        return Message(record)
    except ProtobufError as error:
        raise Damage(f"a record cannot be decoded ({error})") from error
