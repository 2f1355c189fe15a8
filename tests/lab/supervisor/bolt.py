"""Read keys from the database file of a member that is not running, or has no quorum."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path

_HEADER = 16  # of a page, and the size of each element after it
_BRANCH = 1


def read(database: Path, prefix: str) -> dict[str, bytes]:
    data = memoryview(database.read_bytes())
    (page_size,) = struct.unpack_from("<I", data, _HEADER + 8)
    metas = [struct.unpack_from("<Q24xQ", data, page * page_size + _HEADER + 16) for page in (0, 1)]
    root, _ = max(metas, key=lambda meta: meta[1])

    def walk(page: memoryview) -> Iterator[tuple[memoryview, memoryview]]:
        kind, count = struct.unpack_from("<HH", page, 8)
        for at in range(_HEADER, _HEADER * (count + 1), _HEADER):
            if kind & _BRANCH:
                yield from walk(data[struct.unpack_from("<Q", page, at + 8)[0] * page_size :])
            else:
                offset, key_size, size = struct.unpack_from("<III", page, at + 4)
                middle = at + offset + key_size
                yield page[at + offset : middle], page[middle : middle + size]

    bucket = next(value for name, value in walk(data[root * page_size :]) if name == b"key")
    (first,) = struct.unpack_from("<Q", bucket)
    found: dict[str, bytes] = {}
    # In order of revision. A small bucket has no page of its own.
    for revision, message in walk(data[first * page_size :] if first else bucket[16:]):
        fields = _strings(message)
        if (name := bytes(fields[1]).decode(errors="replace")).startswith(prefix):
            found[name] = bytes(fields.get(5, b""))
            if len(revision) == 18:
                del found[name]
    return found


def _strings(message: memoryview) -> dict[int, memoryview]:
    """The length-delimited fields of a KeyValue, whose other fields are all varints."""
    fields, at = {}, 0
    while at < len(message):
        tag, number, shift = message[at], 0, 0
        while True:
            at += 1
            number |= (message[at] & 0x7F) << shift
            shift += 7
            if message[at] < 0x80:
                break
        at += 1
        if tag & 7 == 2:
            fields[tag >> 3] = message[at : at + number]
            at += number
    return fields
