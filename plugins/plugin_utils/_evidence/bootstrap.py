"""Opening the CAs, passwords and keys that RKE2 and K3s keep in etcd, as a reset will, but before anything stops."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import re
from concurrent.futures import ThreadPoolExecutor

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ...module_utils._distributions.rke2_k3s import tokens
from ...module_utils._errors import LifeboatError
from ...module_utils._host.files import certificates_in
from ...module_utils._snapshot.bootstrap import BOOTSTRAP_FOLDER, fitting_password, split_token
from ...module_utils._snapshot.kubernetes import secret_entry
from ...module_utils._types import Json
from . import certificates, encryption

# Cost factors beyond upstream's are not computed.
_SCRYPT = re.compile(r"\$1:((?:[0-9a-f]{2})+):(1[0-5]|[1-9]):([1-8]):(1):([A-Za-z0-9+/]{43,172})")


def open_record(record: bytes, password: str) -> dict[str, bytes]:
    """Return each file by its name in the record. Raises LifeboatError."""
    try:
        salt, _, sealed = record.partition(b":")
        data = base64.b64decode(sealed)
        key = hashlib.pbkdf2_hmac("sha1", password.encode(errors="replace"), salt, 4096, 32)
        entries = json.loads(AESGCM(key).decrypt(data[:12], data[12:], None))
        # The old format has no timestamps.
        contents = {name: each["Content"] if isinstance(each, dict) else each for name, each in entries.items()}
        return {name: base64.b64decode(content or "") for name, content in contents.items()}
    except (InvalidTag, ValueError, LookupError, TypeError, AttributeError):
        message = "The snapshot's bootstrap data is damaged or unfinished, so a reset would fail after the swap."
        raise LifeboatError(message, "Choose another snapshot.", "snapshot_corrupt") from None


def password_fits(stored: str, password: str) -> bool:
    match = _SCRYPT.fullmatch(stored)
    if not match or not password or len(match[5]) % 4 == 1:
        return False
    wanted = base64.b64decode(match[5] + "==")
    cost = {"n": 1 << int(match[2]), "r": int(match[3]), "p": int(match[4]), "maxmem": 1 << 26, "dklen": len(wanted)}
    return hmac.compare_digest(wanted, hashlib.scrypt(password.encode(), salt=bytes.fromhex(match[1]), **cost))


def _stale_passwords(records: dict[bytes, bytes], keys: str | None, passwords: dict[str, str]) -> dict[str, str]:
    """Map each Node whose host would be turned away to its Secret's key. passwords are by Node."""
    secrets = {
        node: key
        for key in records
        if (node := key.decode().rpartition("/")[2].partition(".node-password.")[0]) in passwords
    }

    def fits(node: str) -> bool:
        plain = encryption.decrypt(keys, secrets[node], records[secrets[node]])
        return password_fits(secret_entry(plain or b"", "hash"), passwords[node])

    with ThreadPoolExecutor(max_workers=4) as pool:
        return {node: secrets[node].decode() for node, good in zip(secrets, pool.map(fits, secrets)) if not good}


def examine(
    token: str, hashes: list[str], records: dict[bytes, bytes], samples: encryption.Samples, hosts: list[Json]
) -> Json:
    """hosts each have a `name`, a `node`, a `role` and their secrets. The result holds no secret."""
    password, digest = fitting_password(token, hashes) or ("", "")
    stored = open_record(records.get(BOOTSTRAP_FOLDER + b"/" + digest.encode(), b""), password)
    admitted = tokens.credentials(stored.get("PasswdFile", b"").decode(errors="replace"), stored.get("ServerCA", b""))
    keys = stored.get("EncryptionConfig", b"").decode(errors="replace") or None

    def fingerprints(*names: str) -> list[str]:
        pems = certificates_in("".join(stored.get(name, b"").decode(errors="replace") for name in names))
        return [each["fingerprint"] for each in certificates.describe(pems)]

    return {
        "cas": fingerprints("ServerCA"),
        "etcd_cas": fingerprints("ETCDServerCA", "ETCDPeerCA"),
        "keys": encryption.try_keys(keys, "The snapshot's encryption configuration", samples),
        "has_keys": bool(keys),
        "other_agent_token": [
            each["name"]
            for each in hosts
            if each["role"] == "server"
            and split_token(each["agent_token"] or admitted["server"])[1] != admitted["node"]
        ],
        "overridden": [each["name"] for each in hosts if tokens.replacement(each["token"], admitted, each["role"])],
        "stale_passwords": _stale_passwords(
            records, keys, {each["node"]: each["node_password"] for each in hosts if each["node"]}
        ),
    }
