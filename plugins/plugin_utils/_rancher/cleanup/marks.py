"""The marks that Rancher leaves on an object. Each can be read off the object alone, after its owner has gone."""

from __future__ import annotations

from . import known
from .item import ADMISSION, API_SERVICES, RBAC, WORKLOADS, Item, group_of, within
from .scope import Scope

_AUTHORIZATION = ("authz.management.cattle.io", "authz.cluster.cattle.io")
_FINALIZERS = ("controller.cattle.io", known.MANAGEMENT, known.FLEET, "auth.cattle.io", "provisioning.cattle.io")


def domain(key: str) -> str:
    return key.partition("/")[0]


def made_by(item: Item, scope: Scope) -> str | None:
    if item.release in scope.releases:
        return f"Helm release {item.release}"
    if item.owners and all(group_of(owner["apiVersion"]) in scope.groups for owner in item.owners):
        return f"owned by {item.owners[0]['kind']} {item.owners[0]['name']}"
    # As in "management.cattle.io/v3, Kind=FleetWorkspace". K3s and RKE2 write it too, with their own groups.
    applier = group_of(item.annotations.get("objectset.rio.cattle.io/owner-gvk", "").partition(",")[0])
    if applier in scope.groups:
        return f"applied for an object of {applier}"
    if item.labels.get(f"{known.FLEET}/managed") == "true":
        return f"label {known.FLEET}/managed"
    return None


def _as_access(item: Item, scope: Scope) -> str | None:
    # Rancher's API puts this label on whatever a user makes through it, so it counts on roles and bindings alone.
    if item.labels.get("cattle.io/creator") == "norman":
        return "label cattle.io/creator=norman"
    if key := next((key for key in sorted(item.labels) if domain(key) in _AUTHORIZATION), None):
        return f"label {key}"
    subjects = item.body.get("subjects") or []
    if subjects and all(s["kind"] == "ServiceAccount" and s.get("namespace") in scope.namespaces for s in subjects):
        return "binds only Rancher's service accounts"
    return None


def why(item: Item, scope: Scope) -> str | None:
    """For an object outside Rancher's namespaces and API groups."""
    if item.ref in known.OBJECTS:
        return "well-known name"
    if item.kind in (*ADMISSION, API_SERVICES) and item.backends and item.backends <= scope.namespaces:
        return f"served from {min(item.backends)}"
    if item.kind == API_SERVICES and item.backends and known.is_rancher_group(item.spec.get("group", "")):
        return f"API group {item.spec['group']}"
    if item.kind in WORKLOADS and f"{item.namespace}/{item.labels.get('app')}" == scope.server:
        return "Rancher's server"
    return made_by(item, scope) or (_as_access(item, scope) if item.group == RBAC else None)


def is_rancher_finalizer(finalizer: str, item: Item) -> bool:
    if domain(finalizer) == "wrangler.cattle.io":
        # K3s and RKE2 use the same library, on Nodes, Services and HelmCharts.
        return item.group == RBAC or item.kind in ("secrets", "namespaces") or known.is_rancher_group(item.group)
    return any(within(domain(finalizer), each) for each in _FINALIZERS)
