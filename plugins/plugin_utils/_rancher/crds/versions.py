"""What a CRD says about its versions."""

from __future__ import annotations

from ....module_utils._types import Json
from ..._kube.api import MANAGER
from ..._kube.resources import Resource


def by_name(crd: Json) -> dict[str, Json]:
    spec = crd["spec"]
    # An old archive's apiextensions.k8s.io/v1beta1 may name only one.
    listed = spec.get("versions") or [{"name": spec["version"], "served": True, "storage": True}]
    return {each["name"]: each for each in listed}


def storage(crd: Json) -> str | None:
    return next((name for name, each in by_name(crd).items() if each.get("storage")), None)


def served(crd: Json) -> list[str]:
    return [name for name, each in by_name(crd).items() if each.get("served")]


def stored(crd: Json) -> list[str]:
    return list(crd.get("status", {}).get("storedVersions") or [])


def common(live: Json, older: Json) -> str | None:
    """The best version to migrate to."""
    choices = [storage(older), storage(live), *reversed(served(older)), *by_name(older)]
    return next((name for name in choices if name in by_name(live) and name in by_name(older)), None)


def pruning_schema(crd: Json, version: str) -> Json | None:
    """None if every field is kept."""
    spec = crd["spec"]
    if spec.get("preserveUnknownFields", str(crd.get("apiVersion")).endswith("/v1beta1")):
        return None
    holder = by_name(crd)[version].get("schema") or spec.get("validation") or {}
    return holder.get("openAPIV3Schema") or None


def has_webhook(crd: Json) -> bool:
    return bool(crd["spec"].get("conversion", {}).get("strategy") == "Webhook")


def status_editor(crd: Json) -> str | None:
    """Who last set storedVersions, unless the API server or Lifeboat did."""
    for entry in crd["metadata"].get("managedFields") or []:
        owns = "f:storedVersions" in entry.get("fieldsV1", {}).get("f:status", {})
        if owns and entry.get("subresource") == "status" and entry.get("manager") not in (MANAGER, "kube-apiserver"):
            return str(entry.get("manager"))
    return None


def resource(crd: Json, version: str) -> Resource:
    spec = crd["spec"]
    names = spec["names"]
    return Resource(spec["group"], version, names["plural"], names["kind"], spec["scope"] == "Namespaced")
