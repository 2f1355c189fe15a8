"""Node passwords, kept as scrypt hashes in Secrets."""

from __future__ import annotations

import base64
import hashlib
import os

from .client import Kube

SECRETS = "namespaces/kube-system/secrets"


def secret_name(product: str, node: str) -> str:
    return f"{node}.node-password.{product}"


def make_hash(password: str, salt: bytes) -> str:
    derived = hashlib.scrypt(password.encode(), salt=salt, n=2**15, r=8, p=1, dklen=64, maxmem=2**26)
    return f"$1:{salt.hex()}:15:8:1:{base64.b64encode(derived).decode().rstrip('=')}"


def matches(stored: str, password: str) -> bool:
    try:
        return make_hash(password, bytes.fromhex(stored.split(":")[1])) == stored
    except (IndexError, ValueError):
        return False


def verify(kube: Kube, product: str, node: str, password: str) -> bool:
    """The first password that a node shows is the right one."""
    name = secret_name(product, node)
    if secret := kube.call("GET", f"{SECRETS}/{name}"):
        return matches(base64.b64decode(secret.get("data", {}).get("hash", "")).decode(), password)
    body = {"metadata": {"name": name}, "immutable": True, "stringData": {"hash": make_hash(password, os.urandom(8))}}
    kube.call("POST", SECRETS, body)
    return True


def forget(kube: Kube, product: str, node: str) -> None:
    kube.call("DELETE", f"{SECRETS}/{secret_name(product, node)}")
