"""Which certificates the endpoint may present."""

from __future__ import annotations

import base64
import contextlib
import os
import ssl

from .._errors import LifeboatError
from .._host import files
from .failures import invalid

_FIX = "Set aws_ca_bundle to a PEM file on this host, to PEM text, or to PEM in base64."
# Python 3.9 has no name for it.
_VERIFY_PARTIAL_CHAIN = 0x80000


def context(bundle: str, validate: bool) -> ssl.SSLContext:
    """A bundle replaces the system's CAs."""
    result = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    result.minimum_version = ssl.TLSVersion.TLSv1_2
    # Like Go, trust whatever the bundle holds, be it an intermediate CA or the server's own certificate.
    result.verify_flags |= _VERIFY_PARTIAL_CHAIN
    if not validate:
        result.check_hostname = False
        result.verify_mode = ssl.CERT_NONE
    elif bundle:
        try:
            result.load_verify_locations(cadata="\n".join(_certificates(bundle)))
        except (ssl.SSLError, TypeError):
            raise invalid("aws_ca_bundle holds a damaged certificate.", _FIX) from None
    else:
        result.load_default_certs()
    return result


def _certificates(bundle: str) -> list[str]:
    if "-----BEGIN" in bundle:
        found = files.certificates_in(bundle)
    elif os.path.exists(bundle):
        found = _read(bundle)
    elif "\n" in bundle:
        found = _decode(bundle)
    else:
        # RKE2 and K3s take a list, with spaces between its entries.
        found = [certificate for entry in bundle.split() for certificate in _decode(entry) or _read(entry)]
    if not found:
        raise invalid("aws_ca_bundle holds no PEM certificate.", _FIX)
    return found


def _decode(text: str) -> list[str]:
    with contextlib.suppress(ValueError):
        return files.certificates_in(base64.b64decode("".join(text.split()), validate=True).decode())
    return []


def _read(path: str) -> list[str]:
    # What is neither a path nor a certificate may be a private key in base64.
    name = f"aws_ca_bundle {path}" if path.startswith("/") and len(path) < 256 else "aws_ca_bundle"
    try:
        text = files.read_text(path)
    except (OSError, ValueError, LifeboatError):
        raise invalid(f"{name} cannot be read.", _FIX) from None
    if text is None:
        raise invalid(f"{name} is not a file on this host.", _FIX)
    return files.certificates_in(text)
