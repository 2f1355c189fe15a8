"""The life of one service: its process, its state and the job that is changing them."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import time
from dataclasses import dataclass

from tests.lab.systemd.processes import MARKER
from tests.lab.systemd.units import Unit

_NEVER = float("inf")
_CLEAN_EXITS = (0, -signal.SIGHUP, -signal.SIGINT, -signal.SIGTERM, -signal.SIGPIPE)
_ACTIVE_STATE = {
    "dead": "inactive",
    "failed": "failed",
    "start": "activating",
    "auto-restart": "activating",
    "running": "active",
    "stop-sigterm": "deactivating",
    "stop-sigkill": "deactivating",
}


@dataclass
class Job:
    kind: str  # start, stop or restart
    outcome: str = ""  # done, failed, assert or canceled; empty while the job runs
    launched: bool = False


class Service:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.sub_state = "dead"
        self.result = "success"
        self.process: subprocess.Popen[bytes] | None = None
        self.notifications: socket.socket | None = None
        self._job: Job | None = None
        self._deadline = _NEVER
        self._starts: list[float] = []

    @property
    def active_state(self) -> str:
        return _ACTIVE_STATE[self.sub_state]

    def enqueue(self, kind: str) -> Job:
        """Join a job of the same kind, or replace one of another."""
        if not self._job or self._job.kind != kind:
            self._finish("canceled")
            self._job = Job(kind)
        job = self._job
        self.advance()
        return job

    def kill(self, number: int) -> None:
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def reset_failed(self) -> None:
        self.result = "success"
        self._starts.clear()
        if self.sub_state == "failed":
            self._enter("dead")

    def advance(self) -> None:
        """Act on whatever has happened since the last call."""
        if self.notifications:
            with contextlib.suppress(BlockingIOError):
                if b"READY=1" in self.notifications.recv(4096).split() and self.sub_state == "start":
                    self._enter("running")
        if self.process and self.process.poll() is not None:
            self._exited(self.process.returncode)
        if time.monotonic() >= self._deadline:
            self._time_is_up()
        if self._job and self._job.kind != "start":
            self._work_on_stop(self._job)
        if self._job and self._job.kind == "start":
            self._work_on_start(self._job)

    def _enter(self, sub_state: str, seconds: float = _NEVER) -> None:
        self.sub_state = sub_state
        self._deadline = time.monotonic() + seconds

    def _finish(self, outcome: str) -> None:
        if self._job:
            self._job.outcome = outcome
            self._job = None

    def _work_on_stop(self, job: Job) -> None:
        if self.process:
            if self.active_state != "deactivating":
                self._terminate()
            return
        if self.sub_state == "auto-restart":
            self._enter("dead")
        if job.kind == "restart":
            job.kind = "start"
        else:
            self._finish("done")

    def _work_on_start(self, job: Job) -> None:
        if self.sub_state == "start":
            job.launched = True
        elif not self.process and not job.launched:
            if not self.unit.paths_hold("ConditionPathExists"):
                self._finish("done")
            elif not self.unit.paths_hold("AssertPathExists"):
                self._finish("assert")
            else:
                job.launched = True
                self._launch()
        if self.sub_state == "running":
            self._finish("done")
        elif not self.process:
            self._finish("failed")

    def _time_is_up(self) -> None:
        if self.sub_state == "auto-restart":
            # systemd 257 checks no assertion here: only a stop keeps a restarting service down.
            self._launch()
            return
        self.result = "timeout"
        if self.sub_state == "start":
            self._terminate()
        else:
            self.kill(signal.SIGKILL)
            self._enter("stop-sigkill")

    def _terminate(self) -> None:
        self.kill(signal.SIGTERM)
        self.kill(signal.SIGCONT)
        self._enter("stop-sigterm", self.unit.seconds("TimeoutStopSec", "90"))

    def _starts_too_often(self) -> bool:
        now = time.monotonic()
        interval = self.unit.seconds("StartLimitIntervalSec", "10", "Unit")
        self._starts = [start for start in self._starts if now - start < interval] + [now]
        return len(self._starts) > int(self.unit.value("StartLimitBurst", "5", "Unit"))

    def _launch(self) -> None:
        unit = self.unit
        if self._starts_too_often():
            self.result = "start-limit-hit" if self.result == "success" else self.result
            self._enter("failed")
            return
        self.result = "success"
        variables = {"PATH": f"{unit.root}/bin:/usr/bin:/bin", MARKER: str(unit.root)}
        if unit.value("Type") == "notify":
            self.notifications = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            self.notifications.bind("")  # The kernel picks a free abstract name.
            self.notifications.setblocking(False)
            variables["NOTIFY_SOCKET"] = "@" + self.notifications.getsockname()[1:].decode()
        with (unit.root / "var/log" / f"{unit.name}.log").open("ab") as log:
            try:
                variables.update(unit.environment())
                self.process = subprocess.Popen(
                    unit.command(variables),
                    env=variables,
                    cwd=unit.value("WorkingDirectory", "/"),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                log.write(f"{unit.name}: Failed to start: {error}\n".encode())
                self._exited(203)
                return
        if self.notifications:
            self._enter("start", unit.seconds("TimeoutStartSec", "90"))
        else:
            self._enter("running")

    def _exited(self, status: int) -> None:
        self.kill(signal.SIGKILL)  # Its children go with it.
        self.process = None
        if self.notifications:
            self.notifications.close()
            self.notifications = None
        if self.result == "success" and status not in _CLEAN_EXITS:
            self.result = "signal" if status < 0 else "exit-code"
        elif self.result == "success" and self.sub_state == "start":
            self.result = "protocol"
        failed = self.result != "success"
        stopping = self._job is not None and self._job.kind != "start"
        policy = self.unit.value("Restart")
        if not stopping and (policy == "always" or (policy == "on-failure" and failed)):
            self._enter("auto-restart", self.unit.seconds("RestartSec", "100ms"))
        else:
            self._enter("failed" if failed else "dead")
