"""Run programs, wait for conditions and do things side by side."""

from __future__ import annotations

import shlex
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tests.lab.errors import LabError

T = TypeVar("T")
R = TypeVar("R")


class CommandError(LabError):
    """A program exited with a status other than 0."""

    def __init__(self, result: subprocess.CompletedProcess[str]) -> None:
        output = (result.stdout[-2000:] + result.stderr[-2000:]).strip()
        super().__init__(f"{shlex.join(result.args)} exited with {result.returncode}:\n{output}")
        self.returncode = result.returncode
        self.stdout = result.stdout
        self.stderr = result.stderr


def execute(
    *argv: object, check: bool = True, input: str | bytes | None = None, timeout: float = 600, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Run a program with its output captured. Bytes that are not UTF-8, as in etcd's values, survive as surrogates."""
    args = [str(arg) for arg in argv]
    stdin = input.encode(errors="surrogateescape") if isinstance(input, str) else input or b""
    try:
        raw = subprocess.run(args, input=stdin, capture_output=True, timeout=timeout, **options)
    except subprocess.TimeoutExpired:
        raise LabError(f"{shlex.join(args)} did not finish within {timeout:g} s") from None
    stdout, stderr = (stream.decode(errors="surrogateescape") for stream in (raw.stdout, raw.stderr))
    result = subprocess.CompletedProcess(args, raw.returncode, stdout, stderr)
    if check and result.returncode:
        raise CommandError(result)
    return result


def run(*argv: object, **options: Any) -> str:
    """Like `execute`, but return only the standard output."""
    return execute(*argv, **options).stdout


def wait_for(what: str, probe: Callable[[], T], timeout: float, interval: float = 0.25) -> T:
    """Return the first true value of `probe`. A LabError or OSError from it means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        detail = ""
        try:
            if value := probe():
                return value
        except (LabError, OSError) as error:
            detail = f": {error}"
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout:g} s for {what}{detail}")
        time.sleep(interval)


def each(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Call `function` on all items at once. Every call ends before the first error is raised."""
    with ThreadPoolExecutor(max_workers=16) as pool:
        futures = [pool.submit(function, item) for item in items]
    return [future.result() for future in futures]
