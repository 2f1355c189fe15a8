"""The operator's ResourceSets, cut down to the lab's kinds, and what their selectors match."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tests.lab.rancher.api import Api, Json, path
from tests.lab.rancher.objects import RBAC, new

RESOURCES = "resources.cattle.io/v1"
_RANCHERS = "^(cattle|c|p|u|user)-|^local$"
_FLEETS = "^(cattle-)?fleet-"


def shipped(capi_version: str) -> list[Json]:
    basic = [
        _selector("v1", "^namespaces$", resourceNameRegexp=f"{_RANCHERS}|^fleet-|^local-"),
        _selector("v1", "^configmaps$", namespaces=["cattle-system"], namespaceRegexp=_FLEETS),
        _selector(
            "v1", "^serviceaccounts$", namespaceRegexp=f"{_RANCHERS}|{_FLEETS}", excludeResourceNameRegexp="^default$"
        ),
        _selector(RBAC, "^role(binding)?s$", namespaceRegexp=f"{_RANCHERS}|{_FLEETS}"),
        _selector(RBAC, "^clusterroles$", resourceNameRegexp="^(cattle|c|p|u|user|local|project|fleet)-"),
        _selector(RBAC, "^clusterrolebindings$", resourceNameRegexp="^(cattle|crb|fleet)-"),
        _selector(
            "apiextensions.k8s.io/v1",
            resourceNameRegexp="(management|provisioning|rke|fleet|resources).cattle.io$|cluster.x-k8s.io$",
        ),
        _selector("management.cattle.io/v3", excludeKinds=["tokens"]),
        _selector("management.cattle.io/v3", "^tokens$", **_label("authn.management.cattle.io/kind", "provisioning")),
        _selector("fleet.cattle.io/v1alpha1", excludeKinds=["bundledeployments"]),
        _selector("provisioning.cattle.io/v1"),
        _selector("rke.cattle.io/v1"),
        _selector(f"cluster.x-k8s.io/{capi_version}"),
        _selector(RESOURCES, "^ResourceSet$"),
    ]
    secrets = [
        {"namespaceRegexp": _RANCHERS, "excludeResourceNameRegexp": "^bootstrap-secret$", **_label("owner", "helm")},
        {"namespaceRegexp": _FLEETS, **_label("fleet.cattle.io/managed", "true", "In")},
        {"namespaceRegexp": "^.*$", **_label("resources.cattle.io/backup", "true", "In")},
        *(
            {"namespaces": ["fleet-default"], "fieldSelectors": {"type": f"rke.cattle.io/{kind}"}}
            for kind in ("machine-plan", "machine-state", "cluster-state")
        ),
    ]
    sets = {"basic": basic, "full": [*basic, *(_selector("v1", "^secrets$", **fields) for fields in secrets)]}
    rancher = [{"apiVersion": "apps/v1", "resource": "deployments", "namespace": "cattle-system", "name": "rancher"}]
    return [
        new(RESOURCES, "ResourceSet", f"rancher-resource-set-{n}", resourceSelectors=s, controllerReferences=rancher)
        for n, s in sets.items()
    ]


def gather(api: Api, selectors: Sequence[Json]) -> dict[str, Json]:
    """The matching objects by their names in an archive. A version that is not served matches nothing, silently."""
    found = {}
    for selector in selectors:
        version = selector["apiVersion"]
        for resource in api.resources(version):
            if "list" not in resource["verbs"] or not _kind_matches(selector, resource["name"], resource["kind"]):
                continue
            for item in api.list(path(version, resource["name"]), **_query(selector)):
                name, namespace = item["metadata"]["name"], item["metadata"].get("namespace", "")
                if _name_matches(selector, name) and (not namespace or _namespace_matches(selector, namespace)):
                    found[member_name(version, resource["name"], name, namespace)] = item
    return found


def member_name(api_version: str, plural: str, name: str, namespace: str) -> str:
    group, _, version = api_version.rpartition("/")
    return "/".join(part for part in (f"{plural}.{group}#{version}", namespace, f"{name}.json") if part)


def _selector(api_version: str, kinds: str = ".", **fields: object) -> Json:
    return {"apiVersion": api_version, "kindsRegexp": kinds, **fields}


def _label(key: str, value: str, operator: str = "NotIn") -> Json:
    return {"labelSelectors": {"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]}}


def _kind_matches(selector: Json, *names: str) -> bool:
    listed, pattern = selector.get("kinds") or [], selector.get("kindsRegexp")
    if not (listed or pattern) or set(names) & set(listed):
        return True
    excluded = set(names) & set(selector.get("excludeKinds") or [])
    return not excluded and any(pattern and re.search(pattern, name) for name in names)


def _name_matches(selector: Json, name: str) -> bool:
    listed = selector.get("resourceNames") or []
    include, exclude = selector.get("resourceNameRegexp"), selector.get("excludeResourceNameRegexp")
    if name in listed or not (include or exclude):
        return name in listed or not listed
    return bool(re.search(include or "", name)) and not (exclude and re.search(exclude, name))


def _namespace_matches(selector: Json, namespace: str) -> bool:
    listed, pattern = selector.get("namespaces") or [], selector.get("namespaceRegexp")
    return not (listed or pattern) or namespace in listed or bool(pattern and re.search(pattern, namespace))


def _query(selector: Json) -> dict[str, str]:
    labels = selector.get("labelSelectors") or {}
    terms = [f"{key}={value}" for key, value in (labels.get("matchLabels") or {}).items()]
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    for term in labels.get("matchExpressions") or []:
        terms.append(forms[term["operator"]].format(term["key"], ",".join(term.get("values") or [])))
    fields = [f"{key}={value}" for key, value in (selector.get("fieldSelectors") or {}).items()]
    return {"labelSelector": ",".join(terms), "fieldSelector": ",".join(fields)}
