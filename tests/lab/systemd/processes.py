"""What runs "on" a loopback host: every process that inherited the host's root in its environment."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from pathlib import Path

MARKER = "LIFEBOAT_HOST_ROOT"


def on_host(root: Path) -> list[int]:
    wanted = os.fsencode(f"{MARKER}={root}")
    found = []
    for entry in os.listdir("/proc"):
        with contextlib.suppress(OSError):
            if entry.isdigit() and wanted in Path("/proc", entry, "environ").read_bytes().split(b"\0"):
                found.append(int(entry))
    return found


def kill_all(root: Path) -> None:
    """End them as a power cut would, modules and their detached children included."""
    deadline = time.monotonic() + 30
    while pids := on_host(root):
        if time.monotonic() > deadline:
            raise TimeoutError(f"processes {pids} of {root} survive SIGKILL")
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)
