"""Whether an object holds a file's bytes, with no download.

User metadata proves nothing, as whoever overwrites an object can copy it. The ETag is the server's own: the MD5 of
what it received or, for an upload in parts, the MD5 of the parts' MD5s. Under SSE-KMS it is neither, and never matches.
"""

from __future__ import annotations

import hashlib
import os
import re

from .transport import CHUNK
from .writing import PART_SIZE

# Ours, and those that other clients commonly use. An ETag gives only the number of parts.
_PART_SIZES = (PART_SIZE, 8 << 20, 5 << 20, 64 << 20, 128 << 20)


def _digests(path: str, part_size: int) -> list[bytes]:
    found: list[bytes] = []
    with open(path, "rb") as file:
        while True:
            digest, left = hashlib.md5(usedforsecurity=False), part_size
            while left and (chunk := file.read(min(CHUNK, left))):
                digest.update(chunk)
                left -= len(chunk)
            if left == part_size:
                return found
            found.append(digest.digest())


def matches(path: str, etag: str) -> bool:
    parsed, size = re.fullmatch(r"([0-9a-f]{32})(?:-([0-9]{1,5}))?", etag.lower()), os.path.getsize(path)
    if not parsed or not size:
        return False
    if not parsed[2]:
        return _digests(path, size) == [bytes.fromhex(parsed[1])]
    sizes = dict.fromkeys(min(each, size) for each in _PART_SIZES if -(-size // each) == int(parsed[2]))
    return any(
        hashlib.md5(b"".join(_digests(path, each)), usedforsecurity=False).hexdigest() == parsed[1] for each in sizes
    )
