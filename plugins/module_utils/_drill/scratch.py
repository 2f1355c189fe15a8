"""A drill's private folder. A detached keeper removes it at its deadline, whatever becomes of the controller."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from .._errors import LifeboatError
from .._host import commands, files, mounts
from .._types import Json
from .._walk import jobs
from .._walk.workspace import Workspace

PREFIX = "drill-"
_KEEPER = "keeper"
_PAUSE = 0.2


class Scratch:
    def __init__(self, state_dir: str, name: str) -> None:
        self._workspace = Workspace(state_dir)
        self._area = os.path.join(state_dir, "scratch")
        self.folder = os.path.join(self._area, name)
        self.handover = self._workspace.handover(name)
        # Its modification time is the deadline.
        self._expiry = self.path("expires")

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """So that a folder whose keeper has yet to start is not taken for an abandoned one."""
        descriptor = os.open(self._workspace.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def hold(self, seconds: float) -> None:
        """Make the folder if need be, and keep it for this long from now."""
        self._workspace.create()
        with self._alone():
            files.make_folder(self.folder)
            with open(os.open(self._expiry, os.O_WRONLY | os.O_CREAT, 0o600), "wb"):
                os.utime(self._expiry, (time.time() + seconds,) * 2)
            if not self._is_kept():
                jobs.run(Workspace(self.folder), _KEEPER, lambda _: self._keep(), lock=_KEEPER, timeout=1, patience=0)

    def _is_kept(self) -> bool:
        return jobs.is_alive_or_succeeded(Workspace(self.folder), _KEEPER)

    def _keep(self) -> Json:
        with contextlib.suppress(FileNotFoundError):
            while time.time() < os.path.getmtime(self._expiry):
                time.sleep(_PAUSE)
            self.remove()
        return {}

    def _remove(self) -> None:
        for mount in mounts.table():
            if mount.point.startswith(os.path.realpath(self.folder) + "/"):
                with contextlib.suppress(LifeboatError):
                    commands.run(["umount", "--lazy", mount.point])
        files.remove(os.path.dirname(self.handover))
        files.remove(self.folder)
        files.remove_if_empty(self._area)

    def remove(self) -> None:
        if os.path.isdir(self._workspace.root):
            with self._alone():
                self._remove()

    def sweep(self) -> None:
        """Remove what any drill has left whose keeper is gone, as after a power cut."""
        handovers = [name for name in files.list_folder(self._workspace.handovers) if name.startswith(PREFIX)]
        for name in {*files.list_folder(self._area), *handovers}:
            other = Scratch(self._workspace.root, name)
            with self._alone():
                if not other._is_kept():
                    other._remove()
