"""Whether an API server's keys open what a snapshot holds. Names prove nothing: most keys are called key1."""

from __future__ import annotations

import base64
import binascii
from collections.abc import Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json
from .documents import load_yaml

# Keys in etcd, each with its stored value.
Samples = list[tuple[bytes, bytes]]


def _open_cbc(secret: bytes, key: bytes, data: bytes) -> bytes | None:
    decryptor = Cipher(algorithms.AES(secret), modes.CBC(data[:16])).decryptor()
    unpadder = padding.PKCS7(128).unpadder()
    plain = unpadder.update(decryptor.update(data[16:]) + decryptor.finalize()) + unpadder.finalize()
    # CBC has no tag, so the content must show it: protobuf, JSON or CBOR.
    return plain if plain.startswith((b"k8s\0", b'{"', b"\xd9\xd9\xf7")) else None


def _open_gcm(secret: bytes, key: bytes, data: bytes) -> bytes | None:
    return AESGCM(secret).decrypt(data[:12], data[12:], key)


def _open_secretbox(secret: bytes, key: bytes, data: bytes) -> bytes | None:
    from nacl.exceptions import CryptoError  # Optional: only this provider needs PyNaCl.
    from nacl.secret import SecretBox

    try:
        return SecretBox(secret[:32]).decrypt(data)
    except CryptoError:
        return None


_OPENERS: dict[str, Callable[[bytes, bytes, bytes], bytes | None]] = {
    "aescbc": _open_cbc,
    "aesgcm": _open_gcm,
    "secretbox": _open_secretbox,
}


def _keys(text: str, path: str) -> list[tuple[str, str, bytes]]:
    document = load_yaml(text, path)
    keys = []
    try:
        for provider in (provider for entry in document["resources"] for provider in entry["providers"]):
            for kind, settings in provider.items():
                if kind == "kms":
                    keys.append((kind, str(settings["name"]), b""))
                elif kind in _OPENERS:
                    keys += [(kind, str(key["name"]), base64.b64decode(key["secret"])) for key in settings["keys"]]
    except (LookupError, TypeError, AttributeError, binascii.Error, ValueError):
        raise LifeboatError(f"{path} is not an EncryptionConfiguration.", f"Repair {path}.", "config_invalid") from None
    return keys


def _open(provider: str, secrets: list[bytes], key: bytes, data: bytes) -> tuple[str, bytes | None]:
    if not secrets:
        return "missing", None
    if provider not in _OPENERS:
        return "unproven", None
    for secret in secrets:
        try:
            if (plain := _OPENERS[provider](secret, key, data)) is not None:
                return "fits", plain
        except ImportError:
            return "unproven", None
        except (ValueError, InvalidTag):
            continue
    return "wrong", None


def _try(keys: list[tuple[str, str, bytes]], key: bytes, value: bytes) -> tuple[Json, bytes | None]:
    _, _, kind, _, rest = [*value.split(b":", 4), b"", b"", b""][:5]
    provider = kind.decode(errors="replace")
    named = [each for each in keys if each[0] == provider and rest.startswith(each[1].encode() + b":")]
    name = named[0][1] if named else rest.partition(b":")[0].decode(errors="replace")[:100]
    verdict, plain = _open(provider, [each[2] for each in named], key, rest[len(name.encode()) + 1 :])
    return {"provider": provider, "key_name": name, "verdict": verdict}, plain


def try_keys(text: str | None, path: str, samples: Samples) -> list[Json]:
    """Give each sample's `provider`, `key_name` and `verdict`: fits, wrong, missing or unproven."""
    keys = _keys(text, path) if text else []
    return [_try(keys, key, value)[0] for key, value in samples]


def decrypt(text: str | None, key: bytes, value: bytes) -> bytes | None:
    """text is an encryption configuration that `try_keys` has accepted."""
    return _try(_keys(text, "") if text else [], key, value)[1] if value.startswith(b"k8s:enc:") else value
