"""A cluster's snapshots in its bucket. Only an object that no verified local file vouches for is downloaded."""

from __future__ import annotations

import contextlib
import json

from .._errors import LifeboatError
from .._host import files
from .._node import offsite
from .._node.snapshot_folder import is_snapshot_name
from .._node.survey import survey_object
from .._s3 import metadata
from .._s3.bucket import Bucket
from .._types import Json
from . import copies

_MAX_DESCRIBED = 20
_MAX_DOWNLOADS = 5
# In a shared folder each of another cluster's objects costs a request, and is not worth one once ours are found.
_MAX_SKIPPED, _MAX_SKIPPED_AFTERWARDS = 2000, 100


def _manifest(bucket: Bucket, key: str) -> Json:
    """One that is damaged says nothing about its snapshot."""
    text = _bytes(bucket, offsite.manifest_key(key))
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        found = json.loads(text or b"")
        return {
            "created": copies.stamp_in(found["created"]),
            "size": int(found["size"]),
            "sha256": str(found["sha256"]).lower(),
        }
    return {}


def _bytes(bucket: Bucket, key: str) -> bytes | None:
    try:
        return bucket.get_bytes(key, files.MAX_CONFIG_SIZE)
    except LifeboatError as error:
        if error.code not in ("s3_corrupt", "snapshot_too_large"):
            raise
        return None


def _own_entries(bucket: Bucket, cluster: Json) -> list[Json]:
    listed = [each for each in bucket.list() if "/" not in each["name"] and is_snapshot_name(each["name"], native=True)]
    listed.sort(key=lambda entry: (copies.taken_at(entry["name"], entry["modified"]), entry["key"]), reverse=True)
    own: list[Json] = []
    for number, entry in enumerate(listed):
        if len(own) == _MAX_DESCRIBED or number - len(own) > (_MAX_SKIPPED_AFTERWARDS if own else _MAX_SKIPPED):
            break
        if offsite.is_ours(bucket, entry, cluster):
            own.append(entry)
    return own


def _describe(bucket: Bucket, entry: Json, order: Json) -> Json:
    """With all that its manifest and the hosts' files say about it."""
    url, recorded = bucket.url(entry["key"]), _manifest(bucket, entry["key"])
    same = (each for each in order["twins"] if each["is_same"] and each["etag"] == entry["etag"])
    twin = next((each for each in same if each["size"] == entry["size"]), None)
    created = recorded.get("created") or copies.taken_at(entry["name"], entry["modified"])
    copy = copies.new(url, min(created, twin["created"]) if twin else created, entry["size"], recorded, order["now"])
    if twin and not copy["problem"]:
        claimed = (bucket.head(entry["key"]) or {}).get("metadata", {}).get(metadata.SHA256)
        # A restore would refuse an object whose own checksums are wrong.
        if {(claimed or twin["sha256"]).lower(), recorded.get("sha256", twin["sha256"])} != {twin["sha256"]}:
            return {**copy, **copies.replaced(url)}
        return {**copy, "state": copies.GOOD, "sha256": twin["sha256"]}
    return copy


def _download(copy: Json, order: Json) -> Json:
    source = {"settings": order["s3"], "wanted": copy["path"], "state_dir": order["state_dir"], "keep": False}
    survey = survey_object({**copies.reading_order(order), "s3": source})
    copy.update(copies.verdict(copy["path"], survey, order))
    return survey


def inspect(order: Json) -> Json:
    """Returns the `copies`, and the `survey` of the newest good one if that was downloaded."""
    bucket = Bucket(order["s3"])
    found = [_describe(bucket, entry, order) for entry in _own_entries(bucket, order["cluster"])]
    found.sort(key=lambda copy: (copy["created"], copy["state"] == copies.GOOD, copy["path"]), reverse=True)
    # An ETag that differs means something only in a bucket where others match.
    has_plain_etags = any(twin["is_same"] for twin in order["twins"])
    suspects = {bucket.url(twin["key"]) for twin in order["twins"] if has_plain_etags and not twin["is_same"]}
    survey, has_good, downloads = None, False, 0
    for copy in found:
        is_open = copy["state"] == copies.UNCHECKED and not copy["problem"]
        if is_open and downloads < _MAX_DOWNLOADS and (not has_good or copy["path"] in suspects):
            downloads += 1
            read = _download(copy, order)
            survey = read if copy["state"] == copies.GOOD and not has_good else survey
        has_good = has_good or copy["state"] == copies.GOOD
    return {"copies": found, "survey": survey}
