"""Rancher's records of snapshots. It checks neither their status nor that the file exists."""

from __future__ import annotations

import base64
import calendar
import contextlib
import json
import posixpath
import time
import zlib

from ...module_utils._distributions.protocol import COPY_NAME
from ...module_utils._types import Json
from ...module_utils._units import parse_version, time_text
from .._kube.api import Api, ApiError
from .resources import CLUSTER_LABEL, MACHINE_ID_LABEL, SNAPSHOTS, cluster_api

_MAX_SPEC_SIZE = 16 << 20
_FIRST_BY_OWNER, _OWNER_VERSION = (2, 15), "cluster.x-k8s.io/v1beta2"


def saved_spec(metadata: str) -> Json | None:
    """The cluster's spec at the time, which restoreRKEConfig needs. It may hold secrets."""
    with contextlib.suppress(ValueError, LookupError, TypeError, zlib.error):
        packed = base64.b64decode(json.loads(base64.b64decode(metadata))["provisioning-cluster-spec"])
        return dict(json.loads(zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(packed, _MAX_SPEC_SIZE)))
    return None


def _created(item: Json) -> int:
    text = item["snapshotFile"].get("createdAt") or item["metadata"]["creationTimestamp"]
    return calendar.timegm(time.strptime(text[:19], "%Y-%m-%dT%H:%M:%S"))


def _machine(item: Json, cluster: Json) -> Json | None:
    """Found as this Rancher would find it."""
    metadata = item["metadata"]
    owners = [each["name"] for each in metadata.get("ownerReferences") or [] if each["apiVersion"] == _OWNER_VERSION]
    identifier, by_owner = (
        metadata["labels"].get(MACHINE_ID_LABEL),
        parse_version(cluster["version"]) >= _FIRST_BY_OWNER,
    )
    for machine in cluster["machines"]:
        is_named = machine["name"] in owners if by_owner else identifier and machine["id"] == identifier
        if is_named and "etcd" in machine["roles"] and not machine["is_deleting"]:
            return dict(machine)
    return None


def _describe(item: Json, cluster: Json) -> Json:
    file = item["snapshotFile"]
    return {
        "name": item["metadata"]["name"],
        "file": file.get("name") or "",
        "location": (file.get("location") or "").removeprefix("file://"),
        "created": _created(item),
        "has_failed": file.get("status") == "failed",
        "node": file.get("nodeName"),
        "machine": None if file.get("s3") else _machine(item, cluster),
        "s3": file.get("s3"),
        "metadata": file.get("metadata") or "",
    }


def _is_meant(record: Json, wanted: str | None) -> bool:
    # A copy that an earlier restore made is as new as that restore, and not as its content.
    if not wanted or wanted.lower() == "latest":
        return not record["has_failed"] and not COPY_NAME.fullmatch(record["file"])
    return wanted.lower() == record["name"] or wanted in (
        record["location"],
        record["file"],
        record["file"].removesuffix(".zip"),
    )


def choose(api: Api, cluster: Json, wanted: str | None) -> Json | None:
    """None if Rancher has no record of it."""
    listed = api.items(SNAPSHOTS.path(cluster["namespace"]), labels=f"{CLUSTER_LABEL}={cluster['name']}")
    records = [_describe(item, cluster) for item in listed if item.get("snapshotFile")]
    return max(
        (record for record in records if _is_meant(record, wanted)),
        key=lambda each: (
            not each["has_failed"],
            each["created"],
            bool(each["machine"]),
            bool(each["s3"]),
            each["name"],
        ),
        default=None,
    )


def create(api: Api, plan: Json) -> None:
    """Record the plan's copy. With the cluster's label, Rancher before 2.11 would delete it in mid-restore."""
    cluster, copy = plan["rancher"], plan["rancher"]["copy"]
    machine, origin = (
        copy["machine"],
        cluster["record"] and api.get(SNAPSHOTS.path(cluster["namespace"], cluster["record"])),
    )
    owner = {
        "apiVersion": cluster_api(api)[1].api_version,
        "kind": "Machine",
        "name": machine["name"],
        "uid": machine["uid"],
    }
    body = {
        "apiVersion": SNAPSHOTS.api_version,
        "kind": SNAPSHOTS.kind,
        "metadata": {
            "name": cluster["request"]["name"],
            "labels": {MACHINE_ID_LABEL: machine["id"]} if machine["id"] else {},
            "ownerReferences": [owner],
        },
        "spec": {"clusterName": cluster["name"]},
        "snapshotFile": {
            "name": plan["copy"],
            "nodeName": machine["node"] or "",
            "location": f"file://{posixpath.join(copy['folder'], plan['copy'])}",
            "createdAt": time_text(plan["snapshot"]["created"] or time.time()),
            "size": plan["snapshot"]["unpacked_size"],
            "status": "successful",
            "metadata": origin["snapshotFile"].get("metadata", "") if origin else "",
        },
    }
    try:
        api.request("POST", SNAPSHOTS.path(cluster["namespace"]), body)
    except ApiError as error:
        if error.status != 409:
            raise
