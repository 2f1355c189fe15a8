"""The one wrapper around Helm, which runs on the controller."""

from __future__ import annotations

import json
import os
from functools import cached_property

from ....module_utils._errors import LifeboatError
from ....module_utils._host import commands, files
from ....module_utils._types import Json
from ....module_utils._units import parse_version
from ..._evidence.documents import load_yaml
from ..._kube import connection
from ..run import Run

_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


def bare(version: str | None) -> str:
    return (version or "").removeprefix("v")


def deployment_name(release: str) -> str:
    """As Rancher's chart names it."""
    return release if "rancher" in release else f"{release}-rancher"


def image_version(deployment: Json | None) -> str:
    """A value such as rancherImageTag can make it differ from the chart's appVersion."""
    containers = deployment["spec"]["template"]["spec"]["containers"] if deployment else []
    main = next((each for each in containers if each["name"] == "rancher"), next(iter(containers), {"image": ""}))
    return str(main["image"].partition("@")[0].rpartition("/")[2].partition(":")[2])


class Helm:
    def __init__(self, run: Run, namespace: str, release: str) -> None:
        if not commands.which("helm"):
            raise LifeboatError("The controller has no helm.", "Install Helm there.", "helm_unusable")
        self._run, self._namespace, self._release = run, namespace, release

    def _call(self, *words: str, names: tuple[str, ...]) -> str:
        kubeconfig = os.path.join(connection.private_folder(), "helm.json")
        files.write_json(kubeconfig, connection.as_kubeconfig(self._run.api.configuration))
        # A chart repository may lie behind the controller's proxy. Helm's own variables could name another cluster.
        environment = {name: value for name, value in os.environ.items() if name.lower() in _PROXIES}
        environment.update({name: "" for name in os.environ if name.startswith("HELM_KUBE")})
        argv = ["helm", *words, f"--kubeconfig={kubeconfig}", f"--namespace={self._namespace}", "--", *names]
        try:
            return commands.run(argv, timeout=self._run.timeout + 30, env=environment)
        except LifeboatError as error:
            raise LifeboatError(error.message, "Correct what Helm reports.", "helm_unusable") from None

    def history(self) -> list[Json]:
        """Oldest first. Empty if there is no such release."""
        try:
            return list(json.loads(self._call("history", "--output=json", "--max=1000", names=(self._release,))))
        except LifeboatError as error:
            if "release: not found" not in error.message:
                raise
        return []

    def _deployment_in(self, manifest: str) -> Json | None:
        documents = (load_yaml(text, "The release's manifest") or {} for text in manifest.split("\n---"))
        wanted = ("Deployment", deployment_name(self._release))
        return next(
            (each for each in documents if (each.get("kind"), each.get("metadata", {}).get("name")) == wanted), None
        )

    def deployment(self, revision: int = 0) -> Json | None:
        """As that revision, by default the last, has it."""
        return self._deployment_in(self._call("get", "manifest", f"--revision={revision}", names=(self._release,)))

    @cached_property
    def _forcing(self) -> list[str]:
        """Helm 4 applies on the server, where our scaling has taken the replica count over."""
        version = parse_version(self._call("version", "--short", names=()))
        return ["--force-conflicts"] if version >= (4,) else []

    def chart_version(self, chart: str, version: str) -> str:
        """The version of Rancher that this chart would install. Helm ignores --version for a local one."""
        text = self._call("show", "chart", f"--version={bare(version)}", names=(chart,))
        return str(load_yaml(text, chart).get("appVersion", ""))

    def roll_back(self, revision: int) -> None:
        self._call("rollback", *self._forcing, f"--timeout={self._run.timeout}s", names=(self._release, str(revision)))

    def install(self, chart: Json, *, dry_run: bool = False) -> Json | None:
        """chart has its `name` and `version`, a `values` file and, for a new release, the `hostname`.

        Returns the Deployment.
        """
        words = [
            "upgrade",
            "--install",
            "--create-namespace",
            "--output=json",
            *self._forcing,
            f"--version={bare(chart['version'])}",
        ]
        words.append(f"--set-literal=hostname={chart['hostname']}" if chart["hostname"] else "--reuse-values")
        words += [f"--values={chart['values']}"] if chart["values"] else []
        words.append("--dry-run" if dry_run else f"--timeout={self._run.timeout}s")
        output = self._call(*words, names=(self._release, chart["name"]))
        # Helm may first say that it installs the release, or pulls the chart.
        return self._deployment_in(json.loads(output[output.index("{") :])["manifest"])
