"""Write to a loopback etcd through its JSON gateway, which is far quicker than starting etcdctl each time."""

from __future__ import annotations

import base64
import http.client
import json
from pathlib import Path

from tests.lab.loopback import LoopbackCluster


def plain_etcd(root: Path, version: str, members: int = 1, **settings: object) -> LoopbackCluster:
    """etcd alone, without TLS. Underscores in the settings stand for dashes."""
    flags = {"heartbeat-interval": 20, "election-timeout": 200}
    flags.update({name.replace("_", "-"): value for name, value in settings.items()})
    return LoopbackCluster(root, members=members, etcd_version=version, tls=False, apiserver=False, etcd_settings=flags)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def put(key: bytes, value: bytes, lease: int = 0) -> dict:
    return {"request_put": {"key": _text(key), "value": _text(value), "lease": lease}}


def delete(key: bytes, end: bytes = b"") -> dict:
    return {"request_delete_range": {"key": _text(key), "range_end": _text(end)}}


class Gateway:
    def __init__(self, cluster: LoopbackCluster) -> None:
        self._connection = http.client.HTTPConnection(cluster.members[0].client_url.partition("://")[2], timeout=120)

    def close(self) -> None:
        self._connection.close()

    def call(self, path: str, **body: object) -> dict:
        self._connection.request("POST", f"/v3/{path}", json.dumps(body).encode())
        response = self._connection.getresponse()
        answer = json.loads(response.read())
        if response.status != 200:
            raise RuntimeError(f"{path}: {answer}")
        return answer

    def commit(self, *operations: dict) -> int:
        """Apply the operations as one transaction and return the revision after it."""
        return int(self.call("kv/txn", success=operations)["header"]["revision"])

    def compact(self, revision: int) -> None:
        self.call("kv/compaction", revision=revision, physical=True)
