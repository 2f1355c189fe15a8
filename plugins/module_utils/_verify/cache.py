"""Whether an API server's watch cache shows what etcd holds. A stale one still reports ready."""

from __future__ import annotations

import json

from .._etcd.client import Etcd
from .._etcd.grpc import EtcdError
from .._findings import Finding, blocker
from .._node import kubectl
from .._types import Json

_LISTS = {
    "namespaces": "/api/v1/namespaces",
    "serviceaccounts": "/api/v1/serviceaccounts",
    "configmaps": "/api/v1/configmaps",
    "deployments": "/apis/apps/v1/deployments",
}
_FIX = "Restart this API server."


def _healthy_etcd(apiserver: Json) -> Etcd:
    error = EtcdError("The API server names no etcd.")
    for endpoint in apiserver["etcd_endpoints"]:
        try:
            Etcd(endpoint).require_quorum()
        except EtcdError as failed:
            error = failed
        else:
            return Etcd(endpoint)
    raise error


def _stored(etcd: Etcd, folder: bytes) -> dict[str, int]:
    return {key[len(folder) :].decode(errors="replace"): version[1] for key, version in etcd.index(folder).items()}


def _stale_objects(apiserver: Json, etcd: Etcd, resource: str) -> list[str]:
    folder = f"{apiserver['prefix']}/{resource}/".encode()
    before = _stored(etcd, folder)
    listing = json.loads(kubectl.get(apiserver, f"{_LISTS[resource]}?resourceVersion=0", timeout=60))
    after = _stored(etcd, folder)
    cached = {
        "/".join(filter(None, (metadata.get("namespace"), metadata["name"]))): int(metadata["resourceVersion"])
        for metadata in (item["metadata"] for item in listing["items"] or [])
    }
    # Objects that changed while we looked prove nothing.
    return sorted(name for name in {*before, *cached} if before.get(name) == after.get(name) != cached.get(name))


def check(apiserver: Json) -> list[Finding]:
    etcd = _healthy_etcd(apiserver)
    for resource in _LISTS:
        if stale := _stale_objects(apiserver, etcd, resource):
            message = f"The API server's cache disagrees with etcd on {len(stale)} {resource}, such as {stale[0]}."
            return [blocker("verify_cache", message, _FIX)]
    return []
