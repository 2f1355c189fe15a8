"""File operations that survive a power cut and expose nothing."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator

from .._errors import LifeboatError
from .._types import Json
from . import mounts

MAX_CONFIG_SIZE = 4 << 20
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def read_text(path: str, limit: int = MAX_CONFIG_SIZE) -> str | None:
    """Return a configuration file's text, or None if there is no such file."""
    data = b""
    try:
        # Without O_NONBLOCK, opening a FIFO would wait for ever.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            # In pieces: /proc refuses a large read.
            while len(data) <= limit and (piece := file.read(1 << 16)):
                data += piece
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    if len(data) > limit:
        raise LifeboatError(
            f"{path} is over {limit >> 20} MiB, too large to be configuration.",
            f"Move {path} elsewhere.",
            "config_invalid",
        )
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, errors="replace")


def read_certificates(path: str) -> list[str]:
    """Return the PEM certificates in a file, and never a private key that shares it."""
    return certificates_in(read_text(path) or "")


def certificates_in(text: str) -> list[str]:
    return _CERTIFICATE.findall(text)


def list_folder(path: str) -> list[str]:
    try:
        return sorted(os.listdir(path))
    except (FileNotFoundError, NotADirectoryError):
        return []


def sync_folder(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        # Some network file systems cannot sync a folder.
        with contextlib.suppress(OSError):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(path: str, mode: int = 0o700) -> str:
    """Create a folder and its parents with exactly this mode, whatever the umask. Existing ones keep theirs."""
    if not os.path.isdir(path):
        parent = os.path.dirname(os.path.abspath(path))
        make_folder(parent, mode)
        with contextlib.suppress(FileExistsError):
            os.mkdir(path, mode)
            os.chmod(path, mode)
        sync_folder(parent)
    return path


def write_atomically(path: str, data: bytes, mode: int = 0o600) -> None:
    folder = os.path.dirname(path)
    # The leading dot hides a half-written manifest from the kubelet.
    descriptor, temporary = tempfile.mkstemp(dir=folder, prefix=".lifeboat-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        rename(temporary, path)
    finally:
        remove(temporary)


def write_json(path: str, document: Json) -> None:
    write_atomically(path, json.dumps(document, indent=1, sort_keys=True).encode() + b"\n")


def rename(source: str, destination: str) -> None:
    os.rename(source, destination)
    sync_folder(os.path.dirname(destination))
    sync_folder(os.path.dirname(source))


def copy_tree(source: str, destination: str) -> None:
    """Copy a file or a folder durably, with its modes and times."""

    def copy(original: str, new: str) -> None:
        shutil.copy2(original, new)
        with open(new, "rb") as file:
            os.fsync(file.fileno())

    make_folder(os.path.dirname(destination))
    if os.path.isdir(source):
        shutil.copytree(source, destination, copy_function=copy, dirs_exist_ok=True, ignore_dangling_symlinks=True)
    else:
        copy(source, destination)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def remove_if_empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(folder)


def _tree(path: str) -> Iterator[str]:
    yield path
    for folder, folders, names in os.walk(path):
        yield from (os.path.join(folder, name) for name in folders + names)


def tree_size(path: str) -> int:
    size = 0
    for entry in _tree(path):
        with contextlib.suppress(FileNotFoundError):
            size += os.lstat(entry).st_size
    return size


def chown_tree(path: str, owner: tuple[int, int]) -> None:
    for entry in _tree(path):
        os.lchown(entry, *owner)


def nearest_folder(path: str) -> str:
    while not os.path.isdir(path):
        path = os.path.dirname(os.path.abspath(path))
    return path


def is_mount(path: str) -> bool:
    """Unlike os.path.ismount, this sees a bind mount from the same file system."""
    return any(mount.point == path for mount in mounts.table())


def disk(path: str) -> Json:
    """Describe the file system on which path is, or would be created."""
    folder = nearest_folder(path)
    return {
        "path": path,
        "device": os.stat(folder).st_dev,
        "free": shutil.disk_usage(folder).free,
        "writable": os.access(folder, os.W_OK | os.X_OK),
    }


def sha256(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
