"""Reading every object in the cluster, past what does not answer."""

from __future__ import annotations

import base64
import copy
import time
from dataclasses import dataclass

from ....module_utils._errors import LifeboatError
from ....module_utils._types import Json
from ..._kube.api import Api, ApiError, in_parallel
from ..._kube.resources import CRDS, SECRETS, Resource, discover
from . import known, sparing
from .item import ADMISSION, API_SERVICES, BINDINGS, SERVERS, Item

_IN_FULL = (*ADMISSION, API_SERVICES, *BINDINGS, *SERVERS, "pods")
_PATIENCE = 10


@dataclass
class Survey:
    items: list[Item]
    # Aggregated API versions, and kinds behind a conversion webhook, that do not answer.
    silent: list[str]


def _stored(crd: Item) -> Resource | None:
    """The storage version needs no conversion webhook."""
    served = sorted((each for each in crd.spec["versions"] if each["served"]), key=lambda each: not each["storage"])
    if not served:
        return None
    names, is_namespaced = crd.spec["names"], crd.spec["scope"] == "Namespaced"
    return Resource(crd.defines, served[0]["name"], names["plural"], names["kind"], is_namespaced)


def _settings(api: Api, namespace: str) -> list[tuple[str, Json]]:
    """The chart's default S3 settings are a Secret that names another. Only those names are kept."""
    found = []
    for secret in api.items(SECRETS.path(namespace), fields="type=Opaque"):
        data = {k: v for k, v in (secret.get("data") or {}).items() if k.startswith("credentialSecretName")}
        names = {key: base64.b64decode(value or "").decode(errors="replace") for key, value in data.items()}
        found.append((secret["metadata"]["uid"], names))
    return found


def _unreadable(what: str) -> LifeboatError:
    fix = "Repair that API, or use a cluster administrator's credentials."
    return LifeboatError(f"Not everything can be listed: {what}", fix, "cleanup_unreadable")


def _take(api: Api) -> Survey:
    crds = [Item(CRDS, body) for body in api.items(CRDS.path())]
    custom, converted = {crd.defines for crd in crds}, {crd.name for crd in crds if crd.backends}
    served, silent = discover(api)
    services = [Item(r, body) for r in served if r.name == API_SERVICES for body in api.items(r.path())]
    aggregated = {f"{each.spec['group']}/{each.spec['version']}" for each in services if each.backends}
    silent = [name for name in silent if name in aggregated or name.partition("/")[0] not in custom]
    if broken := sorted(set(silent) - aggregated):
        raise _unreadable(f"{broken[0]} does not answer.")
    resources = [
        each
        for each in served
        if {"list", "delete"} <= set(each.verbs)
        and each.plural != "events"
        and each.name not in (CRDS.name, API_SERVICES, *(crd.name for crd in crds))
        # Rancher's own extension API only shows Secrets in another form.
        and not (each.api_version in aggregated and known.is_rancher_group(each.group))
    ]
    hasty = copy.copy(api)
    hasty.timeout = min(api.timeout, _PATIENCE)

    def read(resource: Resource) -> list[Item]:
        may_be_dead = resource.name in converted or resource.api_version in aggregated
        in_full = resource.name in _IN_FULL or resource.group == known.BACKUP_GROUP
        try:
            bodies = (hasty if may_be_dead else api).items(resource.path(), metadata_only=not in_full)
            return [Item(resource, body) for body in bodies]
        except ApiError as error:
            if not may_be_dead or error.status in (401, 403):
                raise _unreadable(error.message) from None
            silent.append(resource.name)
            return []

    pages = in_parallel(read, [*resources, *filter(None, map(_stored, crds))])
    items = [*crds, *services, *(item for page in pages for item in page)]
    names = dict(each for home in sparing.operator_homes(items) for each in _settings(api, home))
    for item in items:
        if item.uid in names:
            item.body["names"] = names[item.uid]
    return Survey(items, sorted(silent))


def take(api: Api) -> Survey:
    """An API that has just been removed is still announced for a moment, and does not answer."""
    deadline = time.monotonic() + min(api.timeout, _PATIENCE)
    while True:
        try:
            return _take(api)
        except LifeboatError as error:
            if error.code != "cleanup_unreadable" or time.monotonic() >= deadline:
                raise
        time.sleep(1)
