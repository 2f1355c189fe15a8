"""Build the benchmark's snapshots with real etcd, once."""

from __future__ import annotations

import json
import random
import shutil
from pathlib import Path

import grpc
from aetcd import rpc
from ansible_collections.lifeboat.kube.plugins.module_utils._protobuf import encode

from tests.integration.snapshot.gateway import plain_etcd
from tests.lab.cache import cached

_NODES, _CRDS = 500, 100
_BATCH = 64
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


def put(key: bytes, value: bytes) -> rpc.RequestOp:
    return rpc.RequestOp(request_put=rpc.PutRequest(key=key, value=value))


def delete(key: bytes) -> rpc.RequestOp:
    return rpc.RequestOp(request_delete_range=rpc.DeleteRangeRequest(key=key))


def snapshot(keys: int, mean_value_size: int) -> Path:
    folder = cached("bench-snapshot", [2, keys, mean_value_size], lambda folder: _build(folder, keys, mean_value_size))
    return folder / "snapshot.db"


def _build(folder: Path, keys: int, mean_value_size: int) -> None:
    print(f"Building a snapshot of {keys} keys with values of about {mean_value_size} bytes...", flush=True)
    rng = random.Random(1)
    noise = rng.randbytes(1 << 20)
    kinds = rng.choices(list(_FOLDERS), [share for share, _ in _FOLDERS.values()], k=keys - _NODES - _CRDS - 1)
    objects = [(f"/registry/{kind}/team-{rng.randrange(300)}/app-{rng.randbytes(10).hex()}", kind) for kind in kinds]

    def write(key: str, kind: str) -> rpc.RequestOp:
        size = int(mean_value_size * _FOLDERS[kind][1] * rng.lognormvariate(-0.18, 0.6))
        return put(key.encode(), (b"k8s:enc:aescbc:v1:key1:" if kind == "secrets" else b"k8s\0") + noise[:size])

    etcd = plain_etcd(
        folder / "etcd",
        "3.5",
        backend_batch_interval="1s",
        experimental_compaction_batch_limit=100000,
        quota_backend_bytes=8 << 30,
        unsafe_no_fsync=True,
    )
    with etcd:
        address = etcd.members[0].client_url.removeprefix("http://")
        store = rpc.KVStub(grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]))

        def commit(operations: list[rpc.RequestOp], batch: int = _BATCH) -> int:
            requests = (rpc.TxnRequest(success=operations[at : at + batch]) for at in range(0, len(operations), batch))
            return max(store.Txn(request).header.revision for request in requests)

        # Most objects have been updated since they were created, and compaction has dropped the first version.
        commit([put(key.encode(), b"first") for key, _ in rng.sample(objects, keys * 6 // 10)], batch=128)
        for at in range(0, len(objects), 1024):
            commit([write(*item) for item in objects[at : at + 1024]])
        store.Compact(rpc.CompactionRequest(revision=commit(_parsed_objects(), batch=1), physical=True))
        # The changes since the last compaction are still there.
        commit([write(*item) for item in rng.sample(objects, keys // 20)])
        passing = [f"/registry/pods/jobs/job-{number}" for number in range(keys // 100)]
        commit([write(key, "pods") for key in passing] + [delete(key.encode()) for key in passing])
        etcd.etcdctl("--command-timeout=5m", "snapshot", "save", folder / "snapshot.db")
    shutil.rmtree(folder / "etcd")


def _parsed_objects() -> list[rpc.RequestOp]:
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
