"""Usage: python -m tests.lab.systemd.manager ROOT. Boots a host and serves systemctl until standard input closes.

The pipe closes however the test process ends, so not even a SIGKILL of that process leaves a service behind.
"""

from __future__ import annotations

import contextlib
import dataclasses
import marshal
import os
import select
import signal
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.lab.systemd import processes
from tests.lab.systemd.units import WANTS
from tests.lab.systemd.verbs import Reply, Services, perform

_FINISHED = object()


def _converse(services: Services, connection: socket.socket) -> Iterator[None]:
    with connection:
        reply = Reply()
        try:
            with connection.makefile("rb") as request:
                argv = marshal.load(request)
            yield from perform(services, argv, reply)
        except (OSError, EOFError, ValueError, KeyError) as error:
            reply.fail(f"The systemd stand-in cannot do this: {error!r}")
        # As with systemd, a job goes on when the systemctl that asked for it has been killed.
        with contextlib.suppress(OSError):
            connection.sendall(marshal.dumps(dataclasses.asdict(reply)))


def _serve(services: Services, listener: socket.socket) -> None:
    child_exited, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake)
    conversations: list[Iterator[None]] = []
    while True:
        notifications = [service.notifications for service in services.loaded.values() if service.notifications]
        ready, _, _ = select.select([sys.stdin, listener, child_exited, *notifications], [], [], 0.1)
        if sys.stdin in ready:
            return
        if child_exited in ready:
            os.read(child_exited, 4096)
        if listener in ready:
            conversations.append(_converse(services, listener.accept()[0]))
        for service in services.loaded.values():
            service.advance()
        conversations = [talk for talk in conversations if next(talk, _FINISHED) is not _FINISHED]


def main(root: Path) -> None:
    os.chdir(root / "run/systemd")
    listener = socket.socket(socket.AF_UNIX)
    listener.bind("private")
    listener.listen()
    services = Services(root)
    try:
        for link in sorted((root / WANTS).glob("*.service")):
            if link.exists():
                services.get(link.name).enqueue("start")
        print("booted", flush=True)
        _serve(services, listener)
    finally:
        for service in services.loaded.values():
            service.kill(signal.SIGKILL)
        processes.kill_all(root)
        # Only a process that has been waited for is sure to have released its ports and locks.
        for service in services.loaded.values():
            if service.process:
                service.process.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
