"""The supervisor's side of `etcd-snapshot`. Folder and S3 settings come from the request alone."""

from __future__ import annotations

import random
import threading
import time
import zipfile
from pathlib import Path
from typing import Any

from . import credentials, log, s3, tokens
from .client import Kube, Refused
from .log import Fatal
from .node import Node
from .store import Store


class Snapshots:
    def __init__(self, node: Node, store: Store, kube: Kube) -> None:
        self._node, self._store, self._kube = node, store, kube
        self._saving = threading.Lock()

    def handle(self, asked: dict[str, Any]) -> object:
        if not self._node.has_etcd:
            raise Refused(400, "etcd datastore disabled")
        try:
            bucket = s3.connect(asked["s3"], self._kube) if asked["s3"] else None
        except Fatal as error:
            raise Refused(400, str(error)) from None
        folder = Path(asked["dir"] or self._node.server / "db/snapshots")
        try:
            if not asked["dir"]:
                folder.mkdir(mode=0o700, exist_ok=True)
            folder.stat()
            if asked["operation"] == "list":
                return self._list(folder, bucket)
            if not self._saving.acquire(blocking=False):
                raise OSError("snapshot save already in progress")
            try:
                return self._save(asked, folder, bucket)
            finally:
                self._saving.release()
        except OSError as error:
            label = f"etcd-snapshot error ID {random.randrange(100000):05}"
            log.error(f"{label}: {error}")
            raise Refused(500, f"Internal error occurred: {label}") from None

    def _save(self, asked: dict[str, Any], folder: Path, bucket: s3.Bucket | None) -> list[str]:
        """The name once for each copy. A copy that fails is no error."""
        node = self._node
        self._store.run("endpoint", "status")
        file = folder / f"{asked['name']}-{node.name}-{int(time.time())}"
        try:
            self._store.run("snapshot", "save", str(file), timeout=120)
        except OSError as error:
            log.error(f"Failed to take etcd snapshot: {error}")
            return []
        if asked["compress"] or node.settings.on("etcd-snapshot-compress"):
            with zipfile.ZipFile(f"{file}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
                archive.write(file, file.name)
            file.unlink()
            file = Path(f"{file}.zip")
        saved = [file.name]
        if bucket:
            try:
                bucket.upload(file, self._metadata())
                saved.append(file.name)
            except OSError as error:
                log.error(f"Error received during snapshot upload to S3: {error}")
            try:
                if (keep := int(bucket.settings.get("retention", 0))) > 0:
                    for _, key, _ in bucket.objects(bucket.key(asked["name"]))[:-keep]:
                        log.info(f"Removing S3 snapshot: s3://{bucket.name}/{key}")
                        bucket.delete(key)
            except OSError as error:
                log.warning(f"Failed to apply s3 snapshot retention policy: {error}")
        return saved

    def _metadata(self) -> dict[str, str]:
        node = self._node
        values = {
            "cluster-id": self._kube.call("GET", "namespaces/kube-system")["metadata"]["uid"],
            "node-name": node.name,
            "token-hash": tokens.short_hash(credentials.password(node)),
        }
        return {f"{node.product}-{name}": value for name, value in values.items()}

    def _list(self, folder: Path, bucket: s3.Bucket | None) -> list[dict[str, Any]]:
        found = [
            ("local", self._node.name, f"file://{file}", file.stat().st_size, file.stat().st_mtime)
            for file in folder.rglob("*")
            if not file.is_dir()
        ]
        if bucket:
            listed = bucket.objects(bucket.settings["folder"])
            found += [("s3", "s3", f"s3://{bucket.name}/{key}", size, time.time()) for _, key, size in listed]
        items: list[dict[str, Any]] = []
        for kind, owner, location, size, modified in found:
            name = location.rpartition("/")[2]
            stamp = name.removesuffix(".zip").rpartition("-")[2]
            created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(stamp) if stamp.isdigit() else modified))
            items.append(
                {
                    "metadata": {"name": f"{kind}-{name}"},
                    "spec": {"snapshotName": name, "nodeName": owner, "location": location},
                    "status": {"size": str(size), "creationTime": created, "readyToUse": True},
                }
            )
        return sorted(items, key=lambda item: str(item["status"]["creationTime"]))
