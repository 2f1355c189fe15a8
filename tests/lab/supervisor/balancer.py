"""A TCP load balancer on loopback, which remembers its servers across restarts."""

from __future__ import annotations

import contextlib
import json
import select
import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from . import lifetime, log
from .node import Node, write


class Servers:
    """Addresses as host:port. The cache counts only while the URL is unchanged."""

    def __init__(self, node: Node, service: str, url: str) -> None:
        self._file = node.agent / f"etc/{node.product}-{service}-load-balancer.json"
        self._url = url
        self._known: list[str] = []
        with contextlib.suppress(OSError, ValueError):
            cache = json.loads(self._file.read_text())
            self._known = cache["ServerAddresses"] if cache["ServerURL"] == url else []

    def candidates(self) -> list[str]:
        return list(dict.fromkeys([*self._known, *([urlsplit(self._url).netloc] if self._url else [])]))

    def update(self, addresses: Sequence[str]) -> None:
        if addresses and set(addresses) != set(self._known):
            self._known = sorted(addresses)
            log.info(f"Updated load balancer {self._file.stem} server addresses -> {self._known}")
            write(self._file, json.dumps({"ServerURL": self._url, "ServerAddresses": self._known}, indent=2))

    def demote(self, address: str) -> None:
        self._known = sorted(self._known, key=address.__eq__)

    def serve(self, port: int) -> None:
        listen("127.0.0.1", port, self._forward)

    def _forward(self, client: socket.socket) -> None:
        for address in self.candidates():
            host, _, port = address.rpartition(":")
            try:
                server = socket.create_connection((host, int(port)), timeout=1)
            except OSError:
                self.demote(address)
                continue
            with server:
                # A server that lost power must not hold its clients for long.
                server.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 5000)
                splice(client, server)
            return


def listen(host: str, port: int, handle: Callable[[socket.socket], None]) -> None:
    listener = socket.create_server((host, port), backlog=256)

    def serve(connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            handle(connection)

    def accept() -> None:
        while True:
            threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    lifetime.spawn(accept)


def splice(one: socket.socket, other: socket.socket) -> None:
    """Copy both ways until either side closes. In one thread, because a TLS socket cannot be shared."""
    other.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while True:
        buffered = [end for end in (one, other) if isinstance(end, ssl.SSLSocket) and end.pending()]
        for source in buffered or select.select([one, other], [], [])[0]:
            source.setblocking(False)
            try:
                data = source.recv(65536)
            except (ssl.SSLWantReadError, BlockingIOError):
                continue
            if not data:
                return
            target = other if source is one else one
            target.setblocking(True)
            target.sendall(data)
