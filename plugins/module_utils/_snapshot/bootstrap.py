"""Whether a token opens the bootstrap data that RKE2 and K3s keep in etcd."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable

BOOTSTRAP_FOLDER = b"/bootstrap"
_BOOTSTRAP_KEY = re.compile(BOOTSTRAP_FOLDER + rb"/([0-9a-f]{12})")
_FULL_TOKEN = re.compile(r"K10([^:]{64})?::(?:[^:]*:)?(.+)", re.DOTALL)


def token_hashes(keys: Iterable[bytes]) -> list[str]:
    return sorted(match[1].decode() for match in map(_BOOTSTRAP_KEY.fullmatch, keys) if match)


def split_token(token: str) -> tuple[str, str]:
    """Return the CA's hash, which may be empty, and the password."""
    token = token.lstrip("\ufeff").strip()
    full = _FULL_TOKEN.fullmatch(token)
    return (full[1] or "", full[2]) if full else ("", token)


def fitting_password(token: str, hashes: list[str]) -> tuple[str, str] | None:
    """Return the password that the data is encrypted with, and its hash."""
    # Old releases keyed the data by the whole token or by the empty string, and servers still migrate those.
    for password in (split_token(token)[1], token.lstrip("\ufeff").strip(), ""):
        if (digest := hashlib.sha256(password.encode(errors="replace")).hexdigest()[:12]) in hashes:
            return password, digest
    return None


def token_fits(token: str | None, hashes: list[str]) -> bool | None:
    """Return None if there is no token, or nothing to try it on."""
    if not token or not hashes or not split_token(token)[1]:
        return None
    return fitting_password(token, hashes) is not None


def supervisor_keys(folders: dict[bytes, list[bytes]], prefix: str | None) -> list[bytes]:
    """The keys of the bootstrap data and of the node passwords."""
    secrets = folders.get(f"{prefix}/secrets/kube-system".encode(), [])
    return [*folders.get(BOOTSTRAP_FOLDER, []), *(key for key in secrets if b".node-password." in key)]
