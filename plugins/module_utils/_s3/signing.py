"""AWS Signature Version 4, as S3 uses it."""

from __future__ import annotations

import hashlib
import hmac
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from .failures import invalid

EMPTY_SHA256 = hashlib.sha256().hexdigest()
_ALGORITHM = "AWS4-HMAC-SHA256"


@dataclass(frozen=True, repr=False)
class Keys:
    access_key: str
    secret_key: str
    session_token: str = ""

    def __post_init__(self) -> None:
        # http.client would refuse such a header too, and quote it.
        for name, value in vars(self).items():
            if not value.isprintable() or not (value.isascii() or name == "secret_key"):
                raise invalid(f"{name} holds a line break or another stray character.", f"Copy {name} again.")

    def hide_in(self, text: str) -> str:
        """Only where it stands alone: a gap inside a known word would give a short secret away."""
        for secret in sorted(filter(None, vars(self).values()), key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
        return text


def encode_query(query: Mapping[str, str]) -> str:
    pairs = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in query.items())
    return "&".join(f"{name}={value}" for name, value in pairs)


def sign(
    keys: Keys, region: str, method: str, target: str, headers: Mapping[str, str], sha256: str, now: float
) -> dict[str, str]:
    """Return the headers to send. The target is the encoded path and, from encode_query, the query."""
    moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
    signed = {name.lower(): " ".join(value.split()) for name, value in headers.items()}
    signed.update({"x-amz-date": moment, "x-amz-content-sha256": sha256})
    if keys.session_token:
        signed["x-amz-security-token"] = keys.session_token
    names = sorted(signed)
    path, _, query = target.partition("?")
    request = [method, path, query, *(f"{name}:{signed[name]}" for name in names), "", ";".join(names), sha256]
    scope = [moment[:8], region, "s3", "aws4_request"]
    statement = [_ALGORITHM, moment, "/".join(scope), hashlib.sha256("\n".join(request).encode()).hexdigest()]
    digest = f"AWS4{keys.secret_key}".encode()
    for text in (*scope, "\n".join(statement)):
        digest = hmac.digest(digest, text.encode(), "sha256")
    credential = "/".join([keys.access_key, *scope])
    authorization = f"{_ALGORITHM} Credential={credential}, SignedHeaders={';'.join(names)}, Signature={digest.hex()}"
    return {**signed, "authorization": authorization}
