"""What Rancher leaves registered with the API server when its pods are gone."""

from __future__ import annotations

from tests.lab.commands import wait_for
from tests.lab.rancher.api import Api, ApiError, Json
from tests.lab.rancher.objects import new

_ADMISSION = "admissionregistration.k8s.io/v1"


def install_dead(api: Api) -> None:
    """None of the Services exists, so calls fail at once and nothing is dialled."""
    backend = {"namespace": "cattle-system", "name": "imperative-api-extension", "port": 6666}
    spec = {"group": "ext.cattle.io", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100}
    api.apply(new("apiregistration.k8s.io/v1", "APIService", "v1.ext.cattle.io", spec={**spec, "service": backend}))
    mutating = [
        _hook("", "secrets", "CREATE", "DELETE"),
        _hook("provisioning.cattle.io", "clusters", "CREATE", "UPDATE", "DELETE"),
    ]
    validating = [
        _hook("", "namespaces", "UPDATE"),
        _hook("management.cattle.io", "clusters", "CREATE", "UPDATE", "DELETE"),
        _hook("management.cattle.io", "projects", "CREATE", "UPDATE", "DELETE"),
    ]
    api.apply(new(_ADMISSION, "MutatingWebhookConfiguration", "rancher.cattle.io", webhooks=mutating))
    api.apply(new(_ADMISSION, "ValidatingWebhookConfiguration", "rancher.cattle.io", webhooks=validating))

    def refuses() -> bool:
        try:
            api.request("PUT", "/api/v1/namespaces/default", api.get("/api/v1/namespaces/default"), dryRun="All")
        except ApiError as error:
            return "failed calling webhook" in str(error)
        return False

    wait_for("the webhooks to take effect", refuses, 30, interval=0.05)


def _hook(group: str, plural: str, *operations: str) -> Json:
    resource = f"{plural}.{group}".rstrip(".")
    return {
        "name": f"rancher.cattle.io.{resource}",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": "cattle-system", "name": "rancher-webhook", "path": f"/{resource}"}},
        "rules": [{"apiGroups": [group], "apiVersions": ["*"], "resources": [plural], "operations": operations}],
    }
