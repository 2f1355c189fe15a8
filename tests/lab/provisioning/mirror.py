"""Keep ETCDSnapshot objects in step with the servers' snapshots.

Upstream copies RKE2's own records, which a server renews when it starts and after it saves. So does this: a file
that was deleted or damaged in between keeps an object that says `successful`.
"""

from __future__ import annotations

import hashlib
import json
import re
import time
from contextlib import suppress

from tests.lab.errors import LabError
from tests.lab.nspawn import Lab
from tests.lab.provisioning import machines, metadata, names, restore
from tests.lab.provisioning.machines import Machine
from tests.lab.provisioning.release import Release
from tests.lab.rancher.api import Api, Json
from tests.lab.rancher.objects import new

_NOTE = "etcdsnapshot.rke.io"
_S3_FIELDS = {
    "bucket": "bucket",
    "endpoint": "endpoint",
    "endpointCA": "endpoint-ca",
    "folder": "folder",
    "region": "region",
    "skipSSLVerify": "skip-ssl-verify",
}
# Fails while the server is down or saving.
_GLANCE = """systemctl --quiet is-active rke2-server && ! pgrep -f 'etcd-snapshot[ ]save' >/dev/null || exit 1
systemctl show --value --property=InvocationID rke2-server; ls {folder} 2>/dev/null; true"""
_LIST = "PATH=$PATH:/opt/rke2/bin timeout 30 rke2 etcd-snapshot list --output=json"


class Mirror:
    def __init__(self, api: Api, release: Release, lab: Lab, data_dir: str) -> None:
        self._api, self._release, self._lab = api, release, lab
        self._glance = _GLANCE.format(folder=f"{data_dir}/server/db/snapshots")
        self._began = int(time.time())
        self._mirrored: dict[str, tuple[str, int]] = {}
        self._metadata: dict[str, str] = {}

    def step(self) -> None:
        if self._api.get(names.CONTROL_PLANE)["status"].get(restore.PHASE, "Finished") != "Finished":
            return
        for machine in machines.load(self._api, self._release):
            if machine.has("etcd"):
                with suppress(LabError):
                    self._visit(machine)

    def _visit(self, machine: Machine) -> None:
        start, *files = self._lab.run(machine.node, self._glance).splitlines()
        newest = max((_saved_at(file) for file in files if f"-{machine.node}-" in file), default=0)
        last_start, last_newest = self._mirrored.get(machine.node, ("", 0))
        if start != last_start or newest > last_newest:
            self._copy(machine)
            self._mirrored[machine.node] = start, newest

    def _copy(self, machine: Machine) -> None:
        config = json.loads(self._lab.run(machine.node, f"cat {names.CONFIG_FILE}"))
        try:
            listing, saw_bucket = self._lab.run(machine.node, _LIST), bool(config.get("etcd-s3"))
        except LabError:
            listing, saw_bucket = self._lab.run(machine.node, f"{_LIST} --etcd-s3=false"), False
        cluster = self._api.get(names.CLUSTER)
        found = [self._object(item, machine, cluster, config) for item in json.loads(listing)["items"] or []]
        wanted = {each["metadata"]["name"]: each for each in found}
        for existing in self._api.list(names.SNAPSHOTS):
            about, file = existing["metadata"], existing.get("snapshotFile", {})
            hand_made = f"{_NOTE}/snapshot-name" not in about.get("annotations", {})
            # In the bucket, every nodeName is s3. So is that of one of the lab's hosts.
            looked_for = saw_bucket if "s3" in file else file.get("nodeName") == machine.node
            if not wanted.pop(about["name"], None) and looked_for and not hand_made:
                self._api.delete(f"{names.SNAPSHOTS}/{about['name']}")
        for body in wanted.values():
            self._api.create(body)

    def _object(self, item: Json, machine: Machine, cluster: Json, config: Json) -> Json:
        name, node, location = (item["spec"][key] for key in ("snapshotName", "nodeName", "location"))
        storage = "s3" if location.startswith("s3://") else "local"
        record = f"{storage}-{re.sub(r'[^a-z0-9.-]', '-', name.lower())}-{_digest(node + location)[:6]}"
        packed = metadata.pack(cluster["spec"]) if _saved_at(name) >= self._began else metadata.NONE
        file = {
            "name": name,
            "nodeName": node,
            "location": location,
            "createdAt": item["status"]["creationTime"],
            "size": int(item["status"]["size"]),
            "status": "successful",
            "metadata": self._metadata.setdefault(name, packed),
        }
        labels = {names.CLUSTER_NAME: names.NAME}
        notes = {f"{_NOTE}/storage": storage, f"{_NOTE}/snapshot-file-name": name, f"{_NOTE}/snapshot-name": record}
        if self._release.lists_restore_modes:
            notes[f"{_NOTE}/restore-mode-options"] = (
                "none" if file["metadata"] == metadata.NONE else "none,kubernetesVersion,all"
            )
        if storage == "s3":
            settings = {"etcd-s3-region": "us-east-1", **config}
            file["s3"] = {
                key: settings[f"etcd-s3-{flag}"] for key, flag in _S3_FIELDS.items() if f"etcd-s3-{flag}" in settings
            }
        elif self._release.ties_snapshots_by_owner:
            labels["rke.cattle.io/node-name"] = node
        else:
            labels[names.MACHINE_ID] = machine.identity
        key, owner = (
            f"{names.NAMESPACE}/{_shortened(f'{names.NAME}-{record}')}",
            cluster if storage == "s3" else machine.body,
        )
        fields = {"labels": labels, "annotations": notes, "spec": {"clusterName": names.NAME}, "snapshotFile": file}
        return new(names.RKE, "ETCDSnapshot", key, owner, **fields)


def _saved_at(file: str) -> int:
    stamp = file.removesuffix(".zip").rpartition("-")[2]
    return int(stamp) if stamp.isdigit() else 0


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _shortened(name: str) -> str:
    return name if len(name) < 64 else f"{name[:57].rstrip('-.')}-{_digest(name)[:5]}"
