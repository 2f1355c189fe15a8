"""An index says which version of each key a database holds, and none of its values."""

from __future__ import annotations

import struct
import zlib

# Key to (create revision, modification revision, version).
Index = dict[bytes, tuple[int, int, int]]

# Lifeboat's own keys, outside any API server's prefix.
CANARY_PREFIX = b"/lifeboat/canary/"

_MAGIC = b"lifeboat index, format 1\n"
_ENTRY = struct.Struct(">IQQQ")


def pack(index: Index) -> bytes:
    entries = b"".join(_ENTRY.pack(len(key), *version) + key for key, version in index.items())
    return _MAGIC + zlib.compress(entries, 1)


def unpack(packed: bytes) -> Index:
    """Raises ValueError."""
    if not packed.startswith(_MAGIC):
        raise ValueError("not an index of a known format")
    index, position = {}, 0
    try:
        entries = zlib.decompress(packed[len(_MAGIC) :])
        while position < len(entries):
            size, created, modified, version = _ENTRY.unpack_from(entries, position)
            position += _ENTRY.size + size
            index[entries[position - size : position]] = (created, modified, version)
    except (zlib.error, struct.error) as error:
        raise ValueError(f"damaged index: {error}") from None
    return index
