"""Changing a CRD's storage version, and its record of the stored ones."""

from __future__ import annotations

import base64
import hashlib
import time

from ....module_utils._errors import LifeboatError
from ....module_utils._types import Json
from ..._kube.api import WORKERS, Api, ApiError, in_parallel
from ..._kube.resources import CRDS, Resource
from . import versions

# Seconds for which every answer must agree. Kubernetes itself allows its other API servers 5 to see a new CRD.
SETTLE_ALONE, SETTLE_SEVERAL = 0.2, 5.0
_LEASES = Resource("coordination.k8s.io", "v1", "leases")


def has_one_server(api: Api) -> bool:
    """False if that is not known, as before Kubernetes 1.26."""
    try:
        leases = api.items(_LEASES.path("kube-system"), labels="apiserver.kubernetes.io/identity=kube-apiserver")
        return len(list(leases)) == 1
    except ApiError as error:
        if error.status != 403:
            raise
        return False


def _interference(crd: Json) -> LifeboatError:
    message = f"Something else changed or deleted the CRD {crd['metadata']['name']} during the migration."
    return LifeboatError(message, "Stop what manages it, such as Rancher or a GitOps tool, and run this again.")


def _require_same(current: Json, expected: Json) -> None:
    # The generation also shows a storage version that was switched away and back.
    if any(current["metadata"][name] != expected["metadata"][name] for name in ("uid", "generation")):
        raise _interference(expected)


def switch(api: Api, crd: Json, target: str) -> Json:
    """Return the CRD as it is afterwards."""

    def change(current: Json) -> Json | None:
        if versions.storage(current) == target and target in versions.served(current):
            return None
        _require_same(current, crd)
        for name, version in versions.by_name(current).items():
            version.update(storage=name == target, served=version["served"] or name == target)
        return current

    if not (switched := api.update(CRDS.path_of(crd), change)):
        raise _interference(crd)
    return switched


def await_switch(api: Api, crd: Json, resource: Resource, settle: float) -> None:
    """An API server publishes a hash of the storage version that it knows. Each connection may reach another."""
    digest = hashlib.sha256(f"{resource.api_version}/{resource.kind}".encode()).digest()
    expected = base64.b64encode(digest[:8]).decode()

    def agrees(_: int) -> bool:
        listed = (api.get(f"/apis/{resource.api_version}") or {}).get("resources") or []
        return any(e["name"] == resource.plural and e.get("storageVersionHash", expected) == expected for e in listed)

    since = started = time.monotonic()
    while True:
        asked = time.monotonic()
        if not all(in_parallel(agrees, range(WORKERS))):
            _require_same(api.get(CRDS.path_of(crd)) or {"metadata": {"uid": None}}, crd)
            since = time.monotonic()
            if since - started > api.timeout:
                message = f"After {api.timeout:.0f} s an API server still stores {resource.name} in the newer version."
                raise LifeboatError(message, "Restart the API server that lags, and run this again.")
        elif asked - since >= settle:
            return
        time.sleep(0.2)


def record(api: Api, crd: Json, stored: list[str]) -> None:
    """Set storedVersions, provided that the CRD's spec is still this one."""

    def change(current: Json) -> Json:
        _require_same(current, crd)
        return {**current, "status": {**current["status"], "storedVersions": stored}}

    if not api.update(f"{CRDS.path_of(crd)}/status", change):
        raise _interference(crd)
