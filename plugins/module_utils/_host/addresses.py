"""Network addresses."""

from __future__ import annotations

import contextlib
import fcntl
import ipaddress
import re
import socket
from urllib.parse import urlsplit

_GET_ADDRESS = 0x8915  # SIOCGIFADDR


def local_addresses() -> list[str]:
    with open("/proc/net/fib_trie", encoding="ascii") as routes:
        found = set(re.findall(r"-- ([\d.]+)\n(?:\s+/.*\n)*?\s+/32 host LOCAL", routes.read()))
    with contextlib.suppress(FileNotFoundError), open("/proc/net/if_inet6", encoding="ascii") as interfaces:
        found.update(str(ipaddress.IPv6Address(int(line.split()[0], 16))) for line in interfaces)
    return sorted(address for address in found if not is_loopback(address) and not address.startswith("fe80:"))


def default_address() -> str | None:
    """The IPv4 address of the interface that has the default route."""
    with contextlib.suppress(OSError), open("/proc/net/route", encoding="ascii") as table:
        defaults = [row for row in map(str.split, table) if row[1] == row[7] == "00000000"]
        for row in sorted(defaults, key=lambda row: int(row[6])):
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
                return socket.inet_ntoa(fcntl.ioctl(handle, _GET_ADDRESS, row[0].encode().ljust(40, b"\0"))[20:24])
    return None


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def is_ip(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False


def split_address(text: str) -> tuple[str, int | None]:
    """Split a URL, `host:port`, `[v6]:port` or a bare host. Raises ValueError."""
    text = text.strip()
    if is_ip(text):
        return text, None
    parts = urlsplit(text if "//" in text else f"//{text}")
    if not parts.hostname:
        raise ValueError(f"{text!r} names no host")
    return parts.hostname, parts.port


def join_address(host: str, port: int | str | None) -> str:
    bracketed = f"[{host}]" if ":" in host else host
    return f"{bracketed}:{port}" if port else bracketed


def url_address(url: str) -> str:
    return join_address(*split_address(url))


def resolve(address: str) -> set[str]:
    """Return `host:port` with each of the host's IP addresses, or nothing if it has none."""
    host, port = split_address(address)
    try:
        return {join_address(str(entry[4][0]), port) for entry in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()
