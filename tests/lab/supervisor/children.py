"""Programs that end with the supervisor, even if that is killed."""

from __future__ import annotations

import contextlib
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from . import lifetime, log
from .node import PROGRAMS

# Without the supervisor's own variables, so that none of these programs notifies systemd.
ENVIRONMENT = {"PATH": f"{PROGRAMS}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"}


def keep(
    argv: Sequence[str],
    output: Path | None = None,
    env: Mapping[str, str] | None = None,
    on_line: Callable[[str], None] | None = None,
    on_exit: Callable[[], None] | None = None,
    stop: signal.Signals = signal.SIGKILL,
) -> None:
    """Run a program, and again whenever it ends. It logs to `output`, or else with the supervisor."""
    running: list[subprocess.Popen[str]] = []

    def finish() -> None:
        for child in running:
            child.send_signal(stop)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(2)
            child.kill()
            child.wait()

    def loop() -> None:
        # The death signal follows the thread that forks, so this one stays.
        while not lifetime.ending.is_set():
            if output:
                output.parent.mkdir(parents=True, exist_ok=True)
            with output.open("a") if output else contextlib.nullcontext(sys.stderr) as sink:
                child = subprocess.Popen(
                    ["setpriv", "--pdeathsig=KILL", *argv],
                    env={**ENVIRONMENT, **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE if on_line else sink,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
                running[:] = [child]
                while on_line and child.stdout and (line := child.stdout.readline()):
                    sink.write(line)
                    on_line(line)
                child.wait()
            if not lifetime.ending.is_set():
                log.error(f"{argv[0]} exited with {child.returncode}")
                if on_exit:
                    on_exit()
                time.sleep(1)

    lifetime.at_exit.append(finish)
    lifetime.spawn(loop)
