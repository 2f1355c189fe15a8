"""Whether a token opens the bootstrap data that RKE2 and K3s keep in etcd."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable

BOOTSTRAP_FOLDER = b"/bootstrap"
_BOOTSTRAP_KEY = re.compile(BOOTSTRAP_FOLDER + rb"/([0-9a-f]{12})")
_FULL_TOKEN = re.compile(r"K10(?:[^:]{64})?::[^:]*:(.+)", re.DOTALL)


def token_hashes(keys: Iterable[bytes]) -> list[str]:
    return sorted(match[1].decode() for match in map(_BOOTSTRAP_KEY.fullmatch, keys) if match)


def token_fits(token: str | None, hashes: list[str]) -> bool | None:
    """Return None if there is no token, or nothing to try it on."""
    token = (token or "").lstrip("\ufeff").strip()
    if not token or not hashes:
        return None
    full = _FULL_TOKEN.fullmatch(token)
    # Old releases keyed the data by the whole token or by the empty string, and servers still migrate those.
    passwords = (full[1] if full else token, token, "")
    return any(hashlib.sha256(word.encode(errors="replace")).hexdigest()[:12] in hashes for word in passwords)
