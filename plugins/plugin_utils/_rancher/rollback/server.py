"""Rancher's own Deployment."""

from __future__ import annotations

from ....module_utils._errors import LifeboatError
from ....module_utils._host.waiting import retry
from ....module_utils._types import Json
from ..._kube.resources import DEPLOYMENTS, PODS, Resource
from ..run import Run
from .helm import bare, deployment_name

_SETTINGS = Resource("management.cattle.io", "v3", "settings")


class Server:
    def __init__(self, run: Run, namespace: str, release: str) -> None:
        self._run, self._namespace = run, namespace
        name = deployment_name(release)
        self._path = DEPLOYMENTS.path(namespace, name)
        self._advice = f"Look at `kubectl -n {namespace} describe deployment {name}`, and at its pods' logs."

    def deployment(self) -> Json | None:
        return self._run.api.get(self._path)

    def setting(self, name: str) -> str | None:
        return (self._run.api.get(_SETTINGS.path(name=name)) or {}).get("value") or None

    def scale(self, replicas: int) -> None:
        self._run.api.patch(self._path, {"spec": {"replicas": replicas}})

    def _pods(self, deployment: Json) -> list[Json]:
        labels = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())
        pods = self._run.api.items(PODS.path(self._namespace), labels=labels)
        return [pod for pod in pods if pod["status"].get("phase") not in ("Succeeded", "Failed")]

    def stop(self) -> None:
        """The operator does not wait for the pods, and one that still runs puts its own CRDs back."""

        def stopped() -> None:
            if deployment := self.deployment():
                if deployment["spec"]["replicas"]:
                    self.scale(0)
                    raise LifeboatError("Something keeps scaling it up.")
                if pods := self._pods(deployment):
                    raise LifeboatError(f"The pod {pods[0]['metadata']['name']} is still there.")

        retry(stopped, timeout=self._run.timeout, what="Rancher to stop", fix=self._advice, pause=0.5)

    def await_version(self, version: str, replicas: int) -> None:
        """The restored settings say that version too, so only the pods count."""

        def serves() -> None:
            pods = self._pods(self._run.api.request("GET", self._path))
            for pod in pods:
                name, tags = (
                    pod["metadata"]["name"],
                    [each["image"].partition("@")[0] for each in pod["spec"]["containers"]],
                )
                if bare(version) not in [bare(tag.rpartition(":")[2]) for tag in tags]:
                    raise LifeboatError(f"The pod {name} runs {tags[0]}.")
                if {"type": "Ready", "status": "True"} not in _conditions(pod):
                    raise LifeboatError(f"The pod {name} is not ready.")
            if len(pods) < replicas:
                raise LifeboatError(f"It has {len(pods)} of {replicas} pods.")

        retry(serves, timeout=self._run.timeout, what=f"Rancher {version} to be ready", fix=self._advice, pause=1)


def _conditions(pod: Json) -> list[Json]:
    return [{name: each[name] for name in ("type", "status")} for each in pod["status"].get("conditions", [])]
