"""A folder in a bucket, which other clusters may share.

One listing shows what has changed since the last run, and only that is asked about. What was learned is kept on the
host as a cache: without it, the same is decided with more requests.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import posixpath

from .._errors import LifeboatError
from .._host import files
from .._node import manifest
from .._node.offsite import manifest_key
from .._s3 import metadata
from .._s3.bucket import Bucket
from .._types import Json, Progress
from . import proof
from .place import LockedError, companions
from .proof import Copy

CACHE_FORMAT = 1
_MAX_CACHE_SIZE = 256 << 20


def read_cache(path: str) -> dict[str, Json]:
    with contextlib.suppress(OSError, LifeboatError, ValueError, KeyError, TypeError, AttributeError):
        document = json.loads(files.read_text(path, _MAX_CACHE_SIZE) or "")
        if document["format"] == CACHE_FORMAT:
            return {name: dict(entry) for name, entry in document["snapshots"].items()}
    return {}


class Remote:
    def __init__(self, settings: Json, label: str, state_dir: str, progress: Progress) -> None:
        self._bucket, self._progress = Bucket(settings), progress
        self.where = self._bucket.url(self._bucket.key("")).rstrip("/")
        # Whether the bucket has kept a version of something that was deleted.
        self.keeps_versions = False
        series = hashlib.sha256(f"{settings.get('endpoint_url')} {self.where} {label}".encode()).hexdigest()[:16]
        self._cache_path = os.path.join(state_dir, "retention", f"{series}.json")
        self._earlier = read_cache(self._cache_path)
        self._known: dict[str, Json] = {}
        self._listed: dict[str, Json] = {}

    def names(self) -> dict[str, bool]:
        self._progress(f"listing {self.where}")
        self._listed = {entry["name"]: entry for entry in self._bucket.list()}
        described = {posixpath.basename(name).removesuffix(manifest.SUFFIX) for name in self._listed}
        return {name: name in self._listed for name in described if manifest_key(name) in self._listed}

    def _about(self, name: str) -> Json:
        """What is known of a snapshot, for as long as neither it nor its manifest has been written anew."""
        if name not in self._known:
            entries = (self._listed.get(each) for each in (name, manifest_key(name)))
            seen = [entry and [entry["etag"], entry["size"], entry["modified"]] for entry in entries]
            earlier = self._earlier.get(name, {})
            self._known[name] = earlier if earlier.get("seen") == seen else {"seen": seen}
        return self._known[name]

    def facts(self, name: str) -> Json | None:
        about = self._about(name)
        if not isinstance(about.get("manifest"), str):
            self._progress(f"reading the manifest of {name}")
            try:
                data = self._bucket.get_listed(self._listed[manifest_key(name)], files.MAX_CONFIG_SIZE)
            except LifeboatError as error:
                if error.code == "s3_unreachable":
                    raise
                if error.code == "snapshot_missing":
                    raise FileNotFoundError(name) from None
                return None
            about["manifest"] = data.decode("utf-8-sig", errors="replace")
        return proof.facts_of(about["manifest"])

    def is_sound(self, copy: Copy) -> bool:
        about, entry = self._about(copy.name), self._listed[copy.name]
        if entry["size"] != copy.facts["size"]:
            return False
        if copy.facts["etag"]:
            # `rke` has uploaded it, without a hash.
            return bool(copy.facts["etag"] == entry["etag"])
        if "sha256" not in about:
            self._progress(f"checking {copy.name}")
            if not (found := self._bucket.head(entry["key"])):
                raise FileNotFoundError(copy.name)
            # Whatever replaces an object replaces its metadata.
            about["sha256"] = found["metadata"].get(metadata.SHA256)
        return bool(about["sha256"] == copy.facts["sha256"])

    def linked(self) -> set[str]:
        return set()

    def is_mine(self, copy: Copy, copies: list[Copy]) -> bool:
        return True

    def require_unlocked(self, copy: Copy) -> None:
        """A locked object can be deleted: that keeps its version, but hides it from a restore."""
        if lock := self._bucket.lock_on(self._bucket.key(copy.name)):
            raise LockedError(lock)

    def delete_snapshot(self, copy: Copy) -> None:
        self.keeps_versions |= self._bucket.delete(self._bucket.key(copy.name))

    def delete_companions(self, copy: Copy) -> None:
        bundle, described = companions(manifest_key(copy.name))
        # A versioned bucket would get a marker for a bundle that never was.
        for name in filter(self._listed.__contains__, (bundle, described)):
            self._bucket.delete(self._bucket.key(name))
        self._known.pop(copy.name, None)

    def remember(self) -> None:
        if self._known:
            with contextlib.suppress(OSError):
                files.make_folder(os.path.dirname(self._cache_path))
                files.write_json(self._cache_path, {"format": CACHE_FORMAT, "snapshots": self._known})
