"""Rancher: a real Helm release, and a stand-in for what its pods do to the cluster."""

from __future__ import annotations

import uuid
from pathlib import Path

from tests.lab.commands import each, wait_for
from tests.lab.errors import LabError
from tests.lab.rancher import crds, estate, namespaces, webhooks
from tests.lab.rancher.api import Json, path
from tests.lab.rancher.chart import HOSTNAME, write_chart
from tests.lab.rancher.logs import Log
from tests.lab.rancher.management import Management
from tests.lab.rancher.objects import CRDS, new

NAMESPACE = "cattle-system"
_KEY = (NAMESPACE, "rancher")
_SETTINGS = path(estate.MANAGEMENT, "settings")


class Rancher:
    """Acts whenever a rancher pod runs, until the management cluster ends or an optional `with` is left."""

    def __init__(self, management: Management) -> None:
        self.management = management
        self._api = management.api
        self._log = management.kubelet.logs[_KEY] = Log()
        self._pod = ""
        self._complaint = ""
        self._tried: dict[str, tuple[str, str]] = {}
        management.kubelet.programs[_KEY] = self._run

    def __enter__(self) -> Rancher:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.management.kubelet.programs.pop(_KEY, None)

    @property
    def log(self) -> str:
        return self._log.read({}).decode()

    @property
    def version(self) -> str | None:
        """According to the Setting server-version."""
        return (self._api.find(f"{_SETTINGS}/server-version") or {}).get("value")

    def chart(self, version: str) -> Path:
        if version not in crds.CAPI_VERSIONS:
            raise ValueError(f"the lab has Rancher {' and '.join(crds.CAPI_VERSIONS)}, not {version!r}")
        folder = self.management.root / "charts" / version / "rancher"
        return folder if folder.exists() else write_chart(folder, version)

    def install(self, version: str = crds.OLD, hostname: str = HOSTNAME) -> None:
        self._deploy("install", version, "--create-namespace", f"--set=hostname={hostname}")

    def upgrade(self, version: str = crds.NEW) -> None:
        self._deploy("upgrade", version, "--reuse-values")

    def wait(self, version: str) -> None:
        """Until the Deployment has rolled out and that version has started."""
        try:
            self.management.kubelet.wait_for_rollout(*_KEY)
            wait_for(f"Rancher {version}", lambda: self.version == version, 60)
        except LabError as error:
            raise LabError(f"{error}\n{self.log[-2000:]}") from None

    def populate(self, dead_webhooks: bool = False) -> None:
        """Add a downstream cluster, a project, two users and what goes with them. Works without a release too."""
        if not self.version:
            each(self._api.apply, [*crds.common(), *crds.capi(crds.OLD)])
            self._write_settings(crds.OLD)
        estate.populate(self._api)
        namespaces.adopt_all(self._api)
        if dead_webhooks:
            webhooks.install_dead(self._api)

    def _deploy(self, verb: str, version: str, *options: str) -> None:
        if not self.management.controllers:
            raise LabError("a Deployment gets no pods without controllers")
        chart = self.chart(version)
        self.management.helm(verb, "rancher", chart, "-n", NAMESPACE, "--disable-openapi-validation", *options)
        self.wait(version)

    def _run(self, pod: Json) -> None:
        version = pod["spec"]["containers"][0]["image"].rpartition(":")[2]
        try:
            if version not in crds.CAPI_VERSIONS:
                raise LabError(f"the lab has no Rancher {version}")
            if self._pod != pod["metadata"]["uid"]:
                self._log.info(f"Rancher version {version} is starting")
                self._pod = pod["metadata"]["uid"]
                present = {found["metadata"]["name"] for found in self._api.list(CRDS)}
                each(self._api.apply, [crd for crd in crds.common() if crd["metadata"]["name"] not in present])
            for definition in crds.capi(version):
                self._converge(definition, version)
            if self.version != version:
                self._write_settings(version)
            namespaces.adopt_all(self._api)
        except LabError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                self._log.error(self._complaint)

    def _converge(self, definition: Json, version: str) -> None:
        name = definition["metadata"]["name"]
        live = self._api.find(f"{CRDS}/{name}")
        if live and _versions(live) == _versions(definition):
            return
        attempt = (version, live["metadata"]["resourceVersion"] if live else "")
        if live and self._tried.get(name) == attempt:
            return
        try:
            self._api.apply(definition, "rancher")
        except LabError as error:
            # Another component installs these CRDs upstream, so Rancher comes up all the same.
            self._tried[name] = attempt
            self._log.error(f"Failed to apply {name}: {error}")
            return
        if version == crds.NEW:
            # Discovery lists a new version a moment before it is served.
            wait_for(f"v1beta2 of {name}", lambda: self._rewrite(definition["spec"]["names"]["plural"]), 20, 0.1)

    def _rewrite(self, plural: str) -> bool:
        for found in self._api.list(path(f"{crds.CAPI}/v1beta2", plural)):
            self._api.patch(self._api.path_of(found), {"spec": {crds.NEW_FIELD: 10}})
        return True

    def _write_settings(self, version: str) -> None:
        ingress = self._api.find(path("networking.k8s.io/v1", "ingresses", "rancher", NAMESPACE))
        hostname = ingress["spec"]["rules"][0]["host"] if ingress else HOSTNAME
        for name, value in {"server-url": f"https://{hostname}", "install-uuid": str(uuid.uuid4())}.items():
            if not self._api.find(f"{_SETTINGS}/{name}"):
                self._api.apply(new(estate.MANAGEMENT, "Setting", name, value=value, default=""), "rancher")
        self._api.apply(new(estate.MANAGEMENT, "Setting", "server-version", value=version, default="dev"), "rancher")


def _versions(definition: Json) -> dict[str, bool]:
    return {version["name"]: version["storage"] for version in definition["spec"]["versions"]}
