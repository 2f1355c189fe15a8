"""What the two throw-away servers share: they end with the drill, and admit only the holder of its own key."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .._errors import LifeboatError
from .._host import commands, files, isolation
from .._host.waiting import retry
from .._units import parse_version

_TAIL = 1 << 16
_FATAL = re.compile(r'^(F\d{4} |panic|Error|flag provided)|"level":"(fatal|panic)"|"command failed"| C \| ')


@dataclass
class Site:
    folder: str
    timeout: float

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def write(self, name: str, text: str) -> str:
        files.write_atomically(self.path(name), text.encode())
        return self.path(name)

    @property
    def cert(self) -> str:
        """Made for this drill alone. It is its own CA, and stands for both servers and their clients."""
        return self.path("drill.crt")

    @property
    def key(self) -> str:
        return self.path("drill.key")


def version_of(program: str) -> str:
    fix = "Check that it runs on this host, and that lifeboat_state_dir is not mounted noexec."
    if not commands.is_binary(program):
        raise LifeboatError(f"No {os.path.basename(program)} binary was found there.", fix)
    return ".".join(map(str, parse_version(commands.run([program, "--version"], timeout=120, fix=fix))))


def _last_words(log: str) -> str:
    with open(log, "rb") as file:
        file.seek(max(0, os.path.getsize(log) - _TAIL))
        lines = file.read().decode(errors="replace").strip().splitlines() or ["no message"]
    return next((line for line in lines if _FATAL.search(line)), lines[-1])[:400]


@contextlib.contextmanager
def running(site: Site, name: str, argv: list[str], ask: Callable[[], object]) -> Iterator[None]:
    """Enter once ask stops raising LifeboatError. The log goes with the folder, so an error quotes it."""
    log, fix = site.path(f"{name}.log"), f"Check that this {name} is of the snapshot's release, and the host's memory."
    environment = {"GOMAXPROCS": str(max(1, len(os.sched_getaffinity(0)) // 2))}
    child = isolation.end_with_parent
    with commands.started(argv, log, env=environment, folder=site.folder, in_child=child) as process:
        try:
            what = f"the throw-away {name}"
            retry(lambda: process.poll() is None and ask(), timeout=site.timeout, what=what, fix=fix, pause=0.1)
            if process.poll() is None:
                yield
                return
        except LifeboatError:
            if commands.exit_code(process, 0.2) is None:
                raise
        raise LifeboatError(f"The throw-away {name} ended with {process.returncode}: {_last_words(log)}", fix)
