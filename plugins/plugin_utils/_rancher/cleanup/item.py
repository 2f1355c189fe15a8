"""One object in the cluster, as the rules see it."""

from __future__ import annotations

from dataclasses import dataclass

from ....module_utils._types import Json
from ..._kube.resources import CRDS, NAMESPACES, Resource

ADMISSION = (
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
)
API_SERVICES = "apiservices.apiregistration.k8s.io"
RBAC = "rbac.authorization.k8s.io"
BINDINGS = (f"clusterrolebindings.{RBAC}", f"rolebindings.{RBAC}")
SERVERS = ("deployments.apps", "statefulsets.apps", "daemonsets.apps")
WORKLOADS = (*SERVERS, "replicasets.apps", "cronjobs.batch", "jobs.batch", "pods")
CLAIMS = "persistentvolumeclaims"


def reference(kind: str, namespace: str, name: str) -> str:
    """As lifeboat_keep takes it."""
    return "/".join(filter(None, (kind, namespace, name)))


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def within(name: str, domain: str) -> bool:
    return name == domain or name.endswith(f".{domain}")


@dataclass(eq=False)
class Item:
    resource: Resource
    # Of most kinds, only the metadata.
    body: Json

    def __post_init__(self) -> None:
        metadata = self.body["metadata"]
        self.kind, self.group = self.resource.name, self.resource.group
        self.name: str = metadata["name"]
        self.namespace: str = metadata.get("namespace") or ""
        self.ref = reference(self.kind, self.namespace, self.name)
        self.uid: str = metadata.get("uid") or self.ref
        self.labels: dict[str, str] = metadata.get("labels") or {}
        self.annotations: dict[str, str] = metadata.get("annotations") or {}
        self.owners: list[Json] = metadata.get("ownerReferences") or []
        self.finalizers: list[str] = metadata.get("finalizers") or []
        self.is_terminating = bool(metadata.get("deletionTimestamp"))
        self.spec: Json = self.body.get("spec") or {}
        self.is_namespace, self.is_crd = self.kind == NAMESPACES.name, self.kind == CRDS.name

    @property
    def path(self) -> str:
        return self.resource.path(self.namespace, self.name)

    @property
    def defines(self) -> str:
        """A CRD's API group."""
        return self.name.partition(".")[2] if self.is_crd else ""

    @property
    def release(self) -> str:
        """NAMESPACE/NAME of the Helm release that installed it, or whose history it holds."""
        if self.kind == "secrets" and self.labels.get("owner") == "helm":
            return f"{self.namespace}/{self.labels.get('name')}"
        name = self.annotations.get("meta.helm.sh/release-name")
        return f"{self.annotations.get('meta.helm.sh/release-namespace')}/{name}" if name else ""

    @property
    def pod_spec(self) -> Json:
        return (self.spec.get("template") or {}).get("spec") or {}

    @property
    def images(self) -> set[str]:
        """Without registry, organisation or tag, which a mirror changes."""
        images = (each.get("image", "") for each in self.pod_spec.get("containers") or [])
        return {image.partition("@")[0].rpartition("/")[2].partition(":")[0] for image in images}

    @property
    def backends(self) -> set[str]:
        """The namespaces that serve a webhook or an aggregated API. A URL counts as the empty name."""
        if self.kind == API_SERVICES:
            clients = [self.spec] if self.spec.get("service") else []
        elif self.is_crd:
            webhook = (self.spec.get("conversion") or {}).get("webhook")
            clients = [webhook.get("clientConfig") or {}] if webhook else []
        else:
            clients = [each["clientConfig"] for each in self.body.get("webhooks") or []]
        return {(client.get("service") or {}).get("namespace", "") for client in clients}
