"""A bundle's plaintext: a tar archive, only ever in memory. docs/new-machines.md describes the format."""

from __future__ import annotations

import base64
import io
import json
import posixpath
import tarfile
from urllib.parse import quote

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json

FORMAT = 1
_MANIFEST = "manifest.json"
_FIELDS = ("cluster", "distribution", "cas", "etcd_ca_data", "servers", "absent", "rancher_managed", "extras")
_SERVER_FIELDS = ("name", "hostname", "node", "address", "names", "peer_urls", "files")


def _member(server: Json, entry: Json) -> str:
    return f"servers/{quote(server['name'], safe='')}{entry['path']}"


def pack(bundle: Json) -> bytes:
    """Each server's `files` have their `data` in base64. `extras` maps names at the archive's top to texts."""
    contents = {name: text.encode() for name, text in bundle["extras"].items()}
    servers = []
    for server in bundle["servers"]:
        contents.update({_member(server, entry): base64.b64decode(entry["data"]) for entry in server["files"]})
        listed = [{name: value for name, value in entry.items() if name != "data"} for entry in server["files"]]
        servers.append({**server, "files": listed})
    manifest = {"format": FORMAT, **bundle, "servers": servers, "extras": sorted(bundle["extras"])}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in {_MANIFEST: json.dumps(manifest, indent=1).encode() + b"\n", **contents}.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def _read(archive: tarfile.TarFile) -> Json:
    def content(name: str) -> bytes:
        member = archive.getmember(name)
        file = archive.extractfile(member) if member.isfile() else None
        if not file:
            raise KeyError(name)
        return file.read()

    manifest = json.loads(content(_MANIFEST))
    if manifest["format"] > FORMAT:
        raise LifeboatError("The bundle is from a later release.", "Upgrade lifeboat.kube.", "bundle_unreadable")
    for server in manifest["servers"]:
        if not server.keys() >= set(_SERVER_FIELDS):
            raise KeyError("server")
        for entry in server["files"]:
            if not posixpath.isabs(entry["path"]) or posixpath.normpath(entry["path"]) != entry["path"]:
                raise ValueError("path")
            entry["data"] = base64.b64encode(content(_member(server, entry))).decode()
    if not manifest.keys() >= set(_FIELDS) or not manifest["servers"]:
        raise KeyError("manifest")
    return {**manifest, "extras": {name: content(name).decode() for name in manifest["extras"]}}


def unpack(plain: bytes) -> Json:
    """Raises LifeboatError."""
    try:
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as archive:
            return _read(archive)
    except (tarfile.TarError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        fix = "Check lifeboat_bundle, or choose another snapshot."
        raise LifeboatError("The file decrypts, but is no whole recovery bundle.", fix, "bundle_unreadable") from None


def text_of(entry: Json) -> str:
    return base64.b64decode(entry["data"]).decode(errors="surrogateescape")


def with_text(entry: Json, text: str) -> Json:
    return {**entry, "data": base64.b64encode(text.encode(errors="surrogateescape")).decode()}
