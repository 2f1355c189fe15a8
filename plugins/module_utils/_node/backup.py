"""The snapshot runbook's work on one member: save, verify and, if it has a bucket, upload."""

from __future__ import annotations

import os

from .._errors import LifeboatError
from .._etcd.client import Etcd
from .._findings import blocker
from .._host import files
from .._retention import proof
from .._types import Json, Progress
from .._walk import jobs
from .._walk.workspace import Workspace
from . import adoption, offsite
from .saving import save_verified


def _metadata(layout: Json, saved: Json) -> dict[str, str]:
    """RKE2 and K3s read their three when they list the bucket."""
    metadata = {"lifeboat-cluster": saved["cluster"]}
    if supervisor := layout["supervisor"]:
        own = {
            "cluster-id": saved["cluster_uid"],
            "node-name": saved["member"],
            "token-hash": next(iter(saved["token_hashes"]), None),
        }
        metadata.update({f"{supervisor['product']}-{name}": value for name, value in own.items() if value})
    return metadata


def _save(order: Json, progress: Progress) -> Json:
    layout = order["layout"]
    # A member that is cut off would give an old state.
    Etcd(layout["etcd"]["endpoint"]).require_quorum()
    files.make_folder(os.path.realpath(layout["snapshot_dir"]))
    path = os.path.join(layout["snapshot_dir"], order["file_name"])
    is_native = bool(layout["supervisor"] and layout["supervisor"]["lists_snapshot_dir"])
    origin = {**order["origin"], "taken_by": proof.LIFEBOAT, "folder": os.path.normpath(layout["snapshot_dir"])}
    return {"path": path, **save_verified(layout, path, origin, progress, hide_manifest=is_native)}


def _in_bucket(order: Json, saved: Json, progress: Progress) -> str:
    layout, taken = order["layout"], order.get("taken")
    if taken and (url := adoption.verify_object(order, saved["path"])):
        return url
    if taken and not layout["s3_is_given"]:
        raise LifeboatError(f"{taken['tool']} has not uploaded it.", "Run lifeboat.kube.diagnose.", "snapshot_missing")
    return offsite.upload(order["s3"], saved["path"], _metadata(layout, saved), progress)


def _take(order: Json, progress: Progress) -> Json:
    saved = adoption.verify_file(order["layout"], order, progress) if order.get("taken") else _save(order, progress)
    if order["s3"] is None:
        return saved
    try:
        return {**saved, "url": _in_bucket(order, saved, progress)}
    except LifeboatError as error:
        message = f"The snapshot is saved on the host, but is not in S3: {error.message}"
        return {**saved, "findings": [*saved.get("findings", []), blocker(error.code, message, error.fix)]}


def run(order: Json) -> Json:
    return jobs.run(
        Workspace(order["layout"]["state_dir"]),
        f"{order['run']}-save",
        lambda progress: _take(order, progress),
        lock="save",
        timeout=order["timeout"],
        patience=order["patience"],
    )
