"""Try a bucket with the requests that transfers make, and report all that is wrong."""

from __future__ import annotations

import os
from dataclasses import replace

from .._errors import LifeboatError
from .._findings import Finding, blocker, warning
from .._types import Json
from . import listing, refusals
from .bucket import Bucket
from .client import Client
from .refusals import Refusal

TEST_OBJECT = ".lifeboat-write-test-"
# A dead endpoint should not cost the whole timeout.
_FIRST_CONTACT = 5.0
# Servers refuse from 15 minutes on.
_NOTABLE_SKEW = 300


def check(settings: Json, *, write: bool) -> Json:
    findings: list[Finding] = []
    result: Json = {"objects": [], "write_tested": False, "connection": None}
    try:
        bucket = Bucket(settings)
    except LifeboatError as error:
        return {"usable": False, "findings": [_blocker(error)], **result}
    client, reachable = bucket.client, True
    try:
        _first_contact(client)
        result["objects"] = bucket.list()
        if result["objects"]:
            bucket.head(max(result["objects"], key=lambda each: each["modified"])["key"])
    except LifeboatError as error:
        findings.append(_blocker(error))
        # One missing permission says nothing about the others.
        reachable = isinstance(error, Refusal) and error.answer.name == "AccessDenied"
    if write and reachable:
        findings += _write_test(bucket)
        result["write_tested"] = True
    skew = client.clock_skew or 0
    if abs(skew) >= _NOTABLE_SKEW and all(each["code"] != "s3_clock_skew" for each in findings):
        message = f"{refusals.skew_text(skew)} S3 refuses requests from 15 min on."
        findings.append(warning("s3_clock_skew", message, refusals.CLOCK_FIX))
    result["connection"] = _connection(client)
    return {"usable": all(each["severity"] != "blocker" for each in findings), "findings": findings, **result}


def _blocker(error: LifeboatError) -> Finding:
    # Only a server that mistakes the bucket for a key misses an object here.
    if error.code == "snapshot_missing":
        return blocker("s3_settings_invalid", error.message, "Leave the bucket's name out of endpoint_url.")
    return blocker(error.code, error.message, error.fix)


def _first_contact(client: Client) -> None:
    settings = client.settings
    client.settings = replace(settings, timeout=min(settings.timeout, _FIRST_CONTACT))
    try:
        client.call(listing.page_request(settings.folder, 1))
    finally:
        client.settings = settings


def _write_test(bucket: Bucket) -> list[Finding]:
    key, data = bucket.key(TEST_OBJECT + os.urandom(8).hex()), os.urandom(64)
    findings = []
    try:
        bucket.put_bytes(key, data)
    except LifeboatError as error:
        return [_blocker(error)]
    try:
        if bucket.get_bytes(key, 1 << 20) != data:
            message = f"{bucket.url(key)} did not read back as it was written."
            findings.append(blocker("s3_corrupt", message, "Check proxy, and the storage behind endpoint_url."))
    except LifeboatError as error:
        findings.append(_blocker(error))
    try:
        bucket.delete(key)
    except LifeboatError as error:
        # Uploads work without it, and some buckets forbid deleting on purpose.
        message = f"{error.message} The test object stays, and old snapshots cannot be pruned."
        findings.append(warning(error.code, message, error.fix))
    return findings


def _connection(client: Client) -> Json:
    settings = client.settings
    target, proxy = settings.route(client.region)
    return {
        "endpoint": target.url,
        "bucket_lookup": settings.lookup,
        "region": client.region or None,
        "proxy": proxy.endpoint.url if proxy else None,
        "credentials": "keys" if settings.keys else "instance_profile" if settings.instance_profile else "none",
        "clock_skew": client.clock_skew,
    }
