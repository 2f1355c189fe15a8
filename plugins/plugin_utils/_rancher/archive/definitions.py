"""An archive's CRDs: in one shape, and checked for what the v1 API refuses."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, blocker, warning
from ....module_utils._types import Json
from ..._output.text import some

# From this version on, the operator replaces preserveUnknownFields by an open schema.
REPAIRED_SINCE = (2, 1, 2)


def _is_old(crd: Json) -> bool:
    return str(crd.get("apiVersion")).endswith("/v1beta1")


def normalised(crd: Json) -> Json:
    """v1beta1 may name one version, and one schema for all. Raises LookupError or TypeError for what is no CRD."""
    spec = crd["spec"]
    versions = spec.get("versions") or [{"name": spec["version"], "served": True, "storage": True}]
    shared = {"schema": spec["validation"]} if spec.get("validation") else {}
    versions = [{**shared, **each, "name": str(each["name"])} for each in versions]
    return {**crd, "spec": {**spec, "versions": versions}}


def needing_repair(crds: list[Json]) -> list[str]:
    return [crd["metadata"]["name"] for crd in crds if not _is_old(crd) and crd["spec"].get("preserveUnknownFields")]


def _has_schema(version: Json) -> bool:
    schema = version.get("schema")
    root = schema.get("openAPIV3Schema") if isinstance(schema, dict) else None
    return isinstance(root, dict) and bool(root.get("type") or root.get("x-kubernetes-preserve-unknown-fields"))


def _problem(crd: Json) -> str | None:
    versions = crd["spec"]["versions"]
    if _is_old(crd):
        return "are apiextensions.k8s.io/v1beta1, which Kubernetes 1.22 and later do not serve"
    if sum(each.get("storage") is True for each in versions) != 1:
        return "do not have exactly one storage version"
    if "preserveUnknownFields" not in crd["spec"] and not all(map(_has_schema, versions)):
        return "have a version with no structural schema, which the v1 API rejects"
    return None


def findings(crds: list[Json]) -> Iterator[Finding]:
    by_problem: dict[str, list[str]] = {}
    for crd in crds:
        if problem := _problem(crd):
            by_problem.setdefault(problem, []).append(crd["metadata"]["name"])
    for problem, names in by_problem.items():
        fix = "Restore onto the Kubernetes version that the backup came from, and accept this."
        yield blocker("archive_crd_invalid", f"These CRDs {problem}: {some(names, 3)}.", fix)
    if names := needing_repair(crds):
        message = f"These CRDs set preserveUnknownFields, which the v1 API rejects: {some(names, 3)}."
        yield warning("archive_crd_invalid", message, "Restore with operator v2.1.2 or later, which repairs them.")
