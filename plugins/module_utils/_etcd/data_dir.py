"""A member's files on disk."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator

from .._host import files, processes
from .._protobuf import Message, ProtobufError
from .._types import Json

_DATABASE = os.path.join("member", "snap", "db")
_METADATA_RECORD, _STATE_RECORD = 1, 3
_MAX_RECORD = 128 << 20


def database_path(data_dir: str) -> str:
    return os.path.join(data_dir, _DATABASE)


def default_wal_dir(data_dir: str) -> str:
    return os.path.join(data_dir, "member", "wal")


def live_paths(settings: Json) -> dict[str, str]:
    folder = settings["data_dir"]
    return {"database": database_path(folder), "wal_dir": settings["wal_dir"] or default_wal_dir(folder)}


def wal_files(wal_dir: str) -> list[str]:
    return [name for name in files.list_folder(wal_dir) if name.endswith(".wal")]


def _records(wal_dir: str, wanted: int) -> Iterator[Message]:
    """Yield the content of the last log segment's records of one type, up to its end or a torn write."""
    for name in wal_files(wal_dir)[-1:]:
        with open(os.path.join(wal_dir, name), "rb") as segment, contextlib.suppress(ProtobufError):
            # A frame's top byte says how much padding follows the record.
            while 0 < (size := (frame := int.from_bytes(segment.read(8), "little")) & ((1 << 56) - 1)) < _MAX_RECORD:
                record = Message(segment.read(size + ((frame >> 56) & 7))[:size])
                if record.number(1) == wanted:
                    yield record.message(3)


def identity(wal_dir: str) -> Json | None:
    """Return the member and cluster ids, which head every log segment."""
    for metadata in _records(wal_dir, _METADATA_RECORD):
        return {"member_id": f"{metadata.number(1):x}", "cluster_id": f"{metadata.number(2):x}"}
    return None


def committed(wal_dir: str) -> int:
    """The index of the last entry that the member knows to be committed. Its database may not have it yet."""
    return max((state.number(3) for state in _records(wal_dir, _STATE_RECORD)), default=0)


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
