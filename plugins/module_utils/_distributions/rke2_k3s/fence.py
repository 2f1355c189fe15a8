"""Stopping a supervisor for good. RKE2's etcd and control plane outlive `systemctl stop`."""

from __future__ import annotations

import contextlib
import os

from ..._errors import LifeboatError
from ..._etcd import data_dir
from ..._host import commands, processes, systemd
from ..._types import Json
from ..settings import COMPONENTS
from .folders import Folders

_SUPERVISOR_GRACE = 10


class Fence:
    def __init__(self, settings: Json, folders: Folders) -> None:
        self._settings = settings
        self._folders = folders
        self._unit: str = settings["unit"]

    def pids(self, component: str) -> list[int]:
        """A workload may run an etcd of its own. Ours name files under this server's folder."""
        folders = {f"{self._folders.server}/", f"{os.path.realpath(self._folders.server)}/"}
        return [
            pid
            for pid in processes.named(component)
            if processes.on_host_network(pid)
            and any(folder in word for word in processes.command_line(pid) for folder in folders)
        ]

    def _supervisors(self) -> list[int]:
        """Also one that was started by hand, such as a reset that hangs. It has dropped its arguments."""
        product = self._settings["product"]
        titles = (product, f"{product}-server", f"{product} server", f"{product}-server server")
        return [
            pid
            for pid in processes.matching(lambda argv: os.path.basename(argv[0]).strip() in titles)
            if "server" in " ".join(processes.command_line(pid)[:2])
            and processes.same_file(f"/proc/{pid}/cwd", self._folders.server)
        ]

    def runs(self, component: str) -> bool:
        if component == "etcd":
            return data_dir.is_locked(self._folders.live["etcd"]) or bool(self.pids(component))
        # K3s's are part of the supervisor.
        return bool(self.pids(component) or (self._settings["product"] == "k3s" and systemd.state(self._unit)["pid"]))

    def put_up(self, *, with_pods: bool) -> None:
        systemd.fence(self._unit)
        # The killall script finds the containers through their shims, which share the unit's cgroup.
        systemd.stop(self._unit, grace=_SUPERVISOR_GRACE, only_main=True)
        processes.stop(self._supervisors, grace=3, what=self._settings["product"])
        # Gently first, so that etcd writes out what it has committed. The script would kill it.
        self._stop_components()
        if with_pods:
            self._kill_all()
            self._stop_components()

    def _stop_components(self) -> None:
        control_plane = [name for name in COMPONENTS if name != "etcd"]
        processes.stop(lambda: [pid for name in control_plane for pid in self.pids(name)], grace=0.5, what="a server")
        processes.stop(lambda: [*self.pids("etcd"), *data_dir.users(self._folders.live["etcd"])], grace=3, what="etcd")

    def _kill_all(self) -> None:
        product = self._settings["product"]
        name = f"{product}-killall.sh"
        beside = os.path.join(os.path.dirname(self._settings["program"]), name)
        script = beside if os.path.isfile(beside) else commands.which(name)
        # It knows the data directory from this variable alone. Its exit code proves nothing: `require` does.
        with contextlib.suppress(LifeboatError):
            if script:
                commands.run([script], timeout=180, env={f"{product.upper()}_DATA_DIR": self._folders.root})

    def require(self) -> None:
        state = systemd.state(self._unit)
        running = [name for name in COMPONENTS if self.runs(name)]
        if state["active"] or self._supervisors():
            running.append(self._settings["product"])
        if running or not state["fenced"]:
            problem = f"{running[0]} runs" if running else f"{self._unit} can start"
            fix = "Find what starts it (configuration management, a colleague) and stop that."
            raise LifeboatError(f"The fence does not hold: {problem}.", fix)
