"""RKE2 and K3s: one supervisor runs everything. One server is reset, and the others join it with no data."""

from __future__ import annotations

import contextlib
import glob
import os
import time

from ..._errors import LifeboatError
from ..._etcd import data_dir
from ..._host import commands, files, systemd
from ..._host.waiting import retry
from ..._types import Json
from ..protocol import Moves
from . import reset, tokens, unit
from .fence import Fence
from .folders import CREDENTIALS, Folders


class Supervisor:
    def __init__(self, layout: Json) -> None:
        self._layout = layout
        self._settings: Json = layout["supervisor"]
        self._unit: str = self._settings["unit"]
        self._folders = Folders(self._settings["data_dir"])
        self._fence = Fence(self._settings, self._folders)

    def restore_tool(self) -> Json:
        if self._settings["version"]:
            return {"version": None}
        product = self._settings["product"]
        problem = f"{self._unit} does not start a {product} that can be run, and only that can restore."
        return {"problem": problem, "fix": f"Install {product} again, and start it with no wrapper script."}

    def services(self) -> list[Json]:
        fenced = systemd.state(self._unit)["fenced"]
        return [
            {"component": each["component"], "running": self._fence.runs(each["component"]), "fenced": fenced}
            for each in self._layout["services"]
        ]

    def obstacles(self) -> list[str]:
        if not systemd.state(self._unit)["loaded"]:
            return [f"There is no systemd unit {self._unit}."]
        found = [] if systemd.can_fence(self._unit) else [f"No drop-in can be written for {self._unit}."]
        mounts = [self._folders.live[name] for name in CREDENTIALS]
        return found + [f"{path} is a mount point." for path in mounts if files.is_mount(os.path.realpath(path))]

    def fence(self) -> None:
        # K3s's etcd ends with it, so its pods can stay.
        self._fence.put_up(with_pods=self._settings["product"] == "rke2")
        unit.point_back(self._unit)
        self.require_fenced()

    def retire(self) -> None:
        if self._settings["product"] == "k3s":
            self._fence.put_up(with_pods=True)

    def require_fenced(self) -> None:
        self._fence.require()

    def set_aside(self, operation: str) -> Moves:
        return _moves(self._folders.live, self._folders.aside(operation))

    def put_back(self, operation: str) -> Moves:
        if not os.path.isfile(self.aside(operation)["database"]):
            raise LifeboatError(f"The data that {operation} set aside has gone.", "Restore a snapshot.")
        return _moves(self._folders.aside(operation), self._folders.live)

    def aside(self, operation: str) -> Json:
        folder = self._folders.aside(operation)["etcd"]
        return {"data_dir": folder, **data_dir.live_paths({"data_dir": folder, "wal_dir": ""})}

    def leftovers(self) -> list[str]:
        return self._folders.work_folders()

    def clear(self, operation: str) -> None:
        self._shelve(operation, list(self._folders.live))
        for source, copy in self._folders.users_files():
            files.make_folder(os.path.dirname(copy), os.stat(os.path.dirname(source)).st_mode & 0o777)
            files.copy_tree(source, copy)

    def _shelve(self, operation: str, names: list[str]) -> None:
        """Move away what an attempt that failed has left. Purge deletes it."""
        shelf = self._folders.slot(operation, f"attempt-{time.time_ns()}")
        for source, destination in _moves({name: self._folders.live[name] for name in names}, shelf):
            files.make_folder(os.path.dirname(destination))
            files.rename(source, destination)

    def found_from_snapshot(self, operation: str, snapshot: str, token_file: str, log: str, timeout: float) -> None:
        self._reset(operation, token_file, snapshot, log, timeout)

    def found_from_data(self, operation: str, holder: str, token_file: str, log: str, timeout: float) -> None:
        live = self._folders.live
        for name, source in self._folders.aside(holder).items():
            if name != "reset-flag" and os.path.exists(source):
                files.copy_tree(source, live[name])
        files.remove(os.path.join(live["etcd"], "tombstone"))
        self._reset(operation, token_file, None, log, timeout)

    def _reset(self, operation: str, token_file: str, snapshot: str | None, log: str, timeout: float) -> None:
        patterns = {"tls": "tls-[0-9]*", "etcd": "db/etcd-old-[0-9]*"}

        def backups() -> set[tuple[str, str]]:
            server = glob.escape(self._folders.server)
            return {(name, path) for name, pattern in patterns.items() for path in glob.glob(f"{server}/{pattern}")}

        earlier = backups()
        try:
            reset.run(unit.describe(self._unit), self._settings["product"], token_file, snapshot, log, timeout)
        except LifeboatError:
            self.fence()
            raise
        self._fence.put_up(with_pods=False)
        # Its backups of what it had only just made.
        for name, path in backups() - earlier:
            folder = files.make_folder(os.path.dirname(self._folders.slot(operation, "spare")[name]))
            files.rename(path, os.path.join(folder, os.path.basename(path)))

    def credentials(self) -> Json:
        live = self._folders.live
        with open(os.path.join(live["tls"], "server-ca.crt"), "rb") as ca:
            admitted = tokens.credentials(files.read_text(os.path.join(live["cred"], "passwd")) or "", ca.read())
        return {**admitted, "url": self._settings["url"]}

    def _member(self) -> Json | None:
        return data_dir.identity(data_dir.default_wal_dir(self._folders.live["etcd"]))

    def has_data(self) -> bool:
        return self._member() is not None

    def rejoin(self, own_token: str | None, *, alone: bool) -> None:
        # With no log and no `server`, it would found a new, empty cluster.
        if not self.has_data():
            raise LifeboatError(f"{self._folders.live['etcd']} holds no data, so it stays fenced.", "Plan anew.")
        if alone:
            unit.point_at(self._unit, "", None)
        self._start(own_token, self.credentials())

    def join(self, operation: str, own_token: str | None, cluster: Json) -> None:
        member = self._member()
        if member and member["member_id"] not in cluster["member_ids"]:
            # A learner that was off for long has been evicted, and can only start again with nothing.
            self.fence()
            self._shelve(operation, ["etcd"])
        unit.point_at(self._unit, cluster["url"], tokens.full_token(cluster, "server"))
        self._start(own_token, cluster)

    def _align_token(self, own_token: str | None, admitted: Json) -> None:
        tokens.override(self._settings["config_path"], tokens.replacement(own_token, admitted, self._settings["role"]))

    def _start(self, own_token: str | None, admitted: Json) -> None:
        self._align_token(own_token, admitted)
        systemd.unfence(self._unit)
        systemd.start(self._unit)

    def unfence(self, timeout: float) -> None:
        if self._settings["role"] == "server":
            self._await_ready(0, timeout)
            unit.point_back(self._unit)

    def restart_agent(self, own_token: str | None, cluster: Json | None, timeout: float) -> None:
        earlier = systemd.state(self._unit)["pid"]
        self._align_token(own_token, cluster or self.credentials())
        systemd.start(self._unit, again=True)
        self._await_ready(earlier, timeout)

    def _await_ready(self, earlier: int, timeout: float) -> None:
        def ready() -> None:
            state = systemd.state(self._unit)
            if not state["ready"] or state["pid"] in (0, earlier):
                raise LifeboatError("")

        try:
            retry(ready, timeout=timeout, what=f"{self._unit} to be ready", fix="")
        except LifeboatError as error:
            raise LifeboatError(error.message + self.complaint(), self.log_advice("")) from None

    def complaint(self) -> str:
        with contextlib.suppress(LifeboatError):
            lines = commands.run(["journalctl", "--unit", self._unit, "--lines=40", "--output=cat"]).splitlines()
            return f"Its log says: {reset.last_complaint([line for line in lines if 'level=' in line])}"
        return ""

    def log_advice(self, component: str) -> str:
        return f"Read `journalctl -u {self._unit}` on this host."


def _moves(sources: dict[str, str], destinations: dict[str, str]) -> Moves:
    return [(source, destinations[name]) for name, source in sources.items() if os.path.lexists(source)]
