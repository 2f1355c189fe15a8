"""The supervisor's port. On K3s it is the API server's port too."""

from __future__ import annotations

import base64
import http.client
import io
import json
import socket
import ssl
import tempfile
from collections.abc import Callable
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

from cryptography import x509

from . import balancer, pki, tokens
from .client import Refused, trusting
from .log import Fatal
from .node import Node

# By path: who may ask, and what answers.
Routes = dict[str, tuple[tuple[str, ...], Callable[[Any], object]]]


def serve(node: Node, routes: Routes) -> None:
    ca = (node.tls / "server-ca.crt").read_bytes()
    # Read once: a rotated token counts only after a restart.
    users = tokens.read_passwd(node.server / "cred/passwd")
    logins = {f"Basic {base64.b64encode(f'{user}:{word}'.encode()).decode()}": user for user, word in users.items()}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(node.tls / "serving-kube-apiserver.crt", node.tls / "serving-kube-apiserver.key")
    context.load_verify_locations(node.tls / "client-ca.crt")
    context.verify_mode = ssl.CERT_OPTIONAL

    @lru_cache
    def impersonate(cert: bytes | None) -> ssl.SSLContext:
        """TLS ends here, so the API server is shown a new certificate with the client's subject."""
        if not cert:
            return trusting(ca)
        with tempfile.TemporaryDirectory() as folder:
            stem = Path(folder, "client")
            pki.save(stem, *pki.issue(node.tls / "client-ca", x509.load_der_x509_certificate(cert).subject))
            return trusting(ca, stem)

    def pass_on(client: ssl.SSLSocket, received: bytes) -> None:
        if node.release.is_rke2:
            raise Refused(404, "page not found")
        if not node.has_api:
            raise Refused(503, "apiserver disabled")
        try:
            plain = socket.create_connection(("127.0.0.1", node.release.local_api_port))
        except OSError:
            raise Refused(503, "apiserver not ready") from None
        with impersonate(client.getpeercert(True)).wrap_socket(plain, server_hostname="127.0.0.1") as server:
            server.sendall(received)
            balancer.splice(client, server)

    def answer(client: ssl.SSLSocket, path: str, received: bytes) -> bytes:
        if path in ("/cacerts", "/ping"):
            return ca if path == "/cacerts" else b"pong"
        head, _, body = received.partition(b"\r\n\r\n")
        headers = http.client.parse_headers(io.BytesIO(head.partition(b"\r\n")[2]))
        while len(body) < int(headers.get("Content-Length", 0)):
            body += _receive(client)
        allowed, handler = routes[path]
        is_open = path == "/db/info" and client.getpeername()[0] == "127.0.0.1"
        if not is_open and logins.get(headers.get("Authorization", "")) not in allowed:
            raise Refused(401, "not authorized")
        try:
            return json.dumps(handler(json.loads(body or "null"))).encode()
        except (OSError, Fatal) as error:
            raise Refused(getattr(error, "status", 500), str(error)) from None

    def handle(connection: socket.socket) -> None:
        with context.wrap_socket(connection, server_side=True) as client:
            received = b""
            while b"\r\n\r\n" not in received:
                received += _receive(client)
            path = received.split(b" ")[1].decode().partition("?")[0]
            try:
                if path not in (*routes, "/cacerts", "/ping"):
                    pass_on(client, received)
                    return
                status, content = 200, answer(client, path, received)
            except Refused as error:
                status, content = error.status, str(error).encode()
            head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Length: {len(content)}\r\n"
            client.sendall(f"{head}Connection: close\r\n\r\n".encode() + content)

    balancer.listen("0.0.0.0", node.release.supervisor_port, handle)


def _receive(client: ssl.SSLSocket) -> bytes:
    if not (data := client.recv(65536)):
        raise ConnectionResetError
    return data
