"""A stand-in for the rancher-backup operator, which works for as long as its pod exists."""

from __future__ import annotations

import base64
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tests.lab.commands import each, wait_for
from tests.lab.errors import LabError
from tests.lab.files import encryption_config
from tests.lab.minio import Minio
from tests.lab.rancher import archive, operator_chart, resource_sets
from tests.lab.rancher.api import ApiError, Json, path
from tests.lab.rancher.encryption import SECRET_KEY, Encryption
from tests.lab.rancher.logs import Log
from tests.lab.rancher.loop import Loop
from tests.lab.rancher.management import Management
from tests.lab.rancher.objects import new, secret, secret_values, timestamp
from tests.lab.rancher.operator_chart import NAME, NAMESPACE
from tests.lab.rancher.resource_sets import RESOURCES
from tests.lab.rancher.restore import RestorePass
from tests.lab.rancher.storage import Bucket, Volume

S3_FOLDER = "rancher"
_CREDENTIALS = "s3-credentials"
_KEY = (NAMESPACE, NAME)


class BackupOperator:
    """Entering installs and starts it; leaving stops it. `minio` must be running, with TLS."""

    def __init__(self, management: Management, minio: Minio | None = None, version: str = "v9.0.1") -> None:
        if minio and not minio.ca_file:
            raise ValueError("the operator speaks only TLS: use Minio(root, tls=True)")
        self.management = management
        self.minio = minio
        self.version = version
        self.volume = management.root / "backups"
        # Counted when a pass begins.
        self.passes = 0
        self._api = management.api
        self._release = tuple(int(number) for number in re.findall(r"\d+", version)[:3])
        self._log = Log()
        self._failure: str | None = None
        self._backoff: dict[tuple[str, int], tuple[float, float]] = {}
        self._loops: list[Loop] = []

    def __enter__(self) -> BackupOperator:
        self.management.kubelet.logs[_KEY] = self._log
        self._install()
        self._loops = [Loop(self._sync_backups, 0.3), Loop(self._sync_restores, 0.3)]
        self.management.on_exit(self.__exit__)
        return self

    def __exit__(self, *exc_info: object) -> None:
        while self._loops:
            self._loops.pop().stop()

    @property
    def log(self) -> str:
        return self._log.read({}).decode()

    @property
    def s3(self) -> Json | None:
        """The default location, in the shape of `storageLocation.s3`."""
        if not (self.minio and self.minio.ca_file):
            return None
        return {
            "endpoint": self.minio.endpoint.removeprefix("https://"),
            "endpointCA": base64.b64encode(self.minio.ca_file.read_bytes()).decode(),
            "bucketName": self.minio.bucket,
            "folder": S3_FOLDER,
            "credentialSecretName": _CREDENTIALS,
            "credentialSecretNamespace": NAMESPACE,
            **({"region": self.minio.region} if self.minio.region else {}),
        }

    def fail_with(self, message: str | None) -> None:
        """Make the namespaced phase of later passes fail, with `message` in the log."""
        self._failure = message

    def add_encryption(self, name: str = "encryptionconfig", provider: str = "aescbc") -> str:
        """Store a configuration with a new key in the Secret `name`, and return its text."""
        config = encryption_config(provider)
        self._api.apply(secret(f"{NAMESPACE}/{name}", {SECRET_KEY: config}))
        return config

    def backup(self, name: str, **spec: Any) -> str:
        """Create a Backup, wait for it and return its file name."""
        spec = {"resourceSetName": "rancher-resource-set-full", **spec}
        where = self._api.path_of(self._api.create(new(RESOURCES, "Backup", name, spec=spec)))
        status = wait_for(name, lambda: (s := self._api.get(where).get("status", {})).get("conditions") and s, 120)
        if not status.get("filename"):
            raise LabError(f"Backup {name} failed: {status['conditions']}")
        return str(status["filename"])

    def _install(self) -> None:
        api = self._api
        self.volume.mkdir(exist_ok=True)
        each(api.apply, operator_chart.definitions())
        api.apply(new("v1", "Namespace", NAMESPACE))
        if self.minio:
            keys = {"accessKey": self.minio.access_key, "secretKey": self.minio.secret_key}
            api.apply(secret(f"{NAMESPACE}/{_CREDENTIALS}", keys))
        manifests = operator_chart.manifests(self.version, self.s3, self.volume)
        for body in [*resource_sets.shipped("v1beta2" if self._release >= (10,) else "v1beta1"), *manifests]:
            api.apply(body)
            if body["kind"].startswith("PersistentVolume"):
                api.patch(f"{api.path_of(body)}/status", {"status": {"phase": "Bound"}})
        if self.management.controllers:
            self.management.kubelet.wait_for_rollout(*_KEY)
            return
        template = manifests[-1]["spec"]["template"]
        pod = new("v1", "Pod", f"{NAMESPACE}/{NAME}-0", labels=template["metadata"]["labels"], spec=template["spec"])
        api.delete(api.path_of(pod), gracePeriodSeconds=0)
        api.create(pod)
        wait_for("the operator's pod", lambda: api.get(api.path_of(pod))["status"]["phase"] == "Running", 60)
        counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
        api.patch(f"{api.path_of(manifests[-1])}/status", {"status": counts})

    def _sync_backups(self) -> None:
        for backup in self._live("backups"):
            if backup.get("status", {}).get("observedGeneration") != backup["metadata"]["generation"]:
                self._attempt(backup, self._back_up)

    def _sync_restores(self) -> None:
        for restore in self._live("restores"):
            if not restore.get("status", {}).get("restoreCompletionTs"):
                self._attempt(restore, self._restore)

    def _live(self, plural: str) -> list[Json]:
        if _KEY not in self.management.kubelet.running:
            return []
        return [item for item in self._api.list(path(RESOURCES, plural)) if "deletionTimestamp" not in item["metadata"]]

    def _attempt(self, item: Json, work: Callable[[Json], Json]) -> None:
        metadata = item["metadata"]
        key = (metadata["uid"], metadata["generation"])
        due, delay = self._backoff.get(key, (0.0, 0.5))
        if time.monotonic() < due or not self._current(item):
            return
        self._log.info(f"Processing {item['kind']} CR {metadata['name']}")
        try:
            self._set_status(item, {**work(item), "observedGeneration": metadata["generation"]})
        except LabError as error:
            self._backoff[key] = (time.monotonic() + delay, min(delay * 2, 4))
            self._log.error(f"error syncing '{metadata['name']}': handler {item['kind'].lower()}: {error}, requeuing")
            if not isinstance(error, archive.Panic):
                self._report(item, str(error))

    def _back_up(self, backup: Json) -> Json:
        name, spec = backup["metadata"]["name"], backup["spec"]
        self._set_status(backup, {"backupType": "Recurring" if spec.get("schedule") else "One-time"})
        cluster = self._api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
        suffix = ".enc" if spec.get("encryptionConfigSecretName") else ""
        filename = f"{name}-{cluster}-{timestamp().replace(':', '-')}.tar.gz{suffix}"
        encryption = self._encryption(spec)
        resource_set = self._api.get(path(RESOURCES, "resourcesets", spec["resourceSetName"]))
        objects = resource_sets.gather(self._api, resource_set["resourceSelectors"])
        storage = self._storage(spec)
        storage.put(filename, archive.pack(objects, resource_set, encryption))
        conditions = [_condition("Ready", "True", message="Completed"), _condition("Uploaded", "True")]
        result = {"filename": filename, "lastSnapshotTs": timestamp(), "storageLocation": storage.label}
        return {**result, "conditions": conditions}

    def _restore(self, restore: Json) -> Json:
        spec, metadata = restore["spec"], restore["metadata"]
        self._hold_lease(f"{metadata['name']}:{metadata['uid']}")
        self.passes += 1
        try:
            self._log.info(f"Restoring from backup {spec['backupFilename']}")
            encryption, storage = self._encryption(spec), self._storage(spec)
            contents = archive.unpack(storage.get(spec["backupFilename"]), encryption)
            RestorePass(self._api, self._log, contents, self._release >= (9, 0, 2), self._failure).run(spec)
        finally:
            with suppress(ApiError):
                self._hold_lease(None)
        self._log.info("Done restoring")
        conditions = [_condition("Ready", "True", message="Completed")]
        return {"restoreCompletionTs": timestamp(), "backupSource": storage.label, "conditions": conditions}

    def _hold_lease(self, holder: str | None) -> None:
        spec = {"holderIdentity": holder} if holder else {}
        self._api.apply(new("coordination.k8s.io/v1", "Lease", f"{NAMESPACE}/restore-controller", spec=spec))

    def _encryption(self, spec: Json) -> Encryption:
        if not (name := spec.get("encryptionConfigSecretName")):
            return Encryption()
        values = secret_values(self._api.get(path("v1", "secrets", name, NAMESPACE)))
        if SECRET_KEY not in values:
            raise LabError("no encryptionConfig provided")
        return Encryption(values[SECRET_KEY])

    def _storage(self, spec: Json) -> Bucket | Volume:
        settings = (spec.get("storageLocation") or {}).get("s3") or self.s3
        return Bucket(self._api, settings) if settings else Volume(self.volume)

    def _current(self, item: Json) -> Json | None:
        found = self._api.find(self._api.path_of(item))
        return found if found and found["metadata"]["uid"] == item["metadata"]["uid"] else None

    def _set_status(self, item: Json, status: Json) -> None:
        # Upstream goes by name too, so a pass can report on a newer object of the same name.
        self._api.patch(f"{self._api.path_of(item)}/status", {"status": status})

    def _report(self, item: Json, message: str) -> None:
        found = self._api.get(self._api.path_of(item))
        before = {condition["type"]: condition for condition in found.get("status", {}).get("conditions") or []}
        if message in before.get("Reconciling", {}).get("message", ""):
            return
        after = {
            **before,
            "Reconciling": _condition("Reconciling", "False", reason="Error", message=message),
            "Ready": _condition("Ready", before.get("Ready", {}).get("status", "Unknown"), message="Retrying"),
        }
        self._set_status(item, {"conditions": list(after.values())})


def _condition(kind: str, status: str, **fields: str) -> Json:
    return {"type": kind, "status": status, "lastUpdateTime": timestamp(), **fields}
