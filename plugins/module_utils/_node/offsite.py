"""Snapshots in S3, laid out as RKE2 and K3s lay out theirs."""

from __future__ import annotations

import contextlib
import hashlib
import os
import posixpath
import tempfile
from collections.abc import Iterator

from .._errors import LifeboatError
from .._host import files
from .._s3.bucket import Bucket
from .._types import Json, Progress
from .._walk.workspace import Workspace
from . import manifest, snapshot_folder

SCHEME = "s3://"


def manifest_key(key: str) -> str:
    """Anywhere else, RKE2 and K3s would count it as a snapshot, and prune real ones sooner."""
    return posixpath.join(posixpath.dirname(key), manifest.HIDDEN_FOLDER, posixpath.basename(key) + manifest.SUFFIX)


def upload(settings: Json, path: str, metadata: dict[str, str], progress: Progress) -> str:
    """Return the object's URL once it has been read back."""
    bucket = Bucket(settings)
    key = bucket.key(os.path.basename(path))
    bucket.upload(path, key, metadata, progress)
    bucket.put_bytes(manifest_key(key), (files.read_text(manifest.locate(path)) or "").encode())
    return bucket.url(key)


def is_ours(bucket: Bucket, entry: Json, cluster: Json) -> bool:
    """Clusters may share a folder. Another's snapshot must be asked for by its URL."""
    metadata = (bucket.head(entry["key"]) or {}).get("metadata", {})
    uids = [value for name, value in metadata.items() if name.endswith("-cluster-id")]
    if uids and cluster["uid"]:
        return cluster["uid"] in uids
    return metadata.get("lifeboat-cluster") in (None, cluster["name"])


def _newest(bucket: Bucket, name: str | None, cluster: Json) -> str:
    folder = bucket.key("x")[:-1]
    entries = [
        {**entry, "created": snapshot_folder.time_in_name(entry["key"]) or entry["modified"]}
        for entry in bucket.list()
        if entry["size"] and "/" not in entry["key"][len(folder) :]
    ]
    entries.sort(key=lambda entry: (entry["created"], entry["key"]), reverse=True)
    names = {posixpath.basename(entry["key"]): entry for entry in entries}
    listed = [each for each in names if snapshot_folder.is_snapshot_name(each, native=True)]
    for match in snapshot_folder.named(name, list(names), listed):
        if match == name or is_ours(bucket, names[match], cluster):
            return str(names[match]["key"])
    message = f"Neither the hosts nor {bucket.url(folder)} have a snapshot {name or 'of this cluster'}."
    fix = f"Set lifeboat_snapshot to one of the newest: {', '.join(listed[:3])}." if listed else "Check the folder."
    raise LifeboatError(message, fix, "snapshot_missing")


def _locate(order: Json) -> tuple[Bucket, str]:
    settings, wanted = order["settings"], order["wanted"]
    if wanted and wanted.startswith(SCHEME):
        name, _, key = wanted[len(SCHEME) :].partition("/")
        bucket = Bucket({**settings, "bucket": name, "prefix": posixpath.dirname(key)})
        return bucket, key if posixpath.basename(key) else _newest(bucket, None, order["cluster"])
    bucket = Bucket(settings)
    return bucket, _newest(bucket, wanted, order["cluster"])


def _download(bucket: Bucket, key: str, folder: str, limit: int) -> str:
    path = os.path.join(folder, "snapshot")
    if not os.path.exists(path):
        if text := bucket.get_bytes(manifest_key(key), files.MAX_CONFIG_SIZE):
            files.write_atomically(path + manifest.SUFFIX, text)
        bucket.download(key, path, lambda text: None, limit)
    return path


@contextlib.contextmanager
def fetched(order: Json, limit: int) -> Iterator[Json]:
    """Yield the `path` of a copy, with its `url` and when it was `created`. With `keep`, a later run reuses it."""
    bucket, key = _locate(order)
    found = bucket.head(key)
    if not found:
        raise LifeboatError(f"{bucket.url(key)} does not exist.", "Check lifeboat_snapshot.", "snapshot_missing")
    workspace = Workspace(order["state_dir"])
    name = hashlib.sha256(f"{bucket.url(key)} {found['etag']} {found['size']}".encode()).hexdigest()[:16]
    folder = os.path.join(workspace.cache, name)
    # etcd may live on the same disk.
    if not os.path.exists(folder) and files.disk(workspace.root)["free"] < 2 * found["size"]:
        message = f"There is no room under {workspace.root} for {bucket.url(key)} and a copy of it."
        raise LifeboatError(message, "Free some space, or set lifeboat_state_dir.", "disk_space")
    with contextlib.ExitStack() as stack:
        if order["keep"]:
            workspace.create()
            for other in set(files.list_folder(workspace.cache)) - {name}:
                files.remove(os.path.join(workspace.cache, other))
            files.make_folder(folder)
        else:
            nearby = files.nearest_folder(workspace.root)
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".lifeboat-", dir=nearby))
        created = snapshot_folder.time_in_name(key) or found["modified"]
        yield {"path": _download(bucket, key, folder, limit), "url": bucket.url(key), "created": created}
