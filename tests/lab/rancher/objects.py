"""Build Kubernetes objects briefly."""

from __future__ import annotations

import base64
import time
from collections.abc import Mapping
from typing import Any

from tests.lab.rancher.api import Json

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "rbac.authorization.k8s.io/v1"
REGISTRY = "registry.invalid"
_METADATA = ("labels", "annotations", "finalizers")


def new(api_version: str, kind: str, key: str, /, owner: Json | None = None, **fields: Any) -> Json:
    """`key` is NAME or NAMESPACE/NAME. Labels, annotations and finalizers among `fields` go into the metadata."""
    namespace, _, name = key.rpartition("/")
    metadata = {"name": name, "namespace": namespace, **{field: fields.pop(field, None) for field in _METADATA}}
    if owner:
        identity = {field: owner["metadata"][field] for field in ("name", "uid")}
        metadata["ownerReferences"] = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity}]
    return {"apiVersion": api_version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def secret(key: str, values: Mapping[str, str], **fields: Any) -> Json:
    data = {name: base64.b64encode(value.encode()).decode() for name, value in values.items()}
    return new("v1", "Secret", key, data=data, **fields)


def secret_values(found: Json) -> dict[str, str]:
    return {name: base64.b64decode(value).decode() for name, value in (found.get("data") or {}).items()}


def binding(key: str, role: str, subject: Json, **fields: Any) -> Json:
    """Binds a ClusterRole, within a namespace if `key` has one."""
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
    kind = "RoleBinding" if "/" in key else "ClusterRoleBinding"
    return new(RBAC, kind, key, roleRef=reference, subjects=[subject], **fields)


def crd(group: str, kind: str, namespaced: bool, versions: Mapping[str, Json | None], status: bool = False) -> Json:
    """`versions` maps names to schemas, where None admits anything. The last is the storage version."""
    plural = kind.lower() + "s"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    entries = [
        {
            "name": name,
            "served": True,
            "storage": name == list(versions)[-1],
            "schema": {"openAPIV3Schema": schema or anything},
            **({"subresources": {"status": {}}} if status else {}),
        }
        for name, schema in versions.items()
    ]
    scope = "Namespaced" if namespaced else "Cluster"
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": entries}
    return new("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
