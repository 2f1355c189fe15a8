"""The S3 settings that RKE2 and K3s can keep in a Secret. Only a running API server can give them."""

from __future__ import annotations

import base64
import json
from urllib.parse import quote

from .._errors import LifeboatError
from .._types import Json
from . import kubectl


def _entries(apiserver: Json, kind: str, name: str, field: str) -> Json:
    path = f"/api/v1/namespaces/kube-system/{kind}/{quote(name, safe='')}"
    return dict(json.loads(kubectl.get(apiserver, path, timeout=5)).get(field) or {})


def read(apiserver: Json, name: str) -> Json:
    """Return its `values`, or the `problem`."""
    try:
        stored = _entries(apiserver, "secrets", name, "data")
        values = {key: base64.b64decode(value).decode(errors="replace").strip() for key, value in stored.items()}
        if bundle := values.get("etcd-s3-endpoint-ca-name"):
            pems = [values.get("etcd-s3-endpoint-ca", ""), *_entries(apiserver, "configmaps", bundle, "data").values()]
            values["etcd-s3-endpoint-ca"] = "\n".join(pems).strip()
    except LifeboatError as error:
        return {"problem": error.message}
    return {"values": values}
