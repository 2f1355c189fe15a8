"""A gzipped tar's members, in bounded memory. tarfile's own loop takes a damaged header for the end."""

from __future__ import annotations

import gzip
import tarfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from ....module_utils._errors import LifeboatError
from ....module_utils._units import size_text

# etcd takes objects of 1.5 MiB by default.
MAX_MEMBER_SIZE = 32 << 20
MAX_MEMBERS = 2_000_000
_MAX_NAME = 4096
_BLOCK = tarfile.BLOCKSIZE
_EXTENSIONS = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
ANOTHER = "Use another copy or another backup."


def corrupt(problem: str) -> LifeboatError:
    return LifeboatError(f"The archive is damaged: {problem}.", ANOTHER, "archive_corrupt")


def repacked(problem: str) -> LifeboatError:
    fix = "Use the operator's own file, or pack the files alone from inside their folder: `tar czf FILE *`."
    return LifeboatError(f"The archive is not as the operator writes it: {problem}.", fix, "archive_repacked")


def too_large(limit: int) -> LifeboatError:
    fix = "If it is genuine, raise max_unpacked_size (in a runbook, lifeboat_max_unpacked_size)."
    return LifeboatError(f"The archive holds more than {size_text(limit)}.", fix, "archive_too_large")


class _Unpacked:
    def __init__(self, file: BinaryIO, limit: int) -> None:
        self._stream, self._limit, self._count = gzip.GzipFile(fileobj=file, mode="rb"), limit, 0

    def some(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except EOFError:
            raise corrupt("it is cut short") from None
        except (gzip.BadGzipFile, zlib.error):
            raise corrupt("its compressed data or checksum is wrong" if self._count else "it is no gzip data") from None
        self._count += len(data)
        if self._count > self._limit:
            raise too_large(self._limit)
        return data

    def exactly(self, size: int) -> bytes:
        if len(data := self.some(size)) != size:
            raise corrupt("its tar data is cut short")
        return data


def _long_name(header: tarfile.TarInfo, data: bytes) -> str | None:
    if header.type == tarfile.GNUTYPE_LONGNAME:
        return data.rstrip(b"\0").decode(errors="replace")
    records = (line.partition(b" ")[2] for line in data.split(b"\n")) if header.type == tarfile.XHDTYPE else ()
    return next((each[5:].decode(errors="replace") for each in records if each.startswith(b"path=")), None)


def members(file: BinaryIO, limit: int) -> Iterator[tuple[str, bytes | None]]:
    """Each name but a folder's, with its content, or None if it is no plain file. Raises LifeboatError."""
    stream, long_name, count = _Unpacked(file, limit), None, 0
    while any(block := stream.exactly(_BLOCK)):
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
        except tarfile.HeaderError:
            raise corrupt("a tar header is wrong" if count else "what is compressed is no tar file") from None
        count += 1
        if count > MAX_MEMBERS or not 0 <= header.size <= MAX_MEMBER_SIZE:
            message = f"The archive has over {MAX_MEMBERS:,} members, or one of over {size_text(MAX_MEMBER_SIZE)}."
            raise LifeboatError(message, "Check that this is a rancher-backup archive.", "archive_too_large")
        size = header.size if header.isreg() or header.type in _EXTENSIONS else 0
        data = stream.exactly(size + -size % _BLOCK)[:size]
        if header.type in _EXTENSIONS:
            long_name = _long_name(header, data) or long_name
            continue
        name, long_name = long_name or header.name, None
        if len(name) > _MAX_NAME:
            raise repacked(f"a member's name has {len(name)} characters")
        if not header.isdir():
            yield name, data if header.type in (tarfile.REGTYPE, tarfile.AREGTYPE) else None
    # The checksum comes last.
    while rest := stream.some(1 << 20):
        if rest.strip(b"\0"):
            raise repacked("there is data after the tar's end, which the operator would ignore")
