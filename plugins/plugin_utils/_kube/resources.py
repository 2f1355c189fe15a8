"""What an API server serves, and the paths to it."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import quote

from ...module_utils._types import Json
from .api import Api, ApiError, in_parallel


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    plural: str
    kind: str = ""
    namespaced: bool = False
    verbs: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """As kubectl writes it."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        place = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        own = f"/{quote(name, safe=':')}" if name else ""
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{place}/{self.plural}{own}"

    def path_of(self, item: Json) -> str:
        return self.path(item["metadata"].get("namespace"), item["metadata"]["name"])


CRDS = Resource("apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition")
NAMESPACES = Resource("", "v1", "namespaces", "Namespace")
CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap", True)
SECRETS = Resource("", "v1", "secrets", "Secret", True)
PODS = Resource("", "v1", "pods", "Pod", True)
DEPLOYMENTS = Resource("apps", "v1", "deployments", "Deployment", True)


def _served(api: Api, api_version: str) -> list[Resource] | None:
    group, _, version = api_version.rpartition("/")
    try:
        listing = api.request("GET", f"/{'apis' if group else 'api'}/{api_version}", timeout=0)
    except ApiError as error:
        if error.status in (401, 403):
            raise
        return [] if error.status == 404 else None
    return [
        Resource(group, version, each["name"], each["kind"], each["namespaced"], tuple(each.get("verbs") or ()))
        for each in listing.get("resources") or []
        if "/" not in each["name"]
    ]


def discover(api: Api, *, every_version: bool = False) -> tuple[list[Resource], list[str]]:
    """Return each resource in its best version, and the API versions that do not answer, as a dead extension's."""
    api_versions = ["v1"]
    for group in api.request("GET", "/apis")["groups"]:
        api_versions += dict.fromkeys(each["groupVersion"] for each in [group["preferredVersion"], *group["versions"]])
    answers = in_parallel(lambda api_version: _served(api, api_version), api_versions)
    best: dict[object, Resource] = {}
    for resource in (resource for answer in answers for resource in answer or []):
        best.setdefault(resource if every_version else resource.name, resource)
    return list(best.values()), [name for name, answer in zip(api_versions, answers) if answer is None]
