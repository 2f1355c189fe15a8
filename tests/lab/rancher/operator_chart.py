"""What the rancher-backup and rancher-backup-crd charts put into a cluster."""

from __future__ import annotations

import os
from pathlib import Path

import yaml

from tests.lab.rancher.api import Json
from tests.lab.rancher.objects import REGISTRY, binding, crd, new, secret
from tests.lab.rancher.storage import MOUNT

NAMESPACE = "cattle-resources-system"
NAME = "rancher-backup"
CLAIM = f"{NAME}-1"
S3_SECRET = f"{NAME}-s3"
_SELECTOR = {
    "app.kubernetes.io/name": NAME,
    "app.kubernetes.io/instance": NAME,
    "resources.cattle.io/operator": "backup-restore",
}


def definitions() -> list[Json]:
    kinds = ("Backup", "Restore", "ResourceSet")
    if fixtures := os.environ.get("LIFEBOAT_PUBLIC_FIXTURES"):
        files = [Path(fixtures, f"crds/resources.cattle.io_{kind.lower()}s.yaml") for kind in kinds]
        return [yaml.safe_load(file.read_text()) for file in files]
    return [crd("resources.cattle.io", kind, False, {"v1": None}, status=kind != "ResourceSet") for kind in kinds]


def manifests(version: str, s3: Json | None, volume: Path) -> list[Json]:
    """The Deployment comes last."""
    number = version.removeprefix("v")
    labels = {
        **_SELECTOR,
        # Rancher's catalog numbers its charts 108 for operator 9, and so on.
        "helm.sh/chart": f"{NAME}-{int(number.split('.')[0]) + 99}.0.0_up{number}",
        "app.kubernetes.io/version": version,
        "app.kubernetes.io/managed-by": "Helm",
    }
    release = {"meta.helm.sh/release-name": NAME, "meta.helm.sh/release-namespace": NAMESPACE}
    marks: Json = {"labels": labels, "annotations": release}
    environment = {"CHART_NAMESPACE": NAMESPACE, "ENCRYPTION_PROVIDER_LOCATION": "/encryption"}
    container: Json = {"name": NAME, "image": f"{REGISTRY}/rancher/backup-restore-operator:{version}"}
    pod: Json = {"serviceAccountName": NAME, "containers": [container]}
    if s3:
        environment["DEFAULT_S3_BACKUP_STORAGE_LOCATION"] = S3_SECRET
        storage = [secret(f"{NAMESPACE}/{S3_SECRET}", s3, **marks)]
    else:
        environment["DEFAULT_PERSISTENCE_ENABLED"] = "persistence-enabled"
        container["volumeMounts"] = [{"name": "pv-storage", "mountPath": MOUNT}]
        pod["volumes"] = [{"name": "pv-storage", "persistentVolumeClaim": {"claimName": CLAIM}}]
        size, modes = {"storage": "2Gi"}, {"accessModes": ["ReadWriteOnce"]}
        backing = {
            "capacity": size,
            "hostPath": {"path": str(volume)},
            "claimRef": {"namespace": NAMESPACE, "name": CLAIM},
        }
        claim = {"resources": {"requests": size}, "volumeName": NAME}
        storage = [
            new("v1", "PersistentVolume", NAME, spec={**modes, **backing}),
            new("v1", "PersistentVolumeClaim", f"{NAMESPACE}/{CLAIM}", spec={**modes, **claim}, **marks),
        ]
    container["env"] = [{"name": name, "value": value} for name, value in environment.items()]
    spec = {"selector": {"matchLabels": _SELECTOR}, "template": {"metadata": {"labels": _SELECTOR}, "spec": pod}}
    return [
        *storage,
        new("v1", "ServiceAccount", f"{NAMESPACE}/{NAME}", **marks),
        binding(NAME, "cluster-admin", {"kind": "ServiceAccount", "name": NAME, "namespace": NAMESPACE}, **marks),
        new("apps/v1", "Deployment", f"{NAMESPACE}/{NAME}", spec=spec, **marks),
    ]
