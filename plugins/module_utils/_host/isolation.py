"""Keeping a process, and all that it starts, away from production on the same host."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import signal
import socket
import struct

from . import files

_CLONE_NEWNET = 0x40000000
_PR_SET_PDEATHSIG = 1
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_NICENESS = 10


def _libc(function: str, *arguments: int) -> bool:
    try:
        import ctypes  # Some minimal Pythons are built without it.

        return bool(getattr(ctypes.CDLL(None), function)(*arguments) == 0)
    except (ImportError, OSError, AttributeError):
        return False


def leave_network() -> bool:
    """Move this thread to a network of its own, with nothing but a loopback. Returns False where it may not."""
    if not _libc("unshare", _CLONE_NEWNET):
        return False
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return True


def give_way() -> None:
    """Take a small share of a busy CPU and disk, and be the first to go if memory runs out."""
    with contextlib.suppress(OSError):
        # The kernel derives the I/O priority from this one.
        os.setpriority(os.PRIO_PROCESS, 0, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w", encoding="ascii") as score:
        score.write("1000")


def end_with_parent() -> None:
    """Call it in a child, before it starts its program."""
    _libc("prctl", _PR_SET_PDEATHSIG, int(signal.SIGKILL))


def available_memory() -> int | None:
    found = re.search(r"^MemAvailable: +(\d+) kB", files.read_text("/proc/meminfo") or "", re.MULTILINE)
    return int(found[1]) << 10 if found else None


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])
