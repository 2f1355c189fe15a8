"""The API server's at-rest formats, which the operator applies to single objects."""

from __future__ import annotations

import base64
import os

import yaml
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from tests.lab.errors import LabError

SECRET_KEY = "encryption-provider-config.yaml"
_IDENTITY = ("identity", b"", b"")
_FAILURES = {
    "aescbc": "invalid PKCS7 data (empty or not padded)",
    "aesgcm": "cipher: message authentication failed",
    "secretbox": "output array was not large enough for encryption",
}


class Encryption:
    """From the text of an EncryptionConfiguration. `resource` is PLURAL.GROUP, with the dot even for the core group.

    Only aesgcm uses the authenticated data: Kubernetes ignores it for aescbc and secretbox.
    """

    def __init__(self, config: str = "resources: []") -> None:
        self._rules: list[tuple[set[str], list[tuple[str, bytes, bytes]]]] = []
        try:
            for rule in yaml.safe_load(config)["resources"]:
                keys = []
                for name, settings in (entry for provider in rule["providers"] for entry in provider.items()):
                    if name == "identity":
                        keys.append(_IDENTITY)
                        continue
                    if name not in _FAILURES:
                        raise ValueError(f"the lab has no provider {name}")
                    for key in settings["keys"]:
                        keys.append(
                            (name, f"k8s:enc:{name}:v1:{key['name']}:".encode(), base64.b64decode(key["secret"]))
                        )
                self._rules.append(({name if "." in name else f"{name}." for name in rule["resources"]}, keys))
        except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise LabError(f"error while parsing file: {type(error).__name__}") from None

    def seal(self, resource: str, plain: bytes, authenticated: bytes) -> bytes:
        provider, prefix, key = self._keys(resource)[0]
        if provider == "secretbox":
            return prefix + bytes(SecretBox(key).encrypt(plain))
        if provider == "aesgcm":
            nonce = os.urandom(12)
            return prefix + nonce + AESGCM(key).encrypt(nonce, plain, authenticated)
        if provider == "aescbc":
            vector, padder = os.urandom(16), padding.PKCS7(128).padder()
            cipher = Cipher(algorithms.AES(key), modes.CBC(vector)).encryptor()
            return prefix + vector + cipher.update(padder.update(plain) + padder.finalize()) + cipher.finalize()
        return plain

    def open(self, resource: str, stored: bytes, authenticated: bytes) -> bytes:
        keys = self._keys(resource)
        problem = "identity transformer tried to read encrypted data" if keys == [_IDENTITY] else ""
        for provider, prefix, key in keys:
            if prefix and stored.startswith(prefix):
                try:
                    return _decrypt(provider, key, stored[len(prefix) :], authenticated)
                except (CryptoError, InvalidTag, ValueError):
                    problem = _FAILURES[provider]
        raise LabError(problem or "no matching prefix found")

    def _keys(self, resource: str) -> list[tuple[str, bytes, bytes]]:
        names = {resource, f"*.{resource.partition('.')[2]}", "*.*"}
        return next((keys for resources, keys in self._rules if resources & names), [_IDENTITY])


def _decrypt(provider: str, key: bytes, data: bytes, authenticated: bytes) -> bytes:
    if provider == "secretbox":
        return SecretBox(key).decrypt(data)
    if provider == "aesgcm":
        return AESGCM(key).decrypt(data[:12], data[12:], authenticated)
    cipher, unpadder = Cipher(algorithms.AES(key), modes.CBC(data[:16])).decryptor(), padding.PKCS7(128).unpadder()
    return unpadder.update(cipher.update(data[16:]) + cipher.finalize()) + unpadder.finalize()
