"""A snapshot from a stopped member. After a crash its database lacks the last writes, which only its log has."""

from __future__ import annotations

import os

from .._errors import LifeboatError
from .._host import commands, files
from .._host.waiting import retry
from .._types import Json
from . import data_dir

_READY = b"ready to serve client requests"
# Sockets in a private folder: nothing else can reach it, and it reaches no former peer.
_FLAGS = (
    "--force-new-cluster",
    "--listen-client-urls=unix://localhost:1",
    "--advertise-client-urls=unix://localhost:1",
    "--listen-peer-urls=unix://localhost:2",
    "--quota-backend-bytes=-1",
)


def _apply_log(server: str, folder: str, log: str, timeout: float) -> None:
    fix = f"Read {log} on this host."
    with commands.started([server, f"--data-dir={folder}", *_FLAGS], log, folder=folder) as process:

        def has_started() -> bool:
            with open(log, "rb") as output:
                if not (ready := _READY in output.read()) and process.poll() is None:
                    raise LifeboatError("It is not ready.")
            return ready

        if not retry(has_started, timeout=timeout, what="etcd to replay its log", fix=fix, pause=0.1):
            raise LifeboatError("etcd does not start on a copy of this member's data.", fix, "reset_failed")
        process.terminate()
        if commands.exit_code(process, timeout) is None:
            raise LifeboatError("etcd does not stop after replaying its log.", fix, "reset_failed")


def to_snapshot(server: str, paths: Json, work_dir: str, snapshot: str, timeout: float) -> None:
    copy = os.path.join(work_dir, "replay")
    files.remove(copy)
    database = data_dir.database_path(copy)
    files.copy_tree(os.path.dirname(paths["database"]), os.path.dirname(database))
    for name in data_dir.wal_files(paths["wal_dir"]):
        files.copy_tree(os.path.join(paths["wal_dir"], name), os.path.join(data_dir.default_wal_dir(copy), name))
    _apply_log(server, copy, os.path.join(work_dir, "replay.log"), timeout)
    checksum = bytes.fromhex(files.sha256(database))
    with open(database, "ab") as file:
        file.write(checksum)
        file.flush()
        os.fsync(file.fileno())
    files.rename(database, snapshot)
    files.remove(copy)
