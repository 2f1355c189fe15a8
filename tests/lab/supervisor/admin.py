"""The commands that are clients of a running supervisor."""

from __future__ import annotations

import json
import secrets
from pathlib import Path
from typing import Any

from . import bootstrap, credentials, log, s3
from .client import Refused, Supervisor
from .log import Fatal
from .node import Node


def s3_retention(node: Node) -> str:
    """How many objects a `save` leaves in the bucket, where 0 is all."""
    release, settings = node.release, node.settings
    if not release.has("s3 retention flag"):
        return "0"
    return (
        "0"
        if release.has("save spares s3") and not settings.items("etcd-s3-retention")
        else settings["etcd-s3-retention"]
    )


def save(node: Node) -> None:
    for name in _snapshot_request(node, "save"):
        log.info(f"Snapshot {name} saved.")


def show(node: Node) -> None:
    items = _snapshot_request(node, "list")
    if node.settings["output"] in ("json", "yaml"):
        print(json.dumps({"apiVersion": "v1", "kind": "List", "items": items or None}))
        return
    rows = [("Name", "Location", "Size", "Created")]
    for item in items:
        spec, status = item["spec"], item["status"]
        rows.append((spec["snapshotName"], spec["location"], status["size"], status["creationTime"]))
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print(" ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def rotate_token(node: Node) -> None:
    new = node.settings["new-token"] or secrets.token_hex(16)
    _connect(node, "server", "token").call(f"/v1-{node.product}/token", {"token": new})
    print(f"Token rotated, restart {node.product} nodes with new token")


def rotate_authorities(node: Node) -> None:
    if not (files := bootstrap.from_disk(bootstrap.paths(Path(node.settings["path"]), encrypts=False))):
        raise Fatal(f"no certificates below {node.settings['path']}/tls")
    body = {"files": files, "force": node.settings.on("force")}
    _connect(node, "server", "token").call(f"/v1-{node.product}/cert/cacerts", body)
    print("certificates saved to datastore")


def generate_authorities(node: Node) -> None:
    """Upstream has a script for this, not a command."""
    if not node.settings["path"]:
        raise Fatal("--path is required")
    credentials.ensure_authorities(Path(node.settings["path"], "tls"), node.product)


def _connect(node: Node, url_flag: str, token_flag: str) -> Supervisor:
    token = node.settings[token_flag] or (node.server / "token").read_text().strip()
    return Supervisor(node.settings[url_flag], token, "server", force_user=True)


def _snapshot_request(node: Node, operation: str) -> list[Any]:
    settings = node.settings
    bucket = {**s3.options(settings), "session-token": "", "retention": s3_retention(node)}
    body = {
        "operation": operation,
        "name": settings["name"],
        "dir": settings["etcd-snapshot-dir"],
        "compress": settings.on("etcd-snapshot-compress"),
        "s3": bucket if settings.on("etcd-s3") else None,
    }
    server = _connect(node, "etcd-server", "etcd-token")
    try:
        return list(server.call("/db/snapshot", body, timeout=420))
    except Refused as error:
        raise Fatal(f"see server log for details: {error}") from None
