"""Verifying a snapshot that Rancher or `rke` has taken. Both report success if any one host has a file."""

from __future__ import annotations

import contextlib
import json
import os

from .._distributions.rke1 import archive
from .._errors import LifeboatError
from .._findings import warning
from .._host import files
from .._retention import proof
from .._s3.bucket import Bucket
from .._snapshot.archive import DEFAULT_MAX_UNPACKED_SIZE
from .._types import Json, Progress
from . import manifest, offsite
from .saving import read_sound
from .snapshot_folder import is_snapshot_name


def _new_file(wanted: Json) -> str:
    folder = wanted["folder"]
    names = [name for name in files.list_folder(folder) if name.startswith(wanted["prefix"])]
    names = [name for name in names if name == wanted["prefix"] or is_snapshot_name(name, native=True)]
    new = {os.path.join(folder, name) for name in names} - set(wanted["known"])
    if not new:
        message = f"{wanted['tool']} has left no new snapshot in {folder}."
        raise LifeboatError(message, "Read this host's logs with lifeboat.kube.diagnose.", "snapshot_missing")
    return max(new, key=os.path.getmtime)


def _source(layout: Json, order: Json) -> Json:
    return {
        **order["origin"],
        "distribution": layout["distribution"],
        "member": layout["etcd"]["name"],
        "taken_by": proof.RKE if layout["distribution"] == "rke1" else proof.RANCHER,
    }


def verify_file(layout: Json, order: Json, progress: Progress) -> Json:
    """Returns what `save_verified` does, with the `path` and any `findings`."""
    path = _new_file(order["taken"])
    progress(f"checking {path}")
    snapshot = read_sound(path, DEFAULT_MAX_UNPACKED_SIZE)
    if snapshot.findings:
        first = snapshot.findings[0]
        raise LifeboatError(first["message"], "Check this member's disk and log.", first["code"])
    source = {**_source(layout, order), "folder": os.path.normpath(order["taken"]["folder"])}
    saved = {**manifest.write(path, snapshot.info, source, hidden=True), "token_hashes": snapshot.info["token_hashes"]}
    findings = []
    if layout["distribution"] == "rke1" and not archive.describe(path)["state"]:
        message = "The snapshot holds no state file, and cannot be restored without the one of today."
        findings.append(warning("rke_state_unusable", message, "Keep a copy of the .rkestate file with it."))
    return {**saved, "path": path, "findings": findings}


def verify_object(order: Json, path: str) -> str | None:
    """Return the URL of the file's twin in the bucket once that has been read back, or None if there is none."""
    layout, bucket = order["layout"], Bucket(order["s3"])
    key, source = bucket.key(os.path.basename(path)), _source(layout, order)
    if not (found := bucket.head(key)):
        return None
    wanted = {"settings": order["s3"], "wanted": bucket.url(key), "state_dir": layout["state_dir"], "keep": False}
    with offsite.fetched(wanted, DEFAULT_MAX_UNPACKED_SIZE) as copy:
        try:
            snapshot = read_sound(copy["path"], DEFAULT_MAX_UNPACKED_SIZE)
        except LifeboatError as error:
            raise LifeboatError(error.message.replace(copy["path"], copy["url"]), error.fix, "s3_corrupt") from None
        if source["taken_by"] == proof.RKE:
            # Without a manifest, retention would never touch it. It may be any member's file, so it gets its own.
            written = manifest.write(copy["path"], snapshot.info, {**source, "etag": found["etag"]})
            # The snapshot is safe all the same, and retention says so if it misses the manifest.
            with contextlib.suppress(LifeboatError):
                bucket.put_bytes(offsite.manifest_key(key), json.dumps(written, indent=1).encode())
    return bucket.url(key)
