"""Which proxy a request takes. The rules are Go's, so that it is the one that RKE2 and K3s take."""

from __future__ import annotations

import base64
import contextlib
import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from . import endpoint
from .endpoint import Endpoint
from .failures import invalid


@dataclass(frozen=True)
class Proxy:
    endpoint: Endpoint
    # The option or variable that named it.
    source: str
    headers: dict[str, str] = field(repr=False)


def choose(target: Endpoint, proxy: str, no_proxy: str) -> Proxy | None:
    source = "proxy"
    if not proxy:
        if target.host == "localhost" or (target.address and target.address.is_loopback):
            return None
        source, proxy = _variable(f"{target.scheme}_proxy")
        no_proxy = no_proxy or _variable("no_proxy")[1]
    if proxy in ("", "none") or any(_exempts(entry, target) for entry in no_proxy.lower().replace(",", " ").split()):
        return None
    return _parse(proxy, source)


def _variable(name: str) -> tuple[str, str]:
    name = name.upper() if os.environ.get(name.upper()) else name
    return name, os.environ.get(name, "").strip()


def _exempts(entry: str, target: Endpoint) -> bool:
    if entry == "*":
        return True
    if match := re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry):
        entry = match[1]
        if int(match[2]) != target.port:
            return False
    if target.address:
        with contextlib.suppress(ValueError):
            return target.address in ipaddress.ip_network(entry.strip("[]"), strict=False)
        return False
    return target.host == entry or target.host.endswith("." + entry.removeprefix("*").removeprefix("."))


def _parse(url: str, source: str) -> Proxy:
    scheme, rest = url.split("://", 1) if "://" in url else ("http", url)
    if scheme.lower() != "http":
        raise invalid(
            f"{source} is not an http:// proxy, the only kind that Lifeboat can use.",
            "Set proxy to http://HOST:PORT, or to none. TLS to the endpoint passes through it unopened.",
        )
    login, _, address = rest.rpartition("@")
    headers = {}
    if login:
        pair = unquote_to_bytes(login if ":" in login else login + ":")
        headers["Proxy-Authorization"] = "Basic " + base64.b64encode(pair).decode()
    return Proxy(endpoint.parse(address, source, "http"), source, headers)
