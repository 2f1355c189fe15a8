"""etcd's key bucket: a log of changes by revision, replayed into the keys that are live at its end."""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from .._protobuf import Message, ProtobufError
from .bbolt import ELEMENT_SIZE, HEADER_SIZE, Bucket, Database
from .source import Damage

# A key's create_revision, mod_revision and version.
Index = dict[bytes, tuple[int, int, int]]
# For a key whose value the API server encrypted: the provider, its key's name, the value's size and its revision.
Encrypted = dict[bytes, tuple[bytes, bytes, int, int]]

# An entry's name is the main revision, "_" and the position in the transaction; a deletion adds "t".
_PUT_SIZE, _DELETION_SIZE = 17, 18
_SEPARATOR = ord("_")
_REVISION = struct.Struct(">QBQ")
# A name, then the first tag of its record and the first byte of the key's length.
_PUT_HEAD = struct.Struct(">QBQBB")
_MAX_REVISION = 2**63 - 1
# The fields of a KeyValue message, and the tags that precede them.
_KEY, _CREATE_REVISION, _VERSION, _VALUE = 1, 2, 4, 5
_KEY_TAG = 0x0A
_NUMBER = rb"[\x80-\xff]{0,8}[\x00-\x7f]"
# create_revision, mod_revision, the version unless it is 1, the value's length, and how the value starts.
_AFTER_KEY = re.compile(rb"\x10(%b)\x18%b\x20(?:\x01|(%b))\x2a(%b)(k8s:enc:|)" % ((_NUMBER,) * 4))
_LEASE = re.compile(rb"\x30[\x80-\xff]{0,9}[\x00-\x7f]")
_ENCRYPTED = re.compile(rb"k8s:enc:([a-z0-9]{1,32}):v[0-9]{1,3}:([^:]{0,1024}):")


@dataclass
class Keyspace:
    database: Database
    bucket: Bucket
    index: Index
    encrypted: Encrypted
    last_revision: int

    @cached_property
    def folders(self) -> dict[bytes, list[bytes]]:
        """The live keys, by what precedes their last slash."""
        folders = defaultdict(list)
        for key in self.index:
            folders[key.rpartition(b"/")[0]].append(key)
        return dict(folders)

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
    main, separator, _ = _parse_name(name)
    if separator != _SEPARATOR or main > _MAX_REVISION:
        raise Damage("a revision number is malformed")
    return main


def replay(database: Database, bucket: Bucket, used: bytearray) -> Keyspace:
    """Check every entry of the key bucket and index the live keys.

    This loop is nearly all of the time that reading a snapshot takes. It therefore repeats the checks of
    Database.elements in place, copies no value, and decodes the usual form of a record itself.
    """
    index: Index = {}
    encrypted: Encrypted = {}
    element_at, head_at, after_key = database.leaf_element.unpack_from, _PUT_HEAD.unpack_from, _AFTER_KEY.match
    revision, position = 0, -1
    for data, size, count, low, high in database.leaves(bucket, used):
        end = HEADER_SIZE + count * ELEMENT_SIZE
        for offset in range(HEADER_SIZE, end, ELEMENT_SIZE):
            flags, name_at, name_size, record_size = element_at(data, offset)
            name_at += offset
            start = name_at + name_size
            if name_at < end or (end := start + record_size) > size:
                raise Damage("an entry lies outside its page")
            if name_size == _PUT_SIZE and record_size > 1:
                main, separator, sub, tag, key_size = head_at(data, name_at)
            else:
                main, separator, sub = _parse_name(data[name_at:start])
                tag = key_size = 0
            if flags or separator != _SEPARATOR:
                raise Damage("a revision number is malformed")
            if main <= revision and (main < revision or sub <= position):
                raise Damage("its revisions are out of order")
            if offset == HEADER_SIZE and data[name_at:start] < low:
                raise Damage("its revisions are out of order")
            revision, position = main, sub

            key_at = start + 2
            if key_size > 0x7F:
                if key_at < end and data[key_at] < 0x80:
                    key_size += (data[key_at] << 7) - 0x80
                    key_at += 1
                else:
                    key_size = 0
            key_end = key_at + key_size
            if tag == _KEY_TAG and key_size and (match := after_key(data, key_end, end)):
                created, version, length, is_encrypted = match.groups()
                length = length[0] - 0x80 + (length[1] << 7) if len(length) == 2 else _number(length)
                value_end = match.end(3) + length
                if value_end == end or (value_end < end and _LEASE.fullmatch(data, value_end, end)):
                    key = data[key_at:key_end]
                    if version is None:
                        index[key] = (main, main, 1)
                    else:
                        index[key] = (_number(created), main, version[0] if len(version) == 1 else _number(version))
                    if is_encrypted and (label := _ENCRYPTED.match(data, match.end(3), value_end)):
                        encrypted[key] = (label[1], label[2], length, main)
                    continue
            _apply(data[start:end], main, name_size == _DELETION_SIZE, index, encrypted)
        if count and data[name_at:start] >= high:
            raise Damage("its revisions are out of order")
    if revision > _MAX_REVISION:
        raise Damage("a revision number is malformed")
    # Drop the keys that were written again without encryption.
    encrypted = {key: entry for key, entry in encrypted.items() if entry[3] == index[key][1]}
    return Keyspace(database, bucket, index, encrypted, revision)


def _parse_name(name: bytes) -> tuple[int, int, int]:
    if len(name) < _PUT_SIZE or name[_PUT_SIZE:] not in (b"", b"t"):
        raise Damage("a revision number is malformed")
    return _REVISION.unpack_from(name)


def _apply(record: bytes, revision: int, deleted: bool, index: Index, encrypted: Encrypted) -> None:
    """Apply a record of any form."""
    if not record:
        return  # `etcdutl snapshot restore --bump-revision` leaves one, only to hold the number.
    message = _decode(record)
    key, value = message.blob(_KEY), message.blob(_VALUE)
    if not key:
        raise Damage(f"the record of revision {revision} has no key")
    if deleted:
        index.pop(key, None)
        encrypted.pop(key, None)
        return
    index[key] = (message.number(_CREATE_REVISION), revision, message.number(_VERSION))
    if label := _ENCRYPTED.match(value):
        encrypted[key] = (label[1], label[2], len(value), revision)


def _number(varint: bytes) -> int:
    number = 0
    for byte in varint[::-1]:
        number = number << 7 | byte & 0x7F
    return number


def _decode(record: bytes) -> Message:
    try:
        return Message(record)
    except ProtobufError as error:
        raise Damage(f"a record cannot be decoded ({error})") from error
