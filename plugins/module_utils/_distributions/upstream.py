"""What kubeadm and plain etcd share: upstream's own etcd and control plane, under either supervisor.

A host may mix the two, as Kubespray's do: etcd as a unit, and the control plane as static pods.
"""

from __future__ import annotations

import os
import pwd
import time
from abc import ABC, abstractmethod

from .._errors import LifeboatError
from .._etcd import data_dir, replay, tools
from .._host import files, processes, systemd
from .._host.waiting import retry
from .._snapshot.reader import read_member
from .._types import Json
from .protocol import Moves
from .supervisors import StaticPod, supervisor

# Inside the data directory, so that a rename works when that is a mount, and keeps the SELinux label.
WORK_FOLDER = "lifeboat"
# The control plane keeps no state, and etcd's log survives a kill.
_GRACE = {"etcd": 3.0}
_DEFAULT_GRACE = 0.5


class Upstream(ABC):
    def __init__(self, layout: Json) -> None:
        self.layout = layout
        self.etcd: Json = layout["etcd"] or {}
        self.etcd_service: Json = next((each for each in layout["services"] if each["component"] == "etcd"), {})
        # etcd last: its clients stop first.
        ordered = sorted(layout["services"], key=lambda service: service["component"] == "etcd")
        self._services = [supervisor(service) for service in ordered]
        self._needs_kubelet = any(isinstance(service, StaticPod) for service in self._services)

    @abstractmethod
    def restore_tool(self) -> Json: ...

    @abstractmethod
    def _obtain_tool(self, work_dir: str, timeout: float) -> str: ...

    @abstractmethod
    def _obtain_server(self, work_dir: str, timeout: float) -> str: ...

    def services(self) -> list[Json]:
        return [
            {"component": service.component, "running": service.running(), "fenced": service.fenced()}
            for service in self._services
        ]

    def obstacles(self) -> list[str]:
        found = [obstacle for service in self._services if (obstacle := service.obstacle())]
        if self._needs_kubelet and not self.layout["kubelet"]:
            found.append("There are static pods, but no systemd unit kubelet.")
        return found

    def equip(self, work_dir: str, timeout: float) -> None:
        self._obtain_tool(work_dir, timeout)
        self._obtain_server(work_dir, timeout)

    def capture(self, paths: Json, work_dir: str, snapshot: str, timeout: float) -> None:
        replay.to_snapshot(self._obtain_server(work_dir, timeout), paths, work_dir, snapshot, timeout)

    def prepare(self, plan: Json, snapshot: str, work_dir: str, timeout: float) -> Json:
        tool = self._obtain_tool(work_dir, timeout)
        for area in self._areas():
            built = self._slot(area, plan["id"], "new")
            files.remove(built)
            files.make_folder(os.path.dirname(built))
        paths = self._paths(plan["id"], "new")
        tools.restore(
            tool,
            snapshot,
            data_dir=paths["data_dir"],
            wal_dir=paths["wal_dir"] if self.etcd["wal_dir"] else None,
            name=self.etcd["name"],
            members={member["name"]: member["peer_urls"] for member in plan["members"]},
            token=plan["cluster_token"],
            bump=plan["revision_bump"],
            has_checksum=plan["snapshot"]["has_checksum"],
            timeout=timeout,
        )
        for area in self._areas():
            self._give_to_etcd(area)
        identity = data_dir.identity(paths["wal_dir"])
        if not identity:
            raise LifeboatError(f"The restore tool left no log in {paths['wal_dir']}.", "Check etcd's tools.")
        return {"cluster_id": identity["cluster_id"], "revision": read_member(paths["database"])["revision"]}

    def _give_to_etcd(self, area: str) -> None:
        if os.geteuid() != 0:
            return
        user = self.etcd["user"]
        if user.isdigit():
            owner = (int(user), os.stat(area).st_gid)
        elif user:
            owner = (pwd.getpwnam(user).pw_uid, pwd.getpwnam(user).pw_gid)
        else:
            owner = (os.stat(area).st_uid, os.stat(area).st_gid)
        # A data directory that was lost has just been made again, by root.
        if os.stat(area).st_uid == 0 and not self._entries(area, area):
            os.chown(area, *owner)
        files.chown_tree(os.path.join(area, WORK_FOLDER), owner)

    def fence(self) -> None:
        for service in self._services:
            service.fence()
        # A stopped kubelet cannot restart a container that it has not yet seen the manifest of leave.
        kubelet_ran = self._needs_kubelet and self._kubelet_runs()
        if kubelet_ran:
            systemd.stop(self.layout["kubelet"]["unit"], grace=2)
        self._stop()
        if kubelet_ran:
            time.sleep(0.5)  # For a container that the runtime was just starting.
            self._stop()
        self.require_fenced()

    def retire(self) -> None:
        if kubelet := self.layout["kubelet"]:
            systemd.fence(kubelet["unit"])
            systemd.stop(kubelet["unit"], grace=2)

    def _kubelet_runs(self) -> bool:
        return bool(self.layout["kubelet"] and systemd.state(self.layout["kubelet"]["unit"])["active"])

    def _stop(self) -> None:
        for service in self._services:
            service.stop(_GRACE.get(service.component, _DEFAULT_GRACE))
        if self.etcd:
            processes.stop(lambda: data_dir.users(self.etcd["data_dir"]), grace=_GRACE["etcd"], what="etcd")

    def require_fenced(self) -> None:
        fix = "Find what starts it (configuration management, a colleague) and stop that."
        for service in self.services():
            if service["running"] or not service["fenced"]:
                state = "runs" if service["running"] else "can start"
                raise LifeboatError(f"The fence does not hold: {service['component']} {state}.", fix)
        if self.etcd and data_dir.is_locked(self.etcd["data_dir"]):
            raise LifeboatError(f"A program still has the database in {self.etcd['data_dir']} open.", fix)

    def _areas(self) -> list[str]:
        return [folder for folder in (self.etcd.get("data_dir"), self.etcd.get("wal_dir")) if folder]

    def _entries(self, area: str, folder: str) -> list[str]:
        """etcd's own files in folder, which is an area or one of its slots. Snapshots and lost+found stay."""
        names = files.list_folder(folder)
        if area == self.etcd["data_dir"]:
            return [name for name in names if name == "member"]
        return [name for name in names if name.endswith((".wal", ".tmp", ".broken"))]

    @staticmethod
    def _slot(area: str, operation: str, slot: str) -> str:
        return os.path.join(area, WORK_FOLDER, operation, slot)

    def _paths(self, operation: str, slot: str) -> Json:
        folder = self._slot(self.etcd["data_dir"], operation, slot)
        wal_area = self.etcd["wal_dir"]
        return {
            "data_dir": folder,
            "database": data_dir.database_path(folder),
            "wal_dir": self._slot(wal_area, operation, slot) if wal_area else data_dir.default_wal_dir(folder),
        }

    def set_aside(self, operation: str) -> Moves:
        return [
            (os.path.join(area, name), os.path.join(self._slot(area, operation, "aside"), name))
            for area in self._areas()
            for name in self._entries(area, area)
        ]

    def _install(self, operation: str, slot: str) -> Moves:
        paths = self._paths(operation, slot)
        if not (os.path.isfile(paths["database"]) and data_dir.wal_files(paths["wal_dir"])):
            raise LifeboatError(f"The data in {paths['data_dir']} has gone.", "Plan again with another snapshot.")
        return [
            (os.path.join(self._slot(area, operation, slot), name), os.path.join(area, name))
            for area in self._areas()
            for name in self._entries(area, self._slot(area, operation, slot))
        ]

    def restore(self, operation: str) -> Moves:
        return self._install(operation, "new")

    def put_back(self, operation: str) -> Moves:
        return self._install(operation, "aside")

    def aside(self, operation: str) -> Json:
        return self._paths(operation, "aside")

    def leftovers(self) -> list[str]:
        folders = [os.path.join(area, WORK_FOLDER) for area in self._areas()]
        return [os.path.join(folder, name) for folder in folders for name in files.list_folder(folder)]

    def rejoin(self, own_token: str | None, *, alone: bool) -> None:
        # With no log, etcd would found a new, empty cluster.
        if not data_dir.wal_files(data_dir.live_paths(self.etcd)["wal_dir"]):
            raise LifeboatError(f"{self.etcd['data_dir']} holds no data, so etcd stays fenced.", "Plan a new restore.")
        self._start(etcd=True)

    def credentials(self) -> None:
        return None

    def unfence(self, timeout: float) -> None:
        self._start(etcd=False)

    def restart_agent(self, own_token: str | None, cluster: Json | None, timeout: float) -> None:
        unit = self.layout["kubelet"]["unit"]
        earlier = systemd.state(unit)["pid"]
        systemd.start(unit, again=True)

        def running() -> None:
            if systemd.state(unit)["pid"] in (0, earlier):
                raise LifeboatError("It has no new process.")

        retry(running, timeout=min(timeout, 100), what="the kubelet to start", fix="Read `journalctl -u kubelet`.")

    def log_advice(self, component: str) -> str:
        service = next(each for each in self.layout["services"] if each["component"] == component)
        if "unit" in service:
            return f"Read `journalctl -u {service['unit']}` on this host."
        return f"Read `journalctl -u kubelet` and /var/log/pods/kube-system_{component}-*/{component}/ on this host."

    def _start(self, *, etcd: bool) -> None:
        services = [service for service in self._services if (service.component == "etcd") == etcd]
        for service in services:
            service.start()
        if self.layout["kubelet"] and any(isinstance(service, StaticPod) for service in services):
            systemd.unfence(self.layout["kubelet"]["unit"])
            systemd.start(self.layout["kubelet"]["unit"])
