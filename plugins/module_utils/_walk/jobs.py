"""Work that outlives the controller: detached from the session, under a flock, and reporting through a file."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Callable

from .._errors import LifeboatError, failure
from .._host import files
from .._types import Json, Progress
from .workspace import Workspace

Work = Callable[[Progress], Json]
_PROGRESS_INTERVAL = 1.0
_KEEP_UNCOLLECTED = 7 * 86400


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class _Status:
    """One line of JSON after another in a file that the job keeps locked while it lives."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._last = ("", 0.0)

    def write(self, entry: Json) -> None:
        # On a full disk the job must still run to its end.
        with contextlib.suppress(OSError):
            os.write(self._descriptor, b"\n" + json.dumps(entry).encode())

    def progress(self, text: str) -> None:
        phase, now = text.partition(" ")[0], time.monotonic()
        if phase != self._last[0] or now - self._last[1] >= _PROGRESS_INTERVAL:
            self._last = (phase, now)
            self.write({"progress": text})


def _run_locked(lock_path: str, work: Work, status: _Status, timeout: float) -> None:
    try:
        lock = os.open(lock_path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + timeout
        while not _try_lock(lock):
            status.progress("waiting for an earlier run's step to end")
            if time.monotonic() > deadline:
                raise LifeboatError(f"Another run still holds {lock_path}.", "Wait for it to end.", "locked")
            time.sleep(0.1)
        status.write({"result": work(status.progress)})
    except Exception as error:
        status.write({"error": failure(error)})


def _detach(run: Callable[[], None], kept: int) -> None:
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            null = os.open(os.devnull, os.O_RDWR)
            for standard in range(3):
                os.dup2(null, standard)
            # Whoever reads the caller's output would otherwise wait for this process.
            for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, null, kept}:
                os.dup2(null, descriptor, inheritable=False)
            os.chdir("/")
            run()
    finally:
        os._exit(0)


def _last_entry(path: str) -> Json:
    with open(path, "rb") as file:
        for line in reversed(file.read().splitlines()):
            with contextlib.suppress(ValueError):
                return dict(json.loads(line))
    return {"progress": "starting"}


def _forget_old(folder: str) -> None:
    for name in files.list_folder(folder):
        with contextlib.suppress(OSError):
            if name.endswith(".job") and time.time() - os.path.getmtime(f"{folder}/{name}") > _KEEP_UNCOLLECTED:
                os.unlink(f"{folder}/{name}")


def _status_file(workspace: Workspace, name: str) -> str:
    return os.path.join(workspace.jobs, f"{name}.job")


def is_alive_or_succeeded(workspace: Workspace, name: str) -> bool:
    """One that has failed unseen is forgotten, so that the next `run` tries again."""
    path = _status_file(workspace, name)
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as watched:
        if not _try_lock(watched.fileno()) or "result" in _last_entry(path):
            return True
        os.unlink(path)
    return False


def run(workspace: Workspace, name: str, work: Work, *, lock: str, timeout: float, patience: float) -> Json:
    """Start the job unless it exists, and wait a little. Returns its `result`, its `error` or its `progress`."""
    workspace.create()
    files.make_folder(workspace.jobs)
    path = _status_file(workspace, name)
    if not os.path.exists(path):
        _forget_old(workspace.jobs)
        own = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
        fcntl.flock(own, fcntl.LOCK_EX)
        _detach(lambda: _run_locked(os.path.join(workspace.jobs, f"{lock}.lock"), work, _Status(own), timeout), own)
        os.close(own)
    deadline = time.monotonic() + patience
    with open(path, "rb") as watched:
        while not (ended := _try_lock(watched.fileno())) and time.monotonic() < deadline:
            time.sleep(0.02)
    entry = _last_entry(path)
    if not ended:
        return entry if "progress" in entry else {"progress": "finishing"}
    os.unlink(path)
    if "progress" in entry:
        message = (
            f"The step ended without a result while {entry['progress']}: it was killed, or {workspace.root} is full."
        )
        return {"error": failure(LifeboatError(message, "Check the host's memory and disk."))}
    return entry
