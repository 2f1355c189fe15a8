"""Read a rancher-backup archive to its end, without unpacking it to disk."""

from __future__ import annotations

import hashlib
import os
import stat
from dataclasses import dataclass, field
from typing import BinaryIO

from ....module_utils._errors import LifeboatError
from ....module_utils._findings import Finding, blocker
from ....module_utils._types import Json
from . import definitions, filenames
from .contents import CRDS, Contents, Key
from .gaps import gaps
from .keys import Keys
from .members import ANOTHER, members, too_large


@dataclass
class Archive:
    info: Json
    findings: list[Finding]
    # These stay empty unless the file is whole.
    crds: list[Json] = field(default_factory=list)
    names: dict[str, set[tuple[str, str]]] = field(default_factory=dict)
    filters: Json | None = None
    # Resource, namespace and name of what a restore neither creates nor prunes, for want of its owner.
    orphans: set[Key] = field(default_factory=set)
    # If so, `crds` is not all of them: some could not be decrypted.
    hides_crds: bool = False


def as_finding(error: LifeboatError) -> Finding:
    return blocker(error.code, error.message, error.fix)


def _blank(path: str) -> Json:
    parts = filenames.parse(os.path.basename(path))
    unknown = dict.fromkeys(("sha256", "size", "rancher_version", "server_url"))
    empty = {"encrypted": False, "resources": {}, "crds": [], "missing": []}
    return {"valid": False, **unknown, "cluster_uid": parts.cluster_uid if parts else None, **empty}


def unreadable(path: str, error: LifeboatError) -> Archive:
    return Archive(_blank(path), [as_finding(error)])


def _open(path: str) -> BinaryIO:
    # Opening a pipe would wait for ever.
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise LifeboatError(f"{path} is not a file.", "Name the archive itself.", "archive_missing")
    return open(path, "rb")


def _walk(file: BinaryIO, info: Json, contents: Contents, limit: int) -> None:
    info["size"] = os.fstat(file.fileno()).st_size
    if info["size"] > limit:
        raise too_large(limit)
    digest = hashlib.sha256()
    while chunk := file.read(1 << 20):
        digest.update(chunk)
    info["sha256"] = digest.hexdigest()
    file.seek(0)
    # Damage looks like anything until the checksum is reached, so that has the first word.
    first: LifeboatError | None = None
    for name, data in members(file, limit):
        try:
            if not first:
                contents.add(name, data)
        except LifeboatError as error:
            first = error
    if first:
        raise first
    if not contents.names:
        raise LifeboatError("The archive holds no objects.", ANOTHER, "archive_corrupt")


def _describe(archive: Archive, contents: Contents, has_key: bool) -> None:
    archive.crds = sorted(contents.crds, key=lambda crd: crd["metadata"]["name"])
    archive.names, archive.filters, archive.orphans = contents.names, contents.filters, contents.orphans()
    archive.hides_crds = CRDS in contents.unread
    missing = dict(gaps(contents, archive.orphans, has_key))
    archive.findings += [*map(as_finding, contents.key_errors.values()), *definitions.findings(archive.crds)]
    archive.findings += missing.values()
    archive.info.update(
        valid="encryption_key_missing" not in contents.key_errors,
        rancher_version=contents.settings.get("server-version"),
        server_url=contents.settings.get("server-url"),
        encrypted=contents.encrypted,
        resources={resource: len(names) for resource, names in sorted(contents.names.items())},
        crds=[
            {"name": crd["metadata"]["name"], "versions": [each["name"] for each in crd["spec"]["versions"]]}
            for crd in archive.crds
        ],
        missing=list(missing),
    )


def read(path: str, *, encryption_config: str | None = None, max_unpacked_size: int) -> Archive:
    """encryption_config is the text of an EncryptionConfiguration. Whatever is wrong becomes a finding."""
    archive = Archive(_blank(path), [])
    try:
        contents = Contents(Keys(encryption_config) if encryption_config else None)
        with _open(path) as file:
            _walk(file, archive.info, contents, max_unpacked_size)
    except LifeboatError as error:
        archive.findings.append(as_finding(error))
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}."
        archive.findings.append(blocker("archive_missing", message, "Check the path, which is on the controller."))
    else:
        _describe(archive, contents, bool(encryption_config))
    return archive
