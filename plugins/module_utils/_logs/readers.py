"""The lines of a journal, a file or a container, newest first."""

from __future__ import annotations

import collections
import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator, Sequence

from .._errors import LifeboatError
from .._host import commands, docker

_BLOCK = 2**20
# Docker cannot read backwards, so this many lines are held in memory.
CONTAINER_LINES = 100_000


def _output(argv: Sequence[str], seconds: float) -> Iterator[str]:
    """Both streams: a container logs to either."""
    if not (program := commands.which(argv[0])):
        raise LifeboatError(f"This host has no {argv[0]}.")
    with subprocess.Popen(
        [program, *argv[1:]], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        timer = threading.Timer(seconds, process.kill)
        timer.start()
        try:
            line, output = "", process.stdout
            while output and (raw := output.readline(_BLOCK)):
                yield (line := raw.decode(errors="replace"))
            code = process.wait()
        finally:
            timer.cancel()
            process.kill()
    if code < 0:
        raise LifeboatError(f"`{argv[0]}` did not finish within {seconds:.0f} s.")
    if code:
        raise LifeboatError(f"`{argv[0]}` exited with {code}: {line.strip() if len(line) < 500 else ''}")


def journal(unit: str, since: float, seconds: float) -> Iterator[str]:
    argv = ["journalctl", f"--unit={unit}", f"--since=@{since:.0f}", "--reverse", "--output=short-iso", "--utc"]
    message: list[str] = []
    for line in _output([*argv, "--all", "--quiet", "--no-pager"], seconds):
        # The further lines of one message are indented, and are not reversed.
        if not line.startswith(" "):
            yield from reversed(message)
            message = []
        message.append(line)
    yield from reversed(message)


def container(name: str, since: float, seconds: float) -> Iterator[str]:
    if not docker.runs():
        raise LifeboatError("Docker is stopped. Asking it would start it, and with it etcd.")
    argv = ["docker", "logs", "--timestamps", f"--since={since:.0f}", f"--tail={CONTAINER_LINES}", name]
    try:
        yield from reversed(collections.deque(_output(argv, seconds), CONTAINER_LINES))
    except LifeboatError as error:
        # Each role has its own containers, and a restore removes them all.
        if "no such container" not in error.message.lower():
            raise


def _backwards(path: str) -> Iterator[str]:
    with open(path, "rb") as file:
        position, rest = file.seek(0, os.SEEK_END), b""
        while position:
            size = min(position, _BLOCK)
            position = file.seek(position - size)
            rest, *whole = (file.read(size) + rest[:_BLOCK]).split(b"\n")
            yield from (line.decode(errors="replace") for line in reversed(whole))
        yield rest.decode(errors="replace")


def files(paths: Sequence[str], since: float) -> Iterator[str]:
    """As one log: a pod has a file for each start and each rotation."""
    written = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            written[path] = os.path.getmtime(path)
    for path in sorted(written, key=written.__getitem__, reverse=True):
        if written[path] >= since and os.path.isfile(path) and not path.endswith((".gz", ".tmp")):
            with contextlib.suppress(FileNotFoundError):
                yield from _backwards(path)
