"""Let the lab's hosts reach a port on this machine's loopback. They have no route out of their own network."""

from __future__ import annotations

import socket
import sys
import threading
from contextlib import suppress

from tests.lab.commands import run
from tests.lab.nspawn import Lab

# A socket stays in the network namespace that it was made in, whoever holds it.
_LISTEN = """
import socket, sys
listener = socket.create_server((sys.argv[1], 0))
socket.send_fds(socket.socket(fileno=int(sys.argv[2])), [b"."], [listener.fileno()])
"""


class Relay:
    def __init__(self, lab: Lab, port: int) -> None:
        self._lab, self._port = lab, port

    def __enter__(self) -> Relay:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            channel = theirs.fileno()
            run(
                *self._lab.in_network(), sys.executable, "-ISc", _LISTEN, self._lab.gateway, channel, pass_fds=[channel]
            )
            self._listener = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        self._listener.set_inheritable(False)
        self.url = f"https://{self._lab.gateway}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._port)) as server:
            answers = threading.Thread(target=_pump, args=(server, client), daemon=True)
            answers.start()
            _pump(client, server)
            answers.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
