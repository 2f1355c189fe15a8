"""Windows' service manager, and the rke2 service with the processes that it supervises."""

from __future__ import annotations

import math
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

CHILDREN = ("containerd", "kubelet", "kube-proxy", "calico-node")
RESPAWN = 5
RECOVERY = 30


class RefusedError(Exception):
    """What the service manager answers instead of doing it."""


@dataclass
class Service:
    """`fault` is "start_fails", "start_hangs" or "stop_hangs"."""

    name: str
    depends_on: list[str] = field(default_factory=list)
    status: str = "Stopped"
    start_type: str = "Automatic"
    fault: str | None = None


class Process:
    """A real process of that name and path. It waits on a pipe, so it ends with the test process."""

    def __init__(self, program: Path, lifetime: float = math.inf) -> None:
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy("/bin/sh", program)
        self.name = program.name
        self.ends = time.monotonic() + lifetime
        self._process = subprocess.Popen(["sh", "-c", "read _"], executable=program, stdin=subprocess.PIPE)
        self.pid = self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.communicate()


class Manager:
    """Not thread-safe: the host holds a lock around every call."""

    def __init__(self, program: Path, data_dir: Path) -> None:
        self.program = program
        self.data_dir = data_dir
        self.services: dict[str, Service] = {}
        self.events: list[dict] = []
        self.calls: list[str] = []
        self.processes: list[Process] = []
        self.linger = 1.0
        self.hanging: tuple[str, ...] = ()
        self.kubelet_lifetime = math.inf
        self.fatal: str | None = None
        self._rke2: Process | None = None
        self._children: dict[str, Process] = {}
        self._due: dict[str, float] = {}

    def running(self, name: str) -> list[Process]:
        return [process for process in self.processes if process.name == name and process.alive]

    def dependents(self, name: str) -> list[Service]:
        return [service for service in self.services.values() if name in service.depends_on]

    def log(self, text: str) -> None:
        self.events.append({"time": int(time.time()), "text": text})

    def log_kubelet(self, text: str) -> None:
        path = self.data_dir / "agent/logs/kubelet.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", newline="\r\n") as log:
            log.write(f"{text}\n")

    def start(self, name: str) -> None:
        service = self.services[name]
        if service.status != "Stopped":
            raise RefusedError("An instance of the service is already running")
        if service.start_type == "Disabled":
            raise RefusedError("The service cannot be started, because it is disabled")
        for needed in service.depends_on:
            if self.services[needed].status == "Stopped":
                self.start(needed)
            if self.services[needed].status != "Running":
                raise RefusedError("The dependency service or group failed to start")
        self.calls.append(f"start {name}")
        if service.fault == "start_fails":
            raise RefusedError("The service did not respond to the start or control request in a timely fashion")
        service.status = "StartPending" if service.fault == "start_hangs" else "Running"
        if name == "rke2":
            self._start_rke2()

    def stop(self, name: str) -> None:
        service = self.services[name]
        if service.status != "Running":
            raise RefusedError("The service cannot accept control messages at this time")
        if any(dependent.status != "Stopped" for dependent in self.dependents(name)):
            raise RefusedError("A stop control has been sent to a service that other running services are dependent on")
        self.calls.append(f"stop {name}")
        if service.fault == "stop_hangs":
            service.status = "StopPending"
            return
        service.status = "Stopped"
        if name == "rke2":
            self.log("Windows Service is shutting down gracefully")
            for process in filter(None, [self._rke2, *self._children.values()]):
                if process.name not in self.hanging:
                    process.ends = min(process.ends, time.monotonic() + self.linger)
            self._rke2, self._children, self._due = None, {}, {}

    def tick(self) -> None:
        now = time.monotonic()
        for process in list(self.processes):
            if now >= process.ends or not process.alive:
                process.kill()
                self.processes.remove(process)
        if self._rke2 and not self._rke2.alive:
            # Windows does not end a process's children with it.
            self.services["rke2"].status = "Stopped"
            self._rke2, self._children, self._due = None, {}, {"rke2": now + RECOVERY}
        for name, child in list(self._children.items()):
            if not child.alive:
                del self._children[name]
                self._due[name] = now + RESPAWN
                if name == "kubelet":
                    self.log("Kubelet exited: exit status 1")
                    self.log_kubelet('E run.go:72] "command failed" err="failed to run Kubelet"')
        for name in [name for name, due in self._due.items() if now >= due]:
            del self._due[name]
            if name == "rke2":
                self._recover()
            else:
                self._start_child(name)

    def power_off(self) -> None:
        for process in self.processes:
            process.kill()
        for service in self.services.values():
            service.status = "Stopped"
        self.processes, self._rke2, self._children, self._due = [], None, {}, {}

    def spawn(self, program: Path, lifetime: float = math.inf) -> Process:
        self.processes.append(Process(program, lifetime))
        return self.processes[-1]

    def _recover(self) -> None:
        try:
            self.start("rke2")
        except RefusedError as error:
            self.log(str(error))

    def _start_rke2(self) -> None:
        fatal = "listen tcp 127.0.0.1:6444: bind: address in use" if self.running("rke2") else self.fatal
        self.log("Starting rke2 agent")
        self._rke2 = self.spawn(self.program, 0.5 if fatal else math.inf)
        self._due = {} if fatal else dict.fromkeys(CHILDREN, time.monotonic() + 0.2)
        if fatal:
            self.log(fatal)

    def _start_child(self, name: str) -> None:
        lifetime = math.inf
        if name == "kubelet":
            self.log("Running RKE2 kubelet")
            lifetime = self.kubelet_lifetime
            if self.running("kubelet"):
                self.log_kubelet("E server.go:907] listen tcp 0.0.0.0:10250: bind: address in use")
                lifetime = 0
        self._children[name] = self.spawn(self.data_dir / "data/v1-windows-amd64/bin" / name, lifetime)
