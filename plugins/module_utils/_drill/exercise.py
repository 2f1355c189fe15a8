"""The drill itself, in a detached job: restore, compare, list, and clean up."""

from __future__ import annotations

import signal
import time
from typing import Any

from .._errors import LifeboatError, failure
from .._etcd.client import Etcd
from .._host import files, isolation
from .._node.saving import read_sound
from .._snapshot.archive import unpack
from .._snapshot.reader import Snapshot
from .._types import Json, Progress
from .._units import parse_version
from . import apiserver, programs, server, store
from .census import Census
from .scratch import Scratch
from .server import Site

_CLEAN_UP = 300


class _OverdueError(BaseException):
    """Not an Exception, which a wait would take for one more failed attempt."""


class _Exercise:
    def __init__(self, order: Json, scratch: Scratch, progress: Progress) -> None:
        self._order, self._scratch, self._progress = order, scratch, progress
        self._site = Site(scratch.folder, order["timeout"])
        self.facts: Json = {"api": None}

    def _program(self, component: str) -> tuple[str, str]:
        """Its path and its version."""
        self._progress(f"fetching {component}")
        try:
            source = programs.find(component, self._order["layout"], self._order["programs"][component])
            if not source:
                raise LifeboatError("It has gone since the drill began.", "Run the drill again.")
            path = source.obtain(files.make_folder(self._site.path(component)))
            return path, server.version_of(path)
        except LifeboatError as error:
            raise LifeboatError(f"{component} cannot be used: {error}", error.fix, "drill_unavailable") from None

    def _apiserver(self) -> tuple[str, str] | None:
        try:
            return self._program(programs.APISERVER) if self._order["with_api"] else None
        except LifeboatError as error:
            if self._order["programs"][programs.APISERVER]:
                raise
            self.facts["without_api"] = error.message
            return None

    def _etcd(self) -> str:
        path, version = self._program(programs.ETCD)
        if parse_version(version)[:2] < parse_version(wanted := self._order["snapshot"]["etcd_version"])[:2]:
            message = f"The snapshot is from etcd {wanted}, and this host has {version}."
            raise LifeboatError(message, "Set lifeboat_drill_etcd to one of that release.", "drill_unavailable")
        self.facts["etcd_version"] = version
        return path

    def _copy(self) -> Snapshot:
        wanted, limit = self._order["snapshot"], self._order["max_unpacked_size"]
        source, path = wanted["path"] or self._scratch.handover, self._site.path("snapshot.db")
        self._progress("copying the snapshot")
        unpack(source, path, limit)
        copy = read_sound(path, limit)
        if (copy.info["sha256"] if wanted["compression"] == "none" else files.sha256(source)) != wanted["sha256"]:
            raise LifeboatError("The snapshot has changed since it was chosen.", "Run the drill again.")
        return copy

    def _list(self, program: str, version: str, etcd: Etcd, snapshot: Snapshot) -> None:
        order, prefix = self._order, snapshot.info["prefix"]
        self._progress("starting an API server on it")
        with apiserver.started(self._site, program, etcd.endpoint["url"], prefix, order["keys"]) as api:
            counted = Census(api, etcd, snapshot, order["unopened"]).take(self._progress)
        self.facts["api"] = {**counted, "version": version}

    def run(self) -> None:
        program, api = self._etcd(), self._apiserver()
        tool = store.restore_tool(program)
        for name, text in self._order["identity"].items():
            self._site.write(f"drill.{name}", text)
        self.facts["own_network"] = isolation.leave_network()
        started = time.monotonic()
        snapshot = self._copy()
        self._progress("restoring it into a throw-away etcd")
        with store.restored(self._site, program, tool, snapshot) as etcd:
            self.facts["restore_seconds"] = round(time.monotonic() - started, 2)
            self.facts["restored_with"] = tool.rpartition("/")[2] if tool else "etcd"
            store.require_alone(etcd)
            self._progress("comparing every key")
            store.compare(etcd, snapshot)
            if api:
                self._list(*api, etcd, snapshot)


def run(order: Json, progress: Progress) -> Json:
    """Returns what it has found out, and the `error` that ended it."""

    def expire(*_: Any) -> None:
        raise _OverdueError

    scratch = Scratch(order["state_dir"], order["name"])
    exercise = _Exercise(order, scratch, progress)
    signal.signal(signal.SIGALRM, expire)
    error = None
    try:
        signal.setitimer(signal.ITIMER_REAL, order["deadline"])
        scratch.hold(order["deadline"] + _CLEAN_UP)
        isolation.give_way()
        exercise.run()
    except _OverdueError:
        error = failure(LifeboatError(f"It took more than {order['deadline']:.0f} s.", "Raise lifeboat_timeout."))
    except Exception as cause:
        error = failure(cause)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        progress("cleaning up")
        scratch.remove()
    return {**exercise.facts, "error": error}
