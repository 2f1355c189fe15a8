"""What must hold for any result of the reader, and damage to try it on."""

from __future__ import annotations

import json
import random

from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import Snapshot
from ansible_collections.lifeboat.kube.plugins.modules.snapshot_info import RETURN
from yaml import safe_load

_DOCUMENTED = set(safe_load(RETURN)) - {"findings"}
_STILL_VALID = {"snapshot_no_checksum", "token_mismatch"}


def codes(snapshot: Snapshot) -> list[str]:
    """Return the findings' codes, having checked the result's form."""
    assert set(snapshot.info) == _DOCUMENTED
    json.dumps(snapshot.info, ensure_ascii=False, allow_nan=False).encode()
    assert all(item["severity"] == "blocker" and item["message"] and item["fix"] for item in snapshot.findings)
    found = [item["code"] for item in snapshot.findings]
    assert snapshot.info["valid"] == (set(found) <= _STILL_VALID)
    assert snapshot.info["key_count"] == (len(snapshot.index) if snapshot.info["valid"] else None)
    return found


def mutate(rng: random.Random, data: bytes, page_size: int = 4096) -> bytes:
    """Damage data a few times, mostly near the start of a page, where the structure is."""
    changed = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        page, other = (rng.randrange(0, len(data), page_size) for _ in range(2))
        at = min(page + rng.randrange(rng.choice([16, 64, 256, page_size])), len(data) - 1)
        kind = rng.randrange(10)
        if kind < 5:
            changed[at] ^= 1 << rng.randrange(8)
        elif kind < 7:
            changed[at : at + 4] = rng.choice([b"\0\0\0\0", b"\xff\xff\xff\xff", rng.randbytes(4)])
        elif kind < 9:
            at -= at % 8
            changed[at : at + 8] = (other // page_size).to_bytes(8, "little")
        else:
            # Another page's content under this page's number.
            changed[page + 8 : page + page_size] = data[other + 8 : other + page_size].ljust(page_size - 8, b"\0")
    return bytes(changed[: len(data)])
