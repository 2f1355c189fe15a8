"""Which namespaces, API groups and Helm releases are Rancher's."""

from __future__ import annotations

from collections import defaultdict

from ....module_utils._types import Json
from . import known, marks
from .item import CLAIMS, RBAC, SERVERS, Item, within
from .scope import Scope

_SYSTEM = f"{known.MANAGEMENT}/system-namespace"
_BACKED = {f"{plural}.{known.MANAGEMENT}" for plural in ("clusters", "projects", "users", "fleetworkspaces")}


def is_server(item: Item, scope: Scope) -> bool:
    named = f"{item.namespace}/{item.name}" == scope.server
    return item.kind == "deployments.apps" and (named or ("rancher" in item.images and "app" in item.labels))


def is_capi_controller(item: Item) -> bool:
    return item.kind in SERVERS and f"{known.CAPI}/provider" in item.labels


def _backing(items: list[Item]) -> dict[str, str]:
    """Rancher names a namespace after each of these, with no owner reference."""
    names = {}
    for item in items:
        if item.kind in _BACKED:
            for name in (item.name, *([f"{item.namespace}-{item.name}"] if item.namespace else [])):
                names[name] = f"backs {item.resource.kind} {item.name}"
    return names


def _why_namespace(namespace: Item, content: list[Item], backs: str | None, scope: Scope) -> str | None:
    if namespace.name in known.NAMESPACES:
        return "well-known name"
    if any(f"{item.namespace}/{item.name}" == scope.server and "rancher" in item.images for item in content):
        others = (item for item in content if item.kind in SERVERS and item.release not in scope.releases)
        return None if any(not is_server(item, scope) for item in others) else "Rancher's server runs there"
    # Rancher runs nothing in the namespaces that it makes for its objects, so this one was adopted.
    if any(item.kind in (*SERVERS, CLAIMS) for item in content):
        return None
    if reason := marks.made_by(namespace, scope):
        return reason
    # People set the annotation too, to hide a namespace in the UI, and a name can coincide. Neither is enough.
    annotated = f"annotation {_SYSTEM}" if namespace.annotations.get(_SYSTEM) == "true" else None
    is_used = any(item.group == known.MANAGEMENT for item in content)
    is_bare = all(i.group == RBAC or i.group in scope.groups or (i.kind, i.name) in known.FIXTURES for i in content)
    return (backs or annotated) if (backs and annotated) or is_used or is_bare else None


def _borrowed(items: list[Item], scope: Scope) -> set[str]:
    crds = [item for item in items if item.is_crd and item.defines not in scope.groups]
    crds = [crd for crd in crds if crd.defines not in (*known.DISTRIBUTION_GROUPS, known.BACKUP_GROUP)]
    found = {c.name for c in crds if marks.made_by(c, scope) or (c.backends and c.backends <= scope.namespaces)}
    capi = [crd for crd in crds if within(crd.defines, known.CAPI)]
    controllers = (item for item in items if is_capi_controller(item))
    if any(item.namespace not in scope.namespaces and not marks.why(item, scope) for item in controllers):
        return found - {crd.name for crd in capi}
    # Before 2.7.7 Rancher installed Cluster API itself, without a chart.
    unclaimed = [c for c in capi if not (c.release or c.backends or f"clusterctl.{known.CAPI}" in c.labels)]
    is_embedded = (
        any(crd.name in found for crd in capi)
        or any(known.is_rancher_group(marks.domain(key)) for crd in unclaimed for key in crd.labels)
        or any(within(item.group, known.CAPI) and item.namespace in scope.namespaces for item in items)
    )
    return found | {crd.name for crd in unclaimed if is_embedded}


def recognise(items: list[Item], options: Json, earlier: Json | None = None) -> tuple[Scope, dict[str, str]]:
    """Also returns why each namespace counts. earlier is the frozen scope of an unfinished cleanup."""
    scope = Scope(f"{options['rancher_namespace']}/{options['rancher_release']}", keep=set(options["keep"]))
    scope.inherit(earlier or {})
    scope.groups |= {item.defines for item in items if known.is_rancher_group(item.defines)}
    homes = known.NAMESPACES | {options["rancher_namespace"]}
    for release in {item.release for item in items}:
        namespace, _, name = release.partition("/")
        if release == scope.server or (namespace in homes and name in known.RELEASES):
            scope.releases.add(release)
    content, backing, reasons = defaultdict(list), _backing(items), {}
    for item in items:
        content[item.namespace].append(item)
    for item in items:
        may_go = item.is_namespace and item.name not in (*known.SYSTEM_NAMESPACES, known.BACKUP_NAMESPACE)
        if may_go and (reason := _why_namespace(item, content[item.name], backing.get(item.name), scope)):
            reasons[item.name] = reason
    scope.namespaces |= reasons.keys()
    scope.borrowed |= _borrowed(items, scope)
    return scope, reasons
