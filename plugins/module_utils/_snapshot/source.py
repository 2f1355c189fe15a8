"""Open a snapshot for reading, and say why that failed."""

from __future__ import annotations

import errno
import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import LifeboatError

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


class Damage(Exception):
    """The content is wrong. The text completes "PATH is not a usable snapshot: ..."."""


@contextmanager
def open_source(path: str) -> Iterator[int]:
    """Yield a read-only descriptor. Damage and I/O errors inside the block come out as LifeboatError."""
    try:
        # Look first: merely opening a device can have effects.
        _require_regular(path, _stat(path))
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            _require_regular(path, os.fstat(descriptor))
            yield descriptor
        finally:
            os.close(descriptor)
    except Damage as damage:
        raise LifeboatError(
            f"{path} is not a usable snapshot: {damage}.",
            "Use another snapshot. If this file is a copy, compare `sha256sum` with the original and copy it again.",
            "snapshot_corrupt",
        ) from damage
    except OSError as error:
        fix = (
            f"Run with `become: true`, or check the permissions: namei -l {shlex.quote(path)}"
            if isinstance(error, PermissionError)
            else "Look for disk or mount errors in `dmesg`, or use another copy of the file."
        )
        raise LifeboatError(f"{path} cannot be read: {error.strerror or error}.", fix, "snapshot_unreadable") from error


@contextmanager
def unchanging(path: str, descriptor: int) -> Iterator[None]:
    """Fail if the file is written during the block: then no verdict on it holds, good or bad."""
    before = os.fstat(descriptor)
    try:
        yield
    finally:
        after = os.fstat(descriptor)
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise LifeboatError(
                f"{path} changed while it was being read.",
                f"Wait until nothing writes it (`fuser -v {shlex.quote(path)}` shows what does), then try again.",
                "snapshot_unreadable",
            )


def read_exactly(descriptor: int, size: int, offset: int) -> bytes:
    # Not mmap, which would answer a shrinking file with SIGBUS.
    data = os.pread(descriptor, size, offset)
    while len(data) < size:
        more = os.pread(descriptor, size - len(data), offset + len(data))
        if not more:
            raise Damage("it ends too early")
        data += more
    return data


def _stat(path: str) -> os.stat_result:
    try:
        return os.stat(path)
    except ValueError as error:
        raise _missing(f"{path!r} is not a possible file name.", "Give the path of a snapshot file.") from error
    except OSError as error:
        if error.errno not in _ABSENT:
            raise
        if os.path.islink(path):
            raise _missing(
                f"{path} is a link to {os.readlink(path)}, which leads to no file.",
                f"Mount or restore the link's target. To see where the path breaks: namei -l {shlex.quote(path)}",
            ) from error
        folder = shlex.quote(os.path.dirname(path) or ".")
        raise _missing(f"{path} does not exist.", f"Check the name and the host: ls -l {folder}") from error


def _require_regular(path: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise _missing(f"{path} is a directory, not a snapshot.", f"Name one file in it: ls -lt {shlex.quote(path)}")
    if not stat.S_ISREG(status.st_mode):
        raise _missing(f"{path} is a pipe, socket or device, not a snapshot.", "Give the path of a regular file.")


def _missing(message: str, fix: str) -> LifeboatError:
    return LifeboatError(message, fix, "snapshot_missing")
