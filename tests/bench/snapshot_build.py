"""Build the benchmark's snapshots with real etcd, once."""

from __future__ import annotations

import json
import random
import shutil
from contextlib import closing
from pathlib import Path

from ansible_collections.lifeboat.kube.plugins.module_utils._protobuf import encode

from tests.integration.snapshot.gateway import Gateway, delete, plain_etcd, put
from tests.lab.cache import cached

KEYS = 150_000
_NODES, _CRDS = 500, 100
_BATCH = 8
# Each folder's share of the keys, and the size of its values against the mean.
_FOLDERS = {
    "events": (30, 0.2),
    "pods": (20, 1.8),
    "replicasets": (12, 1.2),
    "secrets": (10, 1.8),
    "configmaps": (8, 1.5),
    "deployments": (4, 1.3),
    "endpointslices": (4, 0.4),
    "services/specs": (3, 0.3),
    "services/endpoints": (3, 0.3),
    "cert-manager.io/certificates": (6, 0.6),
}


def snapshot(mean_value_size: int) -> Path:
    folder = cached("bench-snapshot", [1, KEYS, mean_value_size], lambda folder: _build(folder, mean_value_size))
    return folder / "snapshot.db"


def _build(folder: Path, mean_value_size: int) -> None:
    print(f"Building a snapshot of {KEYS} keys with values of about {mean_value_size} bytes...", flush=True)
    rng = random.Random(1)
    kinds = rng.choices(list(_FOLDERS), [share for share, _ in _FOLDERS.values()], k=KEYS - _NODES - _CRDS - 1)
    objects = [(f"/registry/{kind}/team-{rng.randrange(300)}/app-{rng.randbytes(10).hex()}", kind) for kind in kinds]

    def write(key: str, kind: str) -> dict:
        size = int(mean_value_size * _FOLDERS[kind][1] * rng.lognormvariate(-0.18, 0.6))
        return put(key.encode(), (b"k8s:enc:aescbc:v1:key1:" if kind == "secrets" else b"k8s\0") + rng.randbytes(size))

    etcd = plain_etcd(folder / "etcd", "3.5", quota_backend_bytes=4 << 30, unsafe_no_fsync=True)
    with etcd, closing(Gateway(etcd)) as gateway:

        def commit(operations: list[dict], batch: int = _BATCH) -> int:
            return max(gateway.commit(*operations[at : at + batch]) for at in range(0, len(operations), batch))

        # Most objects have been updated since they were created, and compaction has dropped the first version.
        commit([put(key.encode(), b"first") for key, _ in rng.sample(objects, KEYS * 6 // 10)], batch=128)
        for at in range(0, len(objects), 1024):
            commit([write(*item) for item in objects[at : at + 1024]])
        gateway.compact(commit(_parsed_objects(), batch=1))
        # The changes since the last compaction are still there.
        commit([write(*item) for item in rng.sample(objects, KEYS // 20)])
        passing = [f"/registry/pods/jobs/job-{number}" for number in range(KEYS // 100)]
        commit([write(key, "pods") for key in passing] + [delete(key.encode()) for key in passing])
        etcd.etcdctl("--command-timeout=5m", "snapshot", "save", folder / "snapshot.db")
    shutil.rmtree(folder / "etcd")


def _parsed_objects() -> list[dict]:
    """The objects that the reader decodes, and not only counts."""

    def stored(kind: bytes, name: bytes, status: bytes = b"") -> bytes:
        labels = b"".join(encode({11: encode({1: b"example.com/label-%d" % n, 2: b"value"})}) for n in range(12))
        item = encode({1: encode({1: name, 5: b"uid-" + name}) + labels, 3: status})
        return b"k8s\0" + encode({1: encode({1: b"v1", 2: kind}), 2: item})

    status = encode({5: encode({1: b"InternalIP", 2: b"192.0.2.1"}), 7: encode({7: b"v1.34.3", 9: b"linux"})})
    status += b"".join(encode({8: encode({1: b"image-%d" % n * 10, 2: 1 << 27})}) for n in range(30))
    schema = {f"field{n}": {"type": "string", "description": "Some words. " * 20} for n in range(100)}
    crd = {"spec": {"versions": [{"name": "v1", "schema": schema}]}, "status": {"storedVersions": ["v1"]}}
    crds = b"/registry/apiextensions.k8s.io/customresourcedefinitions/"
    return [
        put(b"/registry/namespaces/kube-system", stored(b"Namespace", b"kube-system")),
        *(put(b"/registry/minions/node-%d" % n, stored(b"Node", b"node-%d" % n, status)) for n in range(_NODES)),
        *(put(crds + b"things%d.example.com" % n, json.dumps(crd).encode()) for n in range(_CRDS)),
    ]
