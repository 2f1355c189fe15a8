"""Finding and stopping processes through /proc, whatever container runtime started them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import signal
import time
from collections.abc import Callable, Sequence

from .._errors import LifeboatError
from .addresses import split_address

_KILL_WAIT = 30
_ESTABLISHED, _LISTENING = "01", "0A"


def command_line(pid: int) -> list[str]:
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            return file.read().decode(errors="replace").rstrip("\0").split("\0")
    except OSError:
        return []


def command_digest(argv: Sequence[str]) -> str:
    """Lets a command line be recognised without carrying it, and its secrets, around."""
    return hashlib.sha256("\0".join(argv).encode()).hexdigest()


def matching(wanted: Callable[[list[str]], bool]) -> list[int]:
    pids = (int(entry) for entry in os.listdir("/proc") if entry.isdigit())
    return [pid for pid in pids if (argv := command_line(pid)) and wanted(argv)]


def named(name: str) -> list[int]:
    return matching(lambda argv: os.path.basename(argv[0]) == name)


def same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def owner(pid: int) -> int | None:
    try:
        return os.stat(f"/proc/{pid}").st_uid
    except OSError:
        return None


def on_host_network(pid: int) -> bool:
    return same_file(f"/proc/{pid}/ns/net", "/proc/self/ns/net")


def open_files(pid: int) -> dict[str, str]:
    """Map each /proc link of a process's open files to the name under which the process knows the file."""
    links = {}
    with contextlib.suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                links[f"/proc/{pid}/fd/{descriptor}"] = os.readlink(f"/proc/{pid}/fd/{descriptor}")
    return links


def _local_addresses(pid: int, state: str) -> list[str]:
    """Of the process's TCP sockets in that state, as the kernel writes them."""
    sockets, found = set(open_files(pid).values()), []
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/net/{table}", encoding="ascii") as rows:
            found += [row[1] for row in map(str.split, rows) if row[3] == state and f"socket:[{row[9]}]" in sockets]
    return found


def listens_on(pid: int, url: str) -> bool:
    return any(each.endswith(f":{split_address(url)[1] or 0:04X}") for each in _local_addresses(pid, _LISTENING))


def is_connected(pid: int) -> bool:
    return bool(_local_addresses(pid, _ESTABLISHED))


def age(pid: int) -> float | None:
    """Seconds since the process started, free of any change to the wall clock."""
    try:
        with open(f"/proc/{pid}/stat", encoding="utf-8", errors="replace") as file:
            ticks = int(file.read().rpartition(")")[2].split()[19])
    except (OSError, IndexError):
        return None
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


def stop(find: Callable[[], list[int]], *, grace: float, what: str) -> None:
    """Ask the processes that find returns to end, and kill those that outlast the grace period."""
    started = time.monotonic()
    asked: set[int] = set()
    while pids := find():
        waited = time.monotonic() - started
        if waited > grace + _KILL_WAIT:
            raise LifeboatError(
                f"{what} still runs as process {pids[0]} after SIGKILL: it is stuck in the kernel or being restarted.",
                f"Look at `ps -o pid,ppid,stat,cmd -p {pids[0]}`, or reboot the host, which stays fenced.",
            )
        for pid in pids:
            if waited >= grace or pid not in asked:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL if waited >= grace else signal.SIGTERM)
                asked.add(pid)
        time.sleep(0.05)
