"""age, through pyrage. No message here repeats a key, or a value that may be one."""

from __future__ import annotations

import os
import re
from typing import Any

from ...module_utils._errors import LifeboatError
from ...module_utils._host import files

_PRIVATE = re.compile(r"AGE-(SECRET-KEY|PLUGIN)-|PRIVATE KEY", re.IGNORECASE)
_PUBLIC = re.compile(r"age1[a-z0-9]+$|(ssh-|ecdsa-|sk-)\S+\s", re.IGNORECASE)
_SSH_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----", re.DOTALL)
_RECIPIENTS_FIX = "Give public keys (age1..., ssh-ed25519 ... or ssh-rsa ...), or the path of a file of them."
_IDENTITY_FIX = "Set lifeboat_bundle_identity to the private key (age, or SSH with no passphrase), or to its file."


def _pyrage(code: str) -> Any:
    try:
        import pyrage  # type: ignore[import-untyped,unused-ignore]  # Optional: only bundles need it.
    except ImportError:
        message = "Recovery bundles need the Python library pyrage on the controller."
        raise LifeboatError(message, "Run `pip install pyrage` in Ansible's environment.", code) from None
    return pyrage


def _read(value: str, working_dir: str) -> str | None:
    try:
        return files.read_text(os.path.join(working_dir, os.path.expanduser(value)))
    except (OSError, ValueError, LifeboatError):
        return None


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def recipients(values: list[str], working_dir: str) -> list[Any]:
    """Each value is a public key, or the path of a file of them. Raises LifeboatError."""
    pyrage, lines = _pyrage("bundle_failed"), []
    for value in _lines("\n".join(values)):
        text = None if _PUBLIC.match(value) else _read(value, working_dir)
        lines += [value] if text is None else _lines(text)
    if any(map(_PRIVATE.search, lines)):
        fix = "Give its public key, which `age-keygen -y` or `ssh-keygen -y` prints. Keep the private one elsewhere."
        raise LifeboatError("lifeboat_bundle_recipients holds a private key.", fix, "bundle_failed")
    found = []
    for line in lines:
        try:
            is_age = line.lower().startswith("age1")
            found.append(
                pyrage.x25519.Recipient.from_str(line.lower()) if is_age else pyrage.ssh.Recipient.from_str(line)
            )
        except pyrage.RecipientError:
            message = "lifeboat_bundle_recipients holds something that is neither a key for age nor a readable file."
            raise LifeboatError(message, _RECIPIENTS_FIX, "bundle_failed") from None
    if not found:
        raise LifeboatError("lifeboat_bundle_recipients holds no key.", _RECIPIENTS_FIX, "bundle_failed")
    return found


def _identities(value: Any, working_dir: str) -> list[Any]:
    pyrage = _pyrage("bundle_unreadable")
    given = "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")
    given = given.lstrip("\ufeff").strip()
    if not given:
        raise LifeboatError(
            "Blank hosts need a recovery bundle, and no key opens it.", _IDENTITY_FIX, "bundle_unreadable"
        )
    text = given if _PRIVATE.search(given) else _read(given, working_dir) or ""
    try:
        found = [pyrage.x25519.Identity.from_str(key.upper()) for key in re.findall(r"(?i)AGE-SECRET-KEY-1\w+", text)]
        found += [
            pyrage.ssh.Identity.from_buffer("\n".join([*_lines(key), ""]).encode()) for key in _SSH_KEY.findall(text)
        ]
    except pyrage.IdentityError:
        message = "The key in lifeboat_bundle_identity is damaged, has a passphrase, or is of a kind that age lacks."
        raise LifeboatError(message, _IDENTITY_FIX, "bundle_unreadable") from None
    if not found:
        what = (
            "a public key"
            if _PUBLIC.match(text.strip() or given)
            else "neither a private key nor a readable file of one"
        )
        raise LifeboatError(f"lifeboat_bundle_identity is {what}.", _IDENTITY_FIX, "bundle_unreadable")
    return found


def require_identity(value: Any, working_dir: str) -> None:
    _identities(value, working_dir)


def encrypt(plain: bytes, to: list[Any]) -> bytes:
    return bytes(_pyrage("bundle_failed").encrypt(plain, to))


def decrypt(sealed: bytes, identity: Any, working_dir: str) -> bytes:
    pyrage, identities = _pyrage("bundle_unreadable"), _identities(identity, working_dir)
    try:
        return bytes(pyrage.decrypt(sealed, identities))
    except (pyrage.DecryptError, OSError) as error:
        if "matching" in str(error).lower():
            fix = "Give the private key of one of the lifeboat_bundle_recipients from the time of the snapshot."
            raise LifeboatError(
                "lifeboat_bundle_identity does not open the bundle.", fix, "bundle_unreadable"
            ) from None
        fix = "Choose another snapshot, or name another bundle of this cluster in lifeboat_bundle."
        raise LifeboatError("The bundle is damaged, or is no age file.", fix, "bundle_unreadable") from None
