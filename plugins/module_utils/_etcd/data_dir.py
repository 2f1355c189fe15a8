"""A member's files on disk."""

from __future__ import annotations

import fcntl
import os

from .._host import files, processes
from .._protobuf import Message, ProtobufError
from .._types import Json

_DATABASE = os.path.join("member", "snap", "db")
_METADATA_RECORD = 1


def database_path(data_dir: str) -> str:
    return os.path.join(data_dir, _DATABASE)


def default_wal_dir(data_dir: str) -> str:
    return os.path.join(data_dir, "member", "wal")


def live_paths(settings: Json) -> dict[str, str]:
    folder = settings["data_dir"]
    return {"database": database_path(folder), "wal_dir": settings["wal_dir"] or default_wal_dir(folder)}


def wal_files(wal_dir: str) -> list[str]:
    return [name for name in files.list_folder(wal_dir) if name.endswith(".wal")]


def identity(wal_dir: str) -> Json | None:
    """Return the member and cluster ids, which head every log segment."""
    for name in wal_files(wal_dir)[-1:]:
        with open(os.path.join(wal_dir, name), "rb") as segment:
            head = segment.read(4096)
        position = 0
        try:
            for _ in range(2):
                # A frame's top byte says how much padding follows the record.
                frame = int.from_bytes(head[position : position + 8], "little")
                size, padding = frame & ((1 << 56) - 1), (frame >> 56) & 7
                record = Message(head[position + 8 : position + 8 + size])
                if record.number(1) == _METADATA_RECORD:
                    metadata = record.message(3)
                    return {"member_id": f"{metadata.number(1):x}", "cluster_id": f"{metadata.number(2):x}"}
                position += 8 + size + padding
        except ProtobufError:
            break
    return None


def open_databases(pid: int) -> dict[str, str]:
    return {link: name for link, name in processes.open_files(pid).items() if name.endswith(_DATABASE)}


def users(data_dir: str) -> list[int]:
    """Return every etcd that has this database open, whoever started it."""
    database = database_path(data_dir)
    return [
        pid
        for pid in processes.named("etcd")
        if any(processes.same_file(link, database) for link in open_databases(pid))
    ]


def is_locked(data_dir: str) -> bool:
    """bbolt holds an exclusive flock for as long as any program has the database open for writing."""
    try:
        with open(database_path(data_dir), "rb") as database:
            fcntl.flock(database, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False
