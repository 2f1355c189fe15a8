"""Rancher marks every namespace, whoever made it, so these marks say nothing about ownership."""

from __future__ import annotations

import json

from tests.lab.rancher.api import Api, ApiError

FINALIZER = "controller.cattle.io/namespace-auth"
_CONDITIONS = [{"Type": kind, "Status": "True"} for kind in ("ResourceQuotaInit", "InitialRolesPopulated")]
_ANNOTATIONS = {
    "cattle.io/status": json.dumps({"Conditions": _CONDITIONS}),
    "lifecycle.cattle.io/create.namespace-auth": "true",
}


def adopt_all(api: Api) -> None:
    """Mark the namespaces that are new, and release those that are being deleted."""
    for namespace in api.list("/api/v1/namespaces"):
        metadata = namespace["metadata"]
        finalizers, leaving = metadata.get("finalizers", []), "deletionTimestamp" in metadata
        if leaving != (FINALIZER in finalizers):
            continue
        metadata["finalizers"] = [f for f in finalizers if f != FINALIZER] if leaving else [*finalizers, FINALIZER]
        metadata.setdefault("annotations", {}).update(_ANNOTATIONS)
        try:
            api.replace(namespace)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
