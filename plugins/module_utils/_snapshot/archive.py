"""Write the plain form of a snapshot, within a size limit and the free space."""

from __future__ import annotations

import errno
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .._errors import LifeboatError
from .._units import size_text
from .compression import detect_compression, plain_chunks, plain_size
from .source import Damage, open_source, unchanging

DEFAULT_MAX_UNPACKED_SIZE = 16 << 30
# etcd may live on the same disk, so never take its last byte.
_HEADROOM = 32 << 20
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def unpack(source: str, destination: str, max_unpacked_size: int) -> None:
    """Make destination the plain snapshot, with mode 0600. It appears whole and durable, or not at all."""
    folder = os.path.dirname(destination) or "."
    # A fixed name, so that the next attempt replaces what a killed one left.
    partial = destination + ".partial"
    with open_source(source) as descriptor:
        for path in (destination, partial):
            if os.path.realpath(path) == os.path.realpath(source):
                raise LifeboatError(f"Unpacking {source} would overwrite it.", "Choose another destination.")
        compression = detect_compression(descriptor)
        with _writing(folder):
            _remove(partial)
            output = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        written = partial
        try:
            with unchanging(source, descriptor):
                _write_plain(source, descriptor, compression, max_unpacked_size, output, folder)
            with _writing(folder):
                os.fchmod(output, 0o600)
                os.fsync(output)
                os.rename(partial, destination)
                written = destination
                _sync_folder(folder)
        except BaseException:
            with suppress(OSError):
                os.unlink(written)
            raise
        finally:
            os.close(output)


@contextmanager
def unpacked(source: str, descriptor: int, compression: str, limit: int, folder: str | None) -> Iterator[int]:
    """Yield the descriptor of a private plain copy that has no name, so that not even a crash leaves it behind."""
    with _writing(folder or "/var/tmp"):
        # /tmp is often held in memory.
        folder = folder or ("/var/tmp" if os.access("/var/tmp", os.W_OK | os.X_OK) else tempfile.gettempdir())
        copy = tempfile.TemporaryFile(buffering=0, prefix="lifeboat-", dir=folder)  # noqa: SIM115
    with copy:
        _write_plain(source, descriptor, compression, limit, copy.fileno(), folder)
        yield copy.fileno()


def _write_plain(source: str, descriptor: int, compression: str, limit: int, output: int, folder: str) -> None:
    size = plain_size(descriptor, compression, limit)
    if size > limit and compression != "none":
        raise LifeboatError(
            f"{source} unpacks to more than the limit of {size_text(limit)}.",
            "If the database really is that large, raise `max_unpacked_size`, or unpack the file and use the result.",
            "snapshot_too_large",
        )
    with _writing(folder):
        free = shutil.disk_usage(folder).free
    if free < size + _HEADROOM:
        raise _no_space(
            f"Unpacking {source} needs {size_text(size + _HEADROOM)} in {folder}, which has {size_text(free)} free.",
            folder,
        )
    remaining = size
    for chunk in plain_chunks(descriptor, compression):
        remaining -= len(chunk)
        if remaining < 0:
            break
        with _writing(folder):
            pending = memoryview(chunk)
            while pending:
                pending = pending[os.write(output, pending) :]
    if remaining:
        raise Damage(f"it does not unpack to the {size} bytes that it declares")


@contextmanager
def _writing(folder: str) -> Iterator[None]:
    """Keep a failure to write the copy from being blamed on the source."""
    try:
        yield
    except (OSError, ValueError) as error:
        message = f"The snapshot cannot be unpacked in {folder}: {getattr(error, 'strerror', None) or error}."
        if isinstance(error, OSError) and error.errno in _FULL:
            raise _no_space(message, folder) from error
        fix = f"Make it a writable directory, or choose another: ls -ld {shlex.quote(folder)}"
        raise LifeboatError(message, fix, "snapshot_unreadable") from error


def _no_space(message: str, folder: str) -> LifeboatError:
    fix = f"Free some space there, or choose a directory on a larger disk: df -h {shlex.quote(folder)}"
    return LifeboatError(message, fix, "disk_space")


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
