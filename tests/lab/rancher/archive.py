"""Write and read the operator's archives."""

from __future__ import annotations

import base64
import io
import json
import tarfile
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tests.lab.errors import LabError
from tests.lab.rancher.api import Json
from tests.lab.rancher.encryption import Encryption

_DROPPED = (
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
)


class Panic(LabError):
    """The real operator would crash here, and so set no condition."""


@dataclass
class Archive:
    objects: dict[str, Json] = field(default_factory=dict)
    resource_set: Json = field(default_factory=dict)


def pack(objects: Mapping[str, Json], resource_set: Json, encryption: Encryption) -> bytes:
    files = {"filters/filters.json": _encode(resource_set)}
    for name, body in objects.items():
        metadata = body["metadata"]
        holder = body["spec"] if body["kind"] == "Namespace" else metadata
        if "deletionTimestamp" in metadata and not holder.get("finalizers"):
            continue
        plain = _encode({**body, "metadata": {key: value for key, value in metadata.items() if key not in _DROPPED}})
        stored = encryption.seal(name.partition("#")[0], plain, _authenticated(name))
        files[name] = plain if stored == plain else _encode(base64.b64encode(stored).decode())
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in sorted({*files, *folders}, key=lambda name: name.split("/")):
            entry, data = tarfile.TarInfo(name), files.get(name, b"")
            entry.size, entry.mtime = len(data), int(time.time())
            if name in folders:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def unpack(data: bytes, encryption: Encryption) -> Archive:
    archive = Archive()
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as tar:
            for entry in tar:
                if not entry.isreg() or not (stream := tar.extractfile(entry)):
                    continue
                # As upstream, this also skips an object that has the word in its name.
                if "filters" not in entry.name:
                    archive.objects[entry.name] = _decode(entry.name, stream.read(), encryption)
                elif "filters.json" in entry.name:
                    archive.resource_set = json.load(stream)
    except (EOFError, OSError, ValueError, tarfile.TarError, zlib.error) as error:
        raise LabError("unexpected EOF" if isinstance(error, EOFError) else str(error)) from None
    return archive


def _encode(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def _decode(name: str, data: bytes, encryption: Encryption) -> Json:
    if "#" not in name.partition("/")[0]:
        raise Panic("panic: runtime error: index out of range [1] with length 1")
    if data.startswith(b'"'):
        resource = name.partition("#")[0]
        try:
            data = encryption.open(resource, base64.b64decode(json.loads(data)), _authenticated(name))
        except LabError as error:
            advice = "provide same encryption config as used for backup"
            raise LabError(f"error decrypting encrypted resource [{resource.rstrip('.')}]: {error}, {advice}") from None
    body: Json = json.loads(data)
    return body


def _authenticated(name: str) -> bytes:
    return "#".join(name.removesuffix(".json").split("/")[1:]).encode()
