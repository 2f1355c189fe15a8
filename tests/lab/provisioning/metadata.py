"""The Cluster's spec, as a snapshot carries it."""

from __future__ import annotations

import base64
import gzip
import json

from tests.lab.provisioning.outcomes import HardError
from tests.lab.rancher.api import Json

_KEY = "provisioning-cluster-spec"
_REQUESTS = ("etcdSnapshotCreate", "etcdSnapshotRestore", "rotateCertificates", "rotateEncryptionKeys")
# What a snapshot without metadata gets: not an empty text, but Go's JSON for a nil map.
NONE = base64.b64encode(b"null").decode()


def pack(spec: Json) -> str:
    config = {key: value for key, value in spec["rkeConfig"].items() if key not in _REQUESTS}
    inner = base64.b64encode(gzip.compress(json.dumps({**spec, "rkeConfig": config}).encode())).decode()
    return base64.b64encode(json.dumps({_KEY: inner}).encode()).decode()


def unpack(snapshot: Json) -> Json:
    try:
        inner = json.loads(base64.b64decode(snapshot["snapshotFile"]["metadata"]))[_KEY]
        return dict(json.loads(gzip.decompress(base64.b64decode(inner))))
    except (KeyError, TypeError, ValueError, OSError, EOFError):
        raise HardError(f"unable to find and decode snapshot ClusterSpec for {snapshot['metadata']['name']}") from None
