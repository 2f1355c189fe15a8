"""The connection options, checked without any traffic."""

from __future__ import annotations

import math
import re
import ssl
from dataclasses import dataclass, replace
from typing import Any

from .._errors import LifeboatError
from .._types import Json
from . import endpoint, proxies, trust
from .endpoint import Endpoint
from .failures import invalid
from .signing import Keys

OPTIONS: dict[str, dict[str, Any]] = {
    "endpoint_url": {"type": "str"},
    "bucket": {"type": "str"},
    "prefix": {"type": "str"},
    "region": {"type": "str"},
    "access_key": {"type": "str", "no_log": True},
    "secret_key": {"type": "str", "no_log": True},
    "session_token": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool", "default": True},
    "aws_ca_bundle": {"type": "str"},
    "insecure": {"type": "bool", "default": False},
    "proxy": {"type": "str", "no_log": True},
    "no_proxy": {"type": "str"},
    "bucket_lookup": {"type": "str", "default": "auto", "choices": ["auto", "dns", "path"]},
    "instance_profile": {"type": "bool", "default": False},
    "timeout": {"type": "float", "default": 60.0},
}
# The proxy's URL may hold a password.
SECRETS = tuple(name for name, option in OPTIONS.items() if option.get("no_log"))
REGION = re.compile(r"[\w.:-]{1,64}", re.ASCII)

_BUCKET = re.compile(r"(?!.*(?:\.\.|\.-|-\.))(?!(?:\d+\.){3}\d+$)[A-Za-z0-9][\w.:-]{1,61}[A-Za-z0-9]", re.ASCII)
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "y", "t", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "f", "0"), False),
}


@dataclass(frozen=True, repr=False)
class Settings:
    endpoint: Endpoint
    bucket: str
    # Empty, or ending in a slash.
    folder: str
    # Empty if the server has to be asked.
    region: str
    lookup: str
    keys: Keys | None
    instance_profile: bool
    tls: ssl.SSLContext | None
    proxy: str
    no_proxy: str
    timeout: float

    def route(self, region: str) -> tuple[Endpoint, proxies.Proxy | None]:
        """The host that serves the bucket, and the proxy on the way there."""
        target = self.endpoint.in_region(region)
        if self.lookup == "dns":
            target = replace(target, host=f"{self.bucket}.{target.host}")
        return target, proxies.choose(target, self.proxy, self.no_proxy)


def parse(options: Json) -> Settings:
    bucket = _bucket(_text(options, "bucket"))
    server = _endpoint(_text(options, "endpoint_url"), _flag(options, "insecure"))
    region = _text(options, "region") or server.region
    if region and not REGION.fullmatch(region):
        raise invalid(f"{region!r} is not a region's name.", "Set region to a name such as eu-west-1, or omit it.")
    validate = _flag(options, "validate_certs")
    settings = Settings(
        endpoint=server,
        bucket=bucket,
        folder=folder(_text(options, "prefix")),
        region=region,
        lookup=_lookup(_text(options, "bucket_lookup").lower(), server, bucket),
        keys=_keys(*(_text(options, name) for name in ("access_key", "secret_key", "session_token"))),
        instance_profile=_flag(options, "instance_profile"),
        tls=trust.context(_text(options, "aws_ca_bundle"), validate) if server.scheme == "https" else None,
        proxy=_text(options, "proxy"),
        no_proxy=_text(options, "no_proxy"),
        timeout=_timeout(_text(options, "timeout")),
    )
    # Refuses a bad proxy now, rather than in the middle of a runbook.
    settings.route(region)
    return settings


def folder(prefix: str) -> str:
    parts = [part for part in prefix.split("/") if part not in ("", ".")]
    if ".." in parts or "://" in prefix or not prefix.isprintable():
        raise invalid(f"{prefix!r} is not a folder in a bucket.", "Set prefix to a folder such as etcd/prod.")
    return "".join(f"{part}/" for part in parts)


def _text(options: Json, name: str) -> str:
    value = options.get(name)
    if isinstance(value, list) and name == "no_proxy":
        value = ",".join(map(str, value))
    if isinstance(value, (list, dict)):
        raise invalid(f"{name} is a list or a mapping.", f"Set {name} to a single value.")
    return ("" if value is None else str(value).strip()) or str(OPTIONS[name].get("default", ""))


def _flag(options: Json, name: str) -> bool:
    value = _BOOLEANS.get(_text(options, name).lower())
    if value is None:
        raise invalid(f"{name} is neither true nor false.", f"Set {name} to true or false.")
    return value


def _timeout(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise invalid(f"timeout is {text}.", "Set timeout to a number of seconds above zero.")
    return seconds


def _bucket(name: str) -> str:
    if not name:
        raise LifeboatError(
            "The S3 bucket's name is empty.", "Set bucket (etcd-s3-bucket in RKE2 and K3s).", "s3_bucket_empty"
        )
    if not _BUCKET.fullmatch(name):
        raise invalid(
            f"{name!r} is not a bucket's name.",
            "Set bucket to the name alone: 3 to 63 letters, digits, dots and hyphens. A folder goes into prefix.",
        )
    return name


def _endpoint(text: str, insecure: bool) -> Endpoint:
    if "@" in text:
        raise invalid("endpoint_url holds a login.", "Remove it, and set access_key and secret_key.")
    return endpoint.parse(text or endpoint.AWS, "endpoint_url", "http" if insecure else "https")


def _lookup(style: str, server: Endpoint, bucket: str) -> str:
    if style not in OPTIONS["bucket_lookup"]["choices"]:
        raise invalid(f"bucket_lookup is {style!r}.", "Set bucket_lookup to auto, dns or path.")
    style = server.lookup_for(bucket) if style == "auto" else style
    if style == "dns" and (server.address or ":" in bucket):
        raise invalid(f"{bucket}.{server.host} cannot be a host name.", "Set bucket_lookup to path.")
    return style


def _keys(access_key: str, secret_key: str, session_token: str) -> Keys | None:
    if not (access_key or secret_key or session_token):
        return None
    for name, value in (("access_key", access_key), ("secret_key", secret_key)):
        if not value:
            raise invalid(f"The S3 credentials lack {name}.", "Set both access_key and secret_key.")
    return Keys(access_key, secret_key, session_token)
