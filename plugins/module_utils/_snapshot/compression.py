"""Recognise zip and gzip by content, and stream the snapshot inside in bounded memory."""

from __future__ import annotations

import errno
import io
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from .bbolt import starts_like_database
from .source import Damage, read_exactly

_CHUNK = 1 << 20
_GZIP_INPUT = 32 << 10
_GZIP_FRAMING = 16 + zlib.MAX_WBITS
_ZIP_ENCRYPTED = 0x01
_MAX_ZIP_ENTRIES = 64
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OverflowError, RuntimeError)


def detect_compression(descriptor: int) -> str:
    head = os.pread(descriptor, 4, 0)
    if head in (b"PK\3\4", b"PK\5\6"):
        return "zip"
    return "gzip" if head.startswith(b"\x1f\x8b") else "none"


def plain_size(descriptor: int, compression: str, limit: int) -> int:
    """Return the size of the snapshot inside. Counting may stop once it is above limit."""
    if compression == "zip":
        with _open_zip(descriptor) as (_, entry):
            return entry.file_size
    if compression == "none":
        return os.fstat(descriptor).st_size
    # gzip records its size only modulo 4 GiB. A dry run costs time, but keeps a bomb off the disk.
    size = 0
    for chunk in _gzip_chunks(descriptor):
        size += len(chunk)
        if size > limit:
            break
    return size


def plain_chunks(descriptor: int, compression: str) -> Iterator[bytes]:
    if compression == "zip":
        with _open_zip(descriptor) as (archive, entry), archive.open(entry) as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk
    elif compression == "gzip":
        yield from _gzip_chunks(descriptor)
    else:
        size = os.fstat(descriptor).st_size
        for offset in range(0, size, _CHUNK):
            yield read_exactly(descriptor, min(_CHUNK, size - offset), offset)


def _gzip_chunks(descriptor: int) -> Iterator[bytes]:
    # Not the gzip module, which reads names and padding a byte at a time, however long they are.
    stream = zlib.decompressobj(_GZIP_FRAMING)
    offset = 0
    while data := os.pread(descriptor, _GZIP_INPUT, offset):
        offset += len(data)
        while data:
            if stream.eof:
                # Padding, or another member, may follow.
                if not (data := data.lstrip(b"\0")):
                    break
                stream = zlib.decompressobj(_GZIP_FRAMING)
            try:
                yield stream.decompress(data, _CHUNK)
            except zlib.error as error:
                raise Damage(f"the gzip data is damaged ({error})") from error
            data = stream.unused_data if stream.eof else stream.unconsumed_tail
    if not stream.eof:
        raise Damage("the gzip data is cut short")


class _ZipSource(io.FileIO):
    """zipfile seeks and reads wherever the archive tells it to, and loads the whole directory at once."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > 2 * _CHUNK:
            raise Damage("the zip has far too many entries")
        return super().read(size)


@contextmanager
def _open_zip(descriptor: int) -> Iterator[tuple[zipfile.ZipFile, zipfile.ZipInfo]]:
    try:
        with _ZipSource(descriptor, closefd=False) as source, zipfile.ZipFile(source) as archive:
            yield archive, _snapshot_entry(archive)
    except _ZIP_ERRORS as error:
        raise Damage(f"the zip is damaged or cut short ({str(error)[:200] or 'early end'})") from error
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise Damage("the zip is damaged (an entry lies outside it)") from error


def _snapshot_entry(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """K3s and RKE2 store one entry, and RKE1 adds its state file. No entry's name is ever used as a path."""
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", ".rkestate"))]
    if len(entries) > _MAX_ZIP_ENTRIES:
        raise Damage("the zip has far too many entries")
    for entry in entries:
        if entry.flag_bits & _ZIP_ENCRYPTED:
            raise Damage("the zip needs a password, so unzip it first")
        # zipfile puts no bound on the memory that other methods take.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Damage("the zip uses a method other than Deflate, so unzip it first")
    if len(entries) > 1:
        entries = [entry for entry in entries if _is_database(archive, entry)]
    if len(entries) != 1:
        raise Damage(f"the zip holds {len(entries)} databases instead of one")
    return entries[0]


def _is_database(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bool:
    with archive.open(entry) as stream:
        return starts_like_database(stream.read(64))
