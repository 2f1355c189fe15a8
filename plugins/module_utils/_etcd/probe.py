"""Whether an etcd of this cluster runs at an address, seen from outside and without credentials."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from .._errors import LifeboatError
from .._findings import Finding, blocker
from .._host import files
from .._host.addresses import split_address
from .._types import Json
from .grpc import tls_context

DEFAULT_PORTS = (2379, 2380)
PROBE_TIMEOUT = 3
# Strongest evidence first.
_STATES = ("running", "foreign", "unknown", "refused")


def _handshake(connection: socket.socket, context: ssl.SSLContext) -> str:
    try:
        context.wrap_socket(connection).close()
    except ssl.SSLCertVerificationError as error:
        # OpenSSL checks dates only once the chain is built, so an outdated certificate is still ours.
        return "running" if error.verify_code in (9, 10) else "foreign"
    except ssl.SSLError as error:
        reason = error.reason or ""
        # Under TLS 1.2 the server demands our certificate after we have accepted its own.
        if "BAD_CERTIFICATE" in reason or "CERTIFICATE_REQUIRED" in reason:
            return "running"
        return "foreign" if reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE") else "unknown"
    except OSError:
        return "unknown"
    return "running"


def _probe_port(host: str, port: int, context: ssl.SSLContext | None, timeout: float) -> str:
    try:
        connection = socket.create_connection((host, port), timeout=timeout)
    except ConnectionRefusedError:
        return "refused"
    except (OSError, UnicodeError):
        return "unknown"
    with connection:
        return _handshake(connection, context) if context else "running"


def probe(addresses: Sequence[str], *, ports: Sequence[int], ca_data: str, timeout: float) -> dict[str, str]:
    """Map each address to its state. An address that has a port is probed on that port alone."""
    context = tls_context(ca_data=ca_data) if ca_data else None
    targets = []
    for address in addresses:
        host, own_port = split_address(address)
        targets += [(address, host, port) for port in ([own_port] if own_port else ports)]
    with ThreadPoolExecutor(max_workers=32) as pool:
        states = list(pool.map(lambda target: _probe_port(target[1], target[2], context, timeout), targets))
    return {
        address: min((state for target, state in zip(targets, states) if target[0] == address), key=_STATES.index)
        for address in addresses
    }


def still_running(name: str, address: str, reason: str) -> Finding:
    return blocker(
        "member_running",
        f"{name} still answers at {address}, although {reason}.",
        "Add its host to the inventory and to lifeboat_removed, or power it off.",
        name,
    )


def report(*, addresses: list[str], ports: list[int], ca_cert: str | None, timeout: float) -> Json:
    """Probe what a user has typed."""
    if not ports or not all(0 < port < 65536 for port in ports) or timeout <= 0:
        raise LifeboatError("ports or timeout is out of range.", "Give ports from 1 to 65535, and a timeout above 0.")
    try:
        ca_data = "\n".join(files.read_certificates(ca_cert)) if ca_cert else ""
        if ca_cert and not ca_data:
            raise LifeboatError(f"{ca_cert} is missing or holds no certificate.", "Set ca_cert to etcd's CA file.")
        states = probe(addresses, ports=ports, ca_data=ca_data, timeout=timeout)
    except OSError as error:
        raise LifeboatError(f"Cannot use {ca_cert}: {error}.", "Set ca_cert to a CA file that can be read.") from None
    except ValueError as error:
        raise LifeboatError(f"Bad address: {error}.", "Write it as host, host:port or a URL.") from None
    running = [address for address, state in states.items() if state == "running"]
    return {"states": states, "findings": [still_running(each, each, "it should be off") for each in running]}
