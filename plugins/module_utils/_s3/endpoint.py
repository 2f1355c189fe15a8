"""The server's address, and how a bucket is addressed on it."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from .failures import invalid

AWS = "s3.amazonaws.com"
DEFAULT_REGION = "us-east-1"
_AWS_REGION = r"[a-z]{2,4}(?:-[a-z]+)+-\d+"
_AWS_REGIONAL = re.compile(
    rf"(?:(?:bucket|accesspoint)\.vpce-[^.]+\.)?s3(?:-fips)?(?:\.dualstack)?[.-]({_AWS_REGION})"
    r"(?:\.vpce)?\.amazonaws\.com(?:\.cn)?"
)
_HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    host: str
    port: int

    @property
    def host_and_port(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        """The Host header, which is signed. Servers drop a default port before they check it."""
        return self.host_and_port.removesuffix(":443" if self.scheme == "https" else ":80")

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            return ipaddress.ip_address(self.host)
        except ValueError:
            return None

    @property
    def region(self) -> str:
        """The region that an AWS host name holds, if any."""
        match = _AWS_REGIONAL.fullmatch(self.host)
        return match[1] if match else ""

    def in_region(self, region: str) -> Endpoint:
        """AWS's global name only redirects to a bucket in another region, so go there at once."""
        if self.host != AWS or region == DEFAULT_REGION or not re.fullmatch(_AWS_REGION, region):
            return self
        return replace(self, host=f"s3.{region}.amazonaws.com" + (".cn" if region.startswith("cn-") else ""))

    def lookup_for(self, bucket: str) -> str:
        """What bucket_lookup: auto means here."""
        # A wildcard certificate covers one label only.
        if self.scheme == "https" and "." in bucket:
            return "path"
        known = self.host in (AWS, "s3-external-1.amazonaws.com", "storage.googleapis.com")
        return "dns" if known or self.region or self.host.endswith(".aliyuncs.com") else "path"


def parse(text: str, option: str, default_scheme: str) -> Endpoint:
    """The text may hold a password, so no message repeats it."""
    fix = f"Set {option} to HOST, HOST:PORT or {default_scheme}://HOST:PORT, with an IPv6 address in brackets."
    try:
        parts = urlsplit(text if "://" in text else f"{default_scheme}://{text}")
        port = parts.port
    except ValueError:
        raise invalid(f"{option} has no valid host and port.", fix) from None
    if parts.scheme not in ("http", "https"):
        raise invalid(f"{option} has a scheme other than http and https.", fix)
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise invalid(f"{option} has a path or a query.", fix)
    endpoint = Endpoint(parts.scheme, parts.hostname or "", port or (443 if parts.scheme == "https" else 80))
    if port == 0 or not (endpoint.address or _HOST_NAME.fullmatch(endpoint.host)):
        raise invalid(f"{option} has no valid host and port.", fix)
    return endpoint
