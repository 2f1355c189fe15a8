"""Whether a .rkestate can bring a snapshot back. With a wrong one `rke` succeeds, and the cluster is broken."""

from __future__ import annotations

import hashlib
import json
import time

from ...module_utils._errors import LifeboatError
from ...module_utils._host.files import certificates_in
from ...module_utils._types import Json
from ...module_utils._units import time_text
from .._evidence import certificates, encryption

_CA = "kube-ca"
# `rke` does not look at the dates of these.
_UNCHECKED = ("kube-service-account-token", "kube-apiserver-requestheader-ca", "kube-admin")


def _bundle(text: str) -> tuple[Json, str]:
    desired = json.loads(text)["desiredState"]
    bundle = {
        name: {
            "certificates": certificates.describe(certificates_in(entry.get("certificatePEM") or "")),
            "has_key": bool(entry.get("keyPEM")),
        }
        for name, entry in desired["certificatesBundle"].items()
    }
    return bundle, str(desired.get("encryptionConfig") or "")


def _problem(bundle: Json) -> str | None:
    if not bundle.get(_CA, {}).get("certificates"):
        return "has no CA, so `rke` would make a new one"
    if not bundle[_CA]["has_key"]:
        return "lacks the CA's key, as with custom certificates, which Lifeboat does not restore"
    for name, entry in sorted(bundle.items()):
        expires = min((each["expires"] for each in entry["certificates"]), default=None)
        if name not in _UNCHECKED and expires is not None and expires < time.time():
            return f"has the certificate {name}, which expired at {time_text(expires)}"
    return None


def examine(text: str | None, samples: encryption.Samples, custom_keys: str | None = None) -> Json:
    """Give its `problem`, its `cas`, and how its `keys` do on a snapshot's samples. None of it is secret."""
    found: Json = {"problem": None, "cas": [], "keys": [], "sha256": hashlib.sha256((text or "").encode()).hexdigest()}
    if not text:
        return {**found, "problem": "is missing or empty"}
    try:
        bundle, keys = _bundle(text)
        found["keys"] = encryption.try_keys(custom_keys or keys or None, "Its encryptionConfig", samples)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, LifeboatError):
        return {**found, "problem": "is damaged, or is not a state file with certificates"}
    cas = [each["fingerprint"] for each in bundle.get(_CA, {}).get("certificates", [])]
    return {**found, "cas": cas, "problem": _problem(bundle)}
