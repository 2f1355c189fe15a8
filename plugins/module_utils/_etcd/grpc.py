"""One gRPC call over one connection, with the standard library alone.

gRPC is the only door that every etcd has: hosts may lack etcdctl, and the JSON gateway is often switched off.
"""

from __future__ import annotations

import io
import socket
import ssl
import struct
from collections.abc import Iterator
from typing import TypedDict
from urllib.parse import unquote

from .._errors import LifeboatError
from .._host.addresses import split_address
from . import hpack

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
_END_STREAM = _ACK = 1
_END_HEADERS = 4
_STREAM = 1
_WINDOW = 1 << 30
_HEADER_TABLE_SIZE, _INITIAL_WINDOW_SIZE = 1, 4
_VERIFY_PARTIAL_CHAIN = 0x80000  # ssl.VERIFY_X509_PARTIAL_CHAIN, which Python 3.9 does not name.


class Endpoint(TypedDict):
    url: str
    ca: str
    cert: str
    key: str


class EtcdError(LifeboatError):
    """etcd could not be reached, or refused the request."""


class EtcdDownError(EtcdError):
    """Nothing listens at the endpoint."""


def tls_context(*, ca_file: str = "", ca_data: str = "") -> ssl.SSLContext:
    """Trust the cluster's CA, like Go, and ignore names: a member's certificate need not name its loopback."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    if ca_file or ca_data:
        context.load_verify_locations(cafile=ca_file or None, cadata=ca_data or None)
        context.verify_flags |= _VERIFY_PARTIAL_CHAIN
    else:
        context.verify_mode = ssl.CERT_NONE
    return context


def _connect(endpoint: Endpoint, timeout: float) -> socket.socket:
    host, port = split_address(endpoint["url"])
    connection = socket.create_connection((host, port or 2379), timeout=min(timeout, 5))
    try:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if endpoint["url"].startswith("https"):
            context = tls_context(ca_file=endpoint["ca"])
            context.set_alpn_protocols(["h2"])
            if endpoint["cert"]:
                context.load_cert_chain(endpoint["cert"], endpoint["key"] or None, password="")
            connection = context.wrap_socket(connection, server_hostname=host)
    except OSError:
        connection.close()
        raise
    connection.settimeout(timeout)
    return connection


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _opening(endpoint: Endpoint, method: str, request: bytes) -> bytes:
    headers = {
        ":method": "POST",
        ":scheme": endpoint["url"].partition(":")[0],
        ":path": method,
        ":authority": "etcd",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    body = struct.pack(">BI", 0, len(request)) + request
    return b"".join(
        [
            _PREFACE,
            _frame(_SETTINGS, 0, 0, struct.pack(">HIHI", _HEADER_TABLE_SIZE, 0, _INITIAL_WINDOW_SIZE, _WINDOW)),
            _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", _WINDOW)),
            _frame(_HEADERS, _END_HEADERS, _STREAM, hpack.encode(headers)),
            *(_frame(_DATA, 0, _STREAM, body[start : start + 16384]) for start in range(0, len(body), 16384)),
            _frame(_DATA, _END_STREAM, _STREAM),
        ]
    )


def _read(reader: io.BufferedReader, size: int) -> bytes:
    data = reader.read(size)
    if len(data) < size:
        raise ConnectionError("the connection was closed")
    return data


def _response_body(connection: socket.socket, reader: io.BufferedReader) -> Iterator[bytes]:
    headers: dict[str, str] = {}
    unacknowledged = 0
    while True:
        head = _read(reader, 9)
        kind, flags = head[3], head[4]
        payload = _read(reader, int.from_bytes(head[:3], "big"))
        if kind == _DATA:
            yield payload
            unacknowledged += len(payload)
            if unacknowledged >= _WINDOW // 64:
                credit = struct.pack(">I", unacknowledged)
                connection.sendall(_frame(_WINDOW_UPDATE, 0, 0, credit) + _frame(_WINDOW_UPDATE, 0, _STREAM, credit))
                unacknowledged = 0
        elif kind == _HEADERS:
            headers.update(hpack.decode(payload))
        elif kind in (_SETTINGS, _PING) and not flags & _ACK:
            connection.sendall(_frame(kind, _ACK, 0, payload if kind == _PING else b""))
        elif kind == _RESET:
            raise ConnectionError("the request was reset")
        if kind in (_DATA, _HEADERS) and flags & _END_STREAM:
            break
    if headers.get("grpc-status") != "0":
        raise ValueError(unquote(headers.get("grpc-message", "")) or f"HTTP status {headers.get(':status')}")


def call(endpoint: Endpoint, method: str, request: bytes, *, timeout: float) -> Iterator[bytes]:
    """Yield each response message. The timeout bounds every silence."""
    try:
        with _connect(endpoint, timeout) as connection, connection.makefile("rb") as reader:
            connection.sendall(_opening(endpoint, method, request))
            pending = bytearray()
            for chunk in _response_body(connection, reader):
                pending += chunk
                while len(pending) >= 5 and len(pending) >= (end := 5 + int.from_bytes(pending[1:5], "big")):
                    yield bytes(pending[5:end])
                    del pending[:end]
    except ConnectionRefusedError:
        raise EtcdDownError(f"etcd does not listen at {endpoint['url']}.") from None
    except (OSError, ValueError) as error:
        raise EtcdError(f"etcd at {endpoint['url']}: {error}.") from None
