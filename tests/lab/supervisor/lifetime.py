"""Background work, waiting, telling systemd, and ending the process from any thread."""

from __future__ import annotations

import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import NoReturn, TypeVar

from . import log
from .gates import Release
from .log import Fatal, Shutdown

T = TypeVar("T")

at_exit: list[Callable[[], object]] = []
ending = threading.Event()
_endings: list[BaseException] = []
_asked = threading.Event()


def end(reason: BaseException) -> None:
    """The first reason counts."""
    _endings.append(reason)
    _asked.set()


def spawn(work: Callable[[], object]) -> None:
    def guarded() -> None:
        try:
            work()
        except Exception as error:
            end(error)

    threading.Thread(target=guarded, daemon=True).start()


def repeat(work: Callable[[], object], interval: float) -> None:
    """In the background, for ever. An OSError is worth another try."""

    def loop() -> None:
        said = ""
        while not ending.is_set():
            try:
                work()
            except OSError as error:
                if str(error) != said:
                    log.warning(said := str(error))
            time.sleep(interval)

    spawn(loop)


def until(what: str, probe: Callable[[], T | None], interval: float = 0.2) -> T:
    """Wait without a deadline, as upstream does."""
    said = time.monotonic()
    while True:
        detail = "not ready"
        try:
            if value := probe():
                return value
        except OSError as error:
            detail = str(error)
        if time.monotonic() - said > 5:
            log.info(f"{what}: {detail}")
            said = time.monotonic()
        time.sleep(interval)


def notify() -> None:
    if address := os.environ.pop("NOTIFY_SOCKET", ""):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(b"READY=1\n", address.replace("@", "\0", 1))


def run(work: Callable[[], object], release: Release) -> NoReturn:
    """Start `work`, and stay until something asks for the end."""
    spawn(work)
    _asked.wait()
    ending.set()
    reason = _endings[0]
    if not isinstance(reason, Shutdown):
        if not isinstance(reason, (Fatal, OSError)):
            traceback.print_exception(type(reason), reason, reason.__traceback__)
        log.line("fatal", f"Error: {reason}")
    elif release.has("shutdown logs an error"):
        log.error(f'Shutdown request received: "{reason}"')
    else:
        log.info(reason)
    for step in reversed(at_exit):
        step()
    sys.stderr.flush()
    os._exit(0 if isinstance(reason, Shutdown) else 1)
