"""Where a recovery bundle lies: with its snapshot's manifest. Here it is always encrypted."""

from __future__ import annotations

import base64
import os
import posixpath

from .._errors import LifeboatError
from .._host import files
from .._node import manifest, snapshot_folder
from .._node.offsite import SCHEME
from .._s3.bucket import Bucket
from .._types import Json

SUFFIX = ".bundle.age"
MAX_SIZE = 64 << 20
_FIX = "Choose a snapshot that was taken with lifeboat_bundle_recipients, or name a bundle in lifeboat_bundle."
# How many of a folder's newest snapshots are asked whose they are.
_SAMPLE = 30


def beside(snapshot_path: str) -> str:
    return manifest.locate(snapshot_path).removesuffix(manifest.SUFFIX) + SUFFIX


def _key_of(snapshot_key: str) -> str:
    folder, name = posixpath.split(snapshot_key)
    return posixpath.join(folder, manifest.HIDDEN_FOLDER, name + SUFFIX)


def _open_url(settings: Json | None, url: str) -> tuple[Bucket, str]:
    if settings is None:
        raise LifeboatError(
            f"A blank host has no S3 settings to read {url} with.", "Set lifeboat_s3.", "s3_settings_invalid"
        )
    name, _, key = url[len(SCHEME) :].partition("/")
    return Bucket({**settings, "bucket": name, "prefix": posixpath.dirname(key)}), key


def store(order: Json) -> Json:
    data, path = base64.b64decode(order["data"]), beside(order["path"])
    files.write_atomically(path, data)
    if not order["url"]:
        return {"path": path, "url": None}
    bucket, key = _open_url(order["s3"], order["url"])
    bucket.put_bytes(_key_of(key), data)
    if bucket.get_bytes(_key_of(key), MAX_SIZE) != data:
        raise LifeboatError(f"{bucket.url(_key_of(key))} does not read back as it was written.", "Check the bucket.")
    return {"path": path, "url": bucket.url(_key_of(key))}


def _newest(bucket: Bucket, name: str | None, *, needs_bundle: bool) -> Json:
    """A blank host does not know which cluster is its own, so a folder that several share is refused."""
    folder = bucket.key("x")[:-1]
    listing = {entry["key"]: entry for entry in bucket.list()}
    keys = [key for key, entry in listing.items() if entry["size"] and "/" not in key[len(folder) :]]
    keys.sort(key=lambda key: (snapshot_folder.time_in_name(key) or listing[key]["modified"], key), reverse=True)
    names = [key[len(folder) :] for key in keys]
    listed = [each for each in names if snapshot_folder.is_snapshot_name(each, native=True)]
    matches = [folder + each for each in snapshot_folder.named(name, names, listed)]
    if not matches:
        fix = (
            f"Set lifeboat_snapshot to one of the newest: {', '.join(listed[:3])}." if listed else "Check lifeboat_s3."
        )
        raise LifeboatError(f"{bucket.url(folder)} has no snapshot {name or 'at all'}.", fix, "snapshot_missing")
    bundles = {entry["key"] for entry in bucket.list(folder + manifest.HIDDEN_FOLDER)}
    usable = [key for key in matches if _key_of(key) in bundles or not needs_bundle]
    if not usable:
        raise LifeboatError(f"{bucket.url(matches[0])} has no recovery bundle.", _FIX, "bundle_missing")
    owners: dict[str, str] = {}
    for key in usable[:_SAMPLE]:
        if cluster := (bucket.head(key) or {}).get("metadata", {}).get("lifeboat-cluster"):
            owners.setdefault(cluster, bucket.url(key))
    if len(owners) > 1:
        fix = f"Set lifeboat_snapshot to the URL of one. The newest of each: {', '.join(owners.values())}."
        raise LifeboatError(f"{bucket.url(folder)} has snapshots of several clusters.", fix, "multiple_clusters")
    newer = [bucket.url(key) for key in matches[: matches.index(usable[0])]]
    return {"snapshot": bucket.url(usable[0]), "newer": newer[:1]}


def locate(order: Json) -> Json:
    """The URL of the `snapshot` that is wanted, and of a `newer` one that has no bundle."""
    wanted = order["wanted"]
    if wanted and wanted.startswith(SCHEME):
        bucket, key = _open_url(order["s3"], wanted)
        if not posixpath.basename(key):
            return _newest(bucket, None, needs_bundle=order["needs_bundle"])
        if not bucket.head(key):
            raise LifeboatError(f"{wanted} does not exist.", "Check lifeboat_snapshot.", "snapshot_missing")
        return {"snapshot": wanted, "newer": []}
    if order["s3"] is None:
        fix = "Set lifeboat_s3, or set lifeboat_snapshot to controller:PATH or to a path on a host."
        raise LifeboatError("No host has the snapshot, and a blank host knows no bucket.", fix, "snapshot_missing")
    return _newest(Bucket(order["s3"]), wanted, needs_bundle=order["needs_bundle"])


def fetch(order: Json) -> Json:
    """Read the `bundle` that is named, else the one of the `snapshot`. Each is a URL or a path."""
    place = order["bundle"] or order["snapshot"]
    data: bytes | None = None
    if place.startswith(SCHEME):
        bucket, key = _open_url(order["s3"], place)
        key = key if order["bundle"] else _key_of(key)
        place, data = bucket.url(key), bucket.get_bytes(key, MAX_SIZE)
    else:
        # A copy may have left the manifest behind.
        places = [place] if order["bundle"] else [place + SUFFIX, beside(place)]
        place = next(filter(os.path.isfile, places), places[0])
        if os.path.isfile(place):
            with open(place, "rb") as file:
                data = file.read(MAX_SIZE)
    if data is None:
        raise LifeboatError(f"There is no recovery bundle at {place}.", _FIX, "bundle_missing")
    return {"place": place, "data": base64.b64encode(data).decode()}
