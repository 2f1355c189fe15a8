"""Which live objects a ResourceSet selects, as the operator decides it. A restore deletes those that it lacks."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from ....module_utils._errors import LifeboatError
from ....module_utils._types import Json
from ..._kube.api import Api, in_parallel
from ..._kube.resources import CRDS, Resource, discover

# Each resource's objects, as (namespace, name).
Names = dict[str, set[tuple[str, str]]]
_NAMES_KEPT = 50


def _matches(pattern: str | None, *texts: str) -> bool:
    try:
        return bool(pattern) and any(re.search(pattern or "", text) for text in texts)
    except re.error:
        message = f"What would be pruned cannot be shown: the backup's pattern {pattern} is not understood."
        raise LifeboatError(message, "Choose a backup with another ResourceSet.") from None


def selects_kind(selector: Json, resource: Resource) -> bool:
    names, listed = (resource.kind, resource.plural), selector.get("kinds") or []
    if selector.get("apiVersion") != resource.api_version:
        return False
    if set(names) & set(listed) or not (listed or selector.get("kindsRegexp")):
        return True
    return _matches(selector.get("kindsRegexp"), *names) and not set(names) & set(selector.get("excludeKinds") or [])


def selects_object(selector: Json, namespace: str, name: str) -> bool:
    listed = selector.get("resourceNames") or []
    wanted, unwanted = selector.get("resourceNameRegexp"), selector.get("excludeResourceNameRegexp")
    by_pattern = (not wanted or _matches(wanted, name)) and not _matches(unwanted, name)
    if name not in listed and not (by_pattern if wanted or unwanted else not listed):
        return False
    places, pattern = selector.get("namespaces") or [], selector.get("namespaceRegexp")
    return not namespace or not (places or pattern) or namespace in places or _matches(pattern, namespace)


def _query(selector: Json) -> Json:
    labels = selector.get("labelSelectors") or {}
    terms = [f"{key}={value}" for key, value in (labels.get("matchLabels") or {}).items()]
    for each in labels.get("matchExpressions") or []:
        key, values = each["key"], ",".join(each.get("values") or [])
        forms = {"In": f"{key} in ({values})", "NotIn": f"{key} notin ({values})", "Exists": key}
        terms.append(forms.get(each["operator"], f"!{key}"))
    fields = [f"{key}={value}" for key, value in (selector.get("fieldSelectors") or {}).items()]
    return {"labels": ",".join(terms) or None, "fields": ",".join(fields) or None}


def selected(api: Api, resource_set: Json | None) -> Names:
    served = [resource for resource in discover(api, every_version=True)[0] if "list" in resource.verbs]
    selectors = (resource_set or {}).get("resourceSelectors") or []
    pairs = [(selector, resource) for selector in selectors for resource in served if selects_kind(selector, resource)]

    def gather(pair: tuple[Json, Resource]) -> list[tuple[str, str]]:
        found = (item["metadata"] for item in api.items(pair[1].path(), metadata_only=True, **_query(pair[0])))
        places = ((metadata.get("namespace", ""), metadata["name"]) for metadata in found)
        return [place for place in places if selects_object(pair[0], *place)]

    names: Names = defaultdict(set)
    for (_, resource), places in zip(pairs, in_parallel(gather, pairs)):
        names[resource.name].update(places)
    return names


def present(api: Api, wanted: Names) -> Names:
    """Which objects of these resources exist."""
    served = [resource for resource in discover(api)[0] if resource.name in wanted and "list" in resource.verbs]

    def as_stored(resource: Resource) -> Resource:
        """Listing that version needs no conversion webhook."""
        crd = api.get(CRDS.path(name=resource.name)) if "." in resource.group else None
        stored = [each["name"] for each in crd["spec"]["versions"] if each["storage"] and each["served"]] if crd else []
        return replace(resource, version=stored[0]) if stored else resource

    def gather(resource: Resource) -> set[tuple[str, str]]:
        found = (item["metadata"] for item in api.items(as_stored(resource).path(), metadata_only=True))
        return {(metadata.get("namespace", ""), metadata["name"]) for metadata in found}

    return {resource.name: places for resource, places in zip(served, in_parallel(gather, served))}


def difference(these: Names, those: Names) -> list[tuple[str, str, str]]:
    return sorted((kind, *place) for kind, places in these.items() for place in places - those.get(kind, set()))


def summary(objects: list[tuple[str, str, str]]) -> Json:
    groups = defaultdict(list)
    for kind, namespace, name in objects:
        groups[kind, namespace].append(name)
    ordered = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    rows = [{"kind": k, "namespace": n, "count": len(names), "names": names[:_NAMES_KEPT]} for (k, n), names in ordered]
    return {"count": len(objects), "routine": 0, "groups": rows}
