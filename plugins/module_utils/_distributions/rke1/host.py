"""An RKE1 host. `rke` restores it, and is given a verified copy under a name that nothing else has."""

from __future__ import annotations

import contextlib
import os

from ..._errors import LifeboatError
from ..._host import docker, files, mounts
from ..._host.waiting import bounded
from ..._types import Json
from ..protocol import COPY_NAME
from . import archive, bind_mount, visibility
from .visibility import SNAPSHOT_DIR

# A failed restore leaves them. The next starts the first again with the old name, and the second holds etcd's port.
CHECKSUM_CONTAINER, SERVER_CONTAINER = _HELPERS = "etcd-checksum-checker", "etcd-Serve-backup"


class Rke1:
    def __init__(self, layout: Json) -> None:
        self._layout = layout
        self._prefix: str = layout["rke1"]["prefix"]

    def restore_tool(self) -> Json:
        return {"version": None}

    def services(self) -> list[Json]:
        components = (service["component"] for service in self._layout["services"])
        return [
            {"component": name, "running": docker.is_running(docker.container(name)), "fenced": False}
            for name in components
        ]

    def obstacles(self) -> list[str]:
        return []

    def leftovers(self) -> list[str]:
        """The copies of restores that never finished."""
        with contextlib.suppress(OSError):
            names = bounded(lambda: files.list_folder(SNAPSHOT_DIR), timeout=20)
            return [os.path.join(SNAPSHOT_DIR, name) for name in names if COPY_NAME.fullmatch(name)]
        return []

    def log_advice(self, component: str) -> str:
        return f"Read `docker logs {component}` on this host."

    def traps(self) -> Json:
        """What would make `rke` fail, or destroy more than it must."""

        def look() -> Json:
            exists = os.path.isdir(SNAPSHOT_DIR)
            kept = (SNAPSHOT_DIR, self._layout["state_dir"])
            return {
                "identity": mounts.identity(SNAPSHOT_DIR) if exists else None,
                "wiped": {path: visibility.wiped_by_restore(path, SNAPSHOT_DIR, self._prefix) for path in kept},
            }

        found: Json = {"identity": None, "wiped": {}}
        # A mount that hangs is reported with the folder.
        with contextlib.suppress(OSError):
            found = bounded(look, timeout=20)
        return {**found, "helpers": [name for name in _HELPERS if docker.container(name)]}

    def at_risk(self) -> dict[str, str]:
        paths = {"kubernetes": os.path.normpath(f"{self._prefix}/etc/kubernetes")}
        return {**paths, "etcd": self._layout["etcd"]["data_dir"]} if self._layout["etcd"] else paths

    def place(self, plan: Json, host: str, snapshot: str) -> None:
        if target := plan["bind_mounts"].get(host):
            bind_mount.replace_link(SNAPSHOT_DIR, target)
        files.make_folder(os.path.realpath(SNAPSHOT_DIR), 0o755)
        if not visibility.is_readable(SNAPSHOT_DIR):
            message = f"The restore container cannot read {SNAPSHOT_DIR}."
            raise LifeboatError(message, "Plan anew with lifeboat_rke_bind_mount=true.", "snapshot_dir_symlink")
        for name in _HELPERS:
            docker.remove(name)
        self.tidy(plan)
        path = os.path.join(SNAPSHOT_DIR, plan["copy"])
        # On a host that lacks the zip, `rke` deletes from S3 whatever starts with the name.
        archive.write(snapshot, f"{path}.zip", host)
        if not plan["rke"]["unzips"]:
            files.copy_tree(snapshot, path)

    def check_placed(self, plan: Json, host: str) -> None:
        if (other := archive.writer_of(os.path.join(SNAPSHOT_DIR, f"{plan['copy']}.zip"))) != host:
            message = f"{host} and {other} share {SNAPSHOT_DIR}, so `rke` would overwrite the file while it reads it."
            raise LifeboatError(message, "Give each host a folder of its own.", "rke_shared_folder")

    def tidy(self, plan: Json) -> None:
        for name in (plan["copy"], f"{plan['copy']}.zip"):
            files.remove(os.path.join(SNAPSHOT_DIR, name))
