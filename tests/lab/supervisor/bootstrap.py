"""The cluster's CAs and keys, as one encrypted record in the datastore."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from . import log, tokens
from .log import Fatal
from .node import write

PREFIX = "/bootstrap/"
AUTHORITIES = {
    "ServerCA": "server-ca",
    "ClientCA": "client-ca",
    "RequestHeaderCA": "request-header-ca",
    "ETCDServerCA": "etcd/server-ca",
    "ETCDPeerCA": "etcd/peer-ca",
}
_FILES = {
    **{name: f"tls/{stem}.crt" for name, stem in AUTHORITIES.items()},
    **{f"{name}Key": f"tls/{stem}.key" for name, stem in AUTHORITIES.items()},
    "ServiceKey": "tls/service.key",
    "PasswdFile": "cred/passwd",
    "IPSECKey": "cred/ipsec.psk",
}
_ENCRYPTION = {"EncryptionConfig": "cred/encryption-config.json", "EncryptionHash": "cred/encryption-state.json"}

Record = dict[str, dict[str, str]]


def paths(server: Path, encrypts: bool) -> dict[str, Path]:
    return {name: server / path for name, path in {**_FILES, **(_ENCRYPTION if encrypts else {})}.items()}


def key(password: str) -> str:
    return PREFIX + tokens.short_hash(password)


def from_disk(files: Mapping[str, Path]) -> Record:
    return {
        name: {
            "Timestamp": f"{datetime.fromtimestamp(path.stat().st_mtime, timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}",
            "Content": base64.b64encode(path.read_bytes()).decode(),
        }
        for name, path in sorted(files.items())
        if path.exists()
    }


def seal(password: str, record: Record) -> bytes:
    salt, nonce = secrets.token_hex(8).encode(), os.urandom(12)
    sealed = _cipher(password, salt).encrypt(nonce, json.dumps(record, separators=(",", ":")).encode() + b"\n", None)
    return salt + b":" + base64.b64encode(nonce + sealed)


def find(password: str, stored: Mapping[str, bytes]) -> Record | None:
    """Open the record among the datastore's bootstrap keys. With no key at all, any password will do."""
    if not stored:
        return None
    if key(password) not in stored:
        raise Fatal("bootstrap data already found and encrypted with different token")
    salt, _, encoded = stored[key(password)].partition(b":")
    if not salt:
        return None
    raw = base64.b64decode(encoded)
    return dict(json.loads(_cipher(password, salt).decrypt(raw[:12], raw[12:], None)))


def reconcile(record: Record, server: Path, encrypts: bool, reset: bool = False) -> None:
    log.info("Reconciling bootstrap data between datastore and disk")
    files = paths(server, encrypts)
    wanted = {}
    for name, entry in record.items():
        if name in files:
            stamp = datetime.fromisoformat(entry["Timestamp"].replace("Z", "+00:00")).timestamp()
            wanted[files[name]] = (base64.b64decode(entry["Content"]), stamp)
        else:
            log.warning(f"Unable to lookup path to reconcile {name}")
    differing = [path for path, (content, _) in wanted.items() if not path.exists() or path.read_bytes() != content]
    if reset:
        backup = server / f"tls-{int(time.time())}"
        log.info(f"Cluster reset: backing up certificates directory to {backup}")
        shutil.copytree(server / "tls", backup, dirs_exist_ok=True)
    elif newer := [p for p in differing if p.exists() and int(p.stat().st_mtime) - int(wanted[p][1]) >= 3]:
        raise Fatal(
            f"{', '.join(map(str, newer))} newer than datastore and could cause a cluster outage. "
            "Remove the file(s) from disk and restart to be recreated from datastore."
        )
    if reset or differing:
        log.warning("Updating bootstrap data on disk from datastore")
        for path, (content, stamp) in wanted.items():
            os.utime(write(path, content), (stamp, stamp))


def _cipher(password: str, salt: bytes) -> AESGCM:
    return AESGCM(hashlib.pbkdf2_hmac("sha1", password.encode(), salt, 4096, 32))
