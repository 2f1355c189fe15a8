"""A file's SHA-256, and the one that etcd appends to a snapshot, from a single pass."""

from __future__ import annotations

import hashlib
import os
from typing import NamedTuple

from .source import Damage, read_exactly

TRAILER_SIZE = 32
# Large, because after each call this thread has to win the interpreter back from the tree walk.
_CHUNK = 8 << 20


class Digest(NamedTuple):
    sha256: str
    trailer_matches: bool


def has_trailer(size: int) -> bool:
    """etcd's own test: a database is a whole number of sectors."""
    return size % 512 == TRAILER_SIZE


def digest(descriptor: int, size: int) -> Digest:
    body_size = size - TRAILER_SIZE if has_trailer(size) else size
    state = hashlib.sha256()
    buffer = memoryview(bytearray(min(_CHUNK, body_size)))
    offset = 0
    while offset < body_size:
        count = os.preadv(descriptor, [buffer[: body_size - offset]], offset)
        if not count:
            raise Damage("it ends too early")
        state.update(buffer[:count])
        offset += count
    trailer = read_exactly(descriptor, size - body_size, body_size)
    matches = state.digest() == trailer
    state.update(trailer)
    return Digest(state.hexdigest(), matches)
