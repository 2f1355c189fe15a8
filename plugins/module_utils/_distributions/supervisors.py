"""The two ways in which an upstream component is kept running: as a static pod, or as a systemd unit."""

from __future__ import annotations

import os

from .._host import files, processes, systemd
from .._types import Json

FENCED_MANIFESTS = "lifeboat-fenced"


def fenced_folder(manifests: str) -> str:
    return os.path.join(os.path.dirname(manifests), FENCED_MANIFESTS)


class Unit:
    def __init__(self, service: Json) -> None:
        self.component: str = service["component"]
        self._unit: str = service["unit"]

    def running(self) -> bool:
        return bool(systemd.state(self._unit)["pid"])

    def fenced(self) -> bool:
        return bool(systemd.state(self._unit)["fenced"])

    def obstacle(self) -> str | None:
        if not systemd.state(self._unit)["loaded"]:
            return f"There is no systemd unit {self._unit}."
        return None if systemd.can_fence(self._unit) else f"No drop-in can be written for {self._unit}."

    def fence(self) -> None:
        systemd.fence(self._unit)

    def stop(self, grace: float) -> None:
        systemd.stop(self._unit, grace=grace)

    def start(self) -> None:
        systemd.unfence(self._unit)
        systemd.start(self._unit)


class StaticPod:
    """Signals the process itself: the kubelet would take half a minute, and no runtime's CLI is needed."""

    def __init__(self, service: Json) -> None:
        self.component: str = service["component"]
        self._service = service
        self._manifests: str = service["manifests"]
        self._fenced = fenced_folder(self._manifests)

    def pids(self) -> list[int]:
        return [pid for pid in processes.named(self.component) if self._owns(pid)]

    def _owns(self, pid: int) -> bool:
        """A workload on this host may run an etcd or an API server of its own, which must be left alone."""
        if not processes.on_host_network(pid):
            return False
        if processes.command_digest(processes.command_line(pid)) == self._service["command_digest"]:
            return True
        return self.is_its_container(pid)

    def is_its_container(self, pid: int) -> bool:
        """Whether the process runs as the pod's user, in a root of its own that has the pod's volumes."""
        root = f"/proc/{pid}/root"
        # A process outside any container sees every volume too.
        if processes.same_file(root, "/") or str(processes.owner(pid)) not in ("0", self._service["user"]):
            return False
        return any(processes.same_file(root + inside, outside) for inside, outside in self._service["own_mounts"])

    def running(self) -> bool:
        return bool(self.pids())

    def fenced(self) -> bool:
        return not any(os.path.lexists(os.path.join(self._manifests, name)) for name in self._service["files"])

    def obstacle(self) -> str | None:
        real, parent = os.path.realpath(self._manifests), os.path.dirname(self._manifests)
        writable = os.access(real, os.W_OK) and os.access(parent, os.W_OK)
        if writable and not files.is_mount(real) and os.stat(real).st_dev == os.stat(parent).st_dev:
            return None
        return f"A manifest cannot be renamed from {self._manifests} into {parent}."

    def fence(self) -> None:
        self._move(self._manifests, files.make_folder(self._fenced))

    def stop(self, grace: float) -> None:
        processes.stop(self.pids, grace=grace, what=self.component)

    def start(self) -> None:
        self._move(self._fenced, self._manifests)
        files.remove_if_empty(self._fenced)

    def _move(self, source: str, destination: str) -> None:
        for name in self._service["files"]:
            if os.path.lexists(os.path.join(source, name)):
                files.rename(os.path.join(source, name), os.path.join(destination, name))


def supervisor(service: Json) -> Unit | StaticPod:
    return Unit(service) if "unit" in service else StaticPod(service)
