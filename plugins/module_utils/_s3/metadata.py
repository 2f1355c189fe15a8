"""User metadata, to and from headers."""

from __future__ import annotations

import base64
import contextlib
import email.errors
import email.header
import re
from collections.abc import Mapping

from .failures import invalid

SHA256 = "lifeboat-sha256"
_PREFIX = "x-amz-meta-"


def to_headers(metadata: Mapping[str, object]) -> dict[str, str]:
    headers = {}
    for name, value in metadata.items():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            raise invalid(f"{name!r} cannot name S3 metadata.", "Use letters, digits and hyphens.")
        text = "" if value is None else str(value)
        if not (text.isascii() and text.isprintable()) or text != " ".join(text.split()) or "=?" in text:
            # RFC 2047, in which AWS too returns what a header cannot hold.
            text = f"=?UTF-8?B?{base64.b64encode(text.encode(errors='replace')).decode()}?="
        if text:
            headers[_PREFIX + name.lower()] = text
    return headers


def from_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {name[len(_PREFIX) :]: _decode(value) for name, value in headers.items() if name.startswith(_PREFIX)}


def _decode(value: str) -> str:
    if value.startswith("=?"):
        with contextlib.suppress(ValueError, LookupError, email.errors.MessageError):
            return str(email.header.make_header(email.header.decode_header(value)))
    return value
