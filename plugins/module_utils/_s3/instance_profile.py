"""Temporary keys from the EC2 instance metadata service, version 2."""

from __future__ import annotations

import json
import os
import time
from urllib.parse import quote

from .._errors import LifeboatError
from . import documents, endpoint, transport
from .signing import Keys

_SERVICE = "http://169.254.169.254"
_ROLES = "/latest/meta-data/iam/security-credentials/"
_FIX = "Attach an IAM role to this instance, or set access_key and secret_key instead of instance_profile."
_SILENCE = 2.0
# EC2 offers new keys at least this many seconds before the old ones expire.
_RENEWAL = 300


class InstanceProfile:
    def __init__(self) -> None:
        self._keys: Keys | None = None
        self._expiry = 0

    def keys(self) -> Keys:
        if self._keys is None or time.time() > self._expiry - _RENEWAL:
            try:
                self._keys, self._expiry = _fetch()
            except LifeboatError as error:
                if self._keys is None or time.time() > self._expiry:
                    raise LifeboatError(
                        f"The instance profile gave no keys. {error.message}", _FIX, "s3_denied"
                    ) from None
        return self._keys


def _fetch() -> tuple[Keys, int]:
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        raise LifeboatError("AWS_EC2_METADATA_DISABLED is true.")
    variable = "AWS_EC2_METADATA_SERVICE_ENDPOINT"
    service = endpoint.parse(os.environ.get(variable) or _SERVICE, variable, "http")
    if service.scheme != "http":
        raise LifeboatError(f"{variable} is not an http:// address.")
    # Never through a proxy, which would see the keys or answer with its own.
    route = transport.Route(service, None, None, _SILENCE)

    def ask(method: str, path: str, headers: dict[str, str]) -> str:
        with transport.exchange(route, method, path, {"Host": service.authority, **headers}) as response:
            if response.status != 200:
                raise LifeboatError(f"{route}{path} answered HTTP {response.status}.")
            return response.read(1 << 16).decode(errors="replace").strip()

    token = ask("PUT", "/latest/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60", "Content-Length": "0"})
    session = {"X-aws-ec2-metadata-token": token}
    role = ask("GET", _ROLES, session).partition("\n")[0]
    try:
        found = json.loads(ask("GET", _ROLES + quote(role, safe="+=,@"), session))
        keys = Keys(found["AccessKeyId"], found["SecretAccessKey"], found["Token"])
        return keys, documents.iso_time(found["Expiration"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LifeboatError(f"{route} answered with something else.") from None
