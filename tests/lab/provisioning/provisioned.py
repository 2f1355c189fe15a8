"""The provisioned cluster as tests use it."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from tests.lab.commands import each, wait_for
from tests.lab.errors import LabError
from tests.lab.minio import Minio
from tests.lab.nspawn import Lab
from tests.lab.nspawn.topologies import SERVER, TOPOLOGIES
from tests.lab.provisioning import conditions, create, estate, linux_host, machines, names, restore
from tests.lab.provisioning.cluster import same_request
from tests.lab.provisioning.machines import Machine
from tests.lab.provisioning.mirror import Mirror
from tests.lab.provisioning.planner import Planner
from tests.lab.provisioning.relay import Relay
from tests.lab.provisioning.release import Release
from tests.lab.provisioning.view import View
from tests.lab.provisioning.wins import Wins
from tests.lab.rancher import OLD, Api, Management
from tests.lab.rancher.api import Json
from tests.lab.rancher.loop import Loop
from tests.lab.rancher.objects import secret_values, timestamp
from tests.lab.windows import WindowsHost

_TOPOLOGY = TOPOLOGIES["rke2"]


class Provisioned:
    """Entering adopts the running rke2 lab and restarts nothing. Leaving stops the agents: `Lab.reset` undoes the rest.

    `cooldown` is the time between two attempts at a plan, which is 30 s upstream.
    """

    name, namespace = names.NAME, names.NAMESPACE
    data_dir = _TOPOLOGY.data_dir
    api: Api

    def __init__(self, lab: Lab, folder: Path, version: str = OLD, cooldown: float = 2) -> None:
        self.lab = lab
        self.management = Management(folder, controllers=False, also_serves=[lab.gateway])
        self.kubeconfig = self.management.kubeconfig
        self.environment = self.management.environment
        self._release, self._cooldown = Release(version), cooldown
        self._stack = ExitStack()

    def __enter__(self) -> Provisioned:
        if self.lab.topology != _TOPOLOGY.name:
            raise LabError(f"only the {_TOPOLOGY.name} lab can be adopted")
        try:
            self.api = self._stack.enter_context(self.management).api
            self.url = self._stack.enter_context(Relay(self.lab, urlsplit(self.management.url).port)).url
            self._register()
            self._stack.callback(each, lambda host: linux_host.stop(self.lab, host), self.lab.addresses)
            self._install_agents()
            self._planner = self._stack.enter_context(Planner(self.api, self._release))
            self._stack.callback(Loop(Mirror(self.api, self._release, self.lab, self.data_dir).step, 2).stop)
            self.await_ready()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stack.close()

    @property
    def status(self) -> Json:
        """The RKEControlPlane's."""
        return self.api.get(names.CONTROL_PLANE)["status"]

    @property
    def phase(self) -> str:
        return self.status.get(restore.PHASE, "")

    @property
    def snapshot_phase(self) -> str:
        return self.status.get(create.PHASE, "")

    @property
    def message(self) -> str:
        return conditions.find(self.status, "Ready").get("message", "")

    @property
    def paused(self) -> bool:
        return bool(self.api.get(names.CAPI_CLUSTER)["spec"].get("paused"))

    @property
    def token(self) -> str:
        return secret_values(self.api.get(names.STATE))["serverToken"]

    @property
    def requests(self) -> int:
        """How many restores the planner has started."""
        return self._planner.requests

    @property
    def errors(self) -> list[str]:
        """The hard errors, which upstream writes only to Rancher's log."""
        return list(self._planner.errors)

    @property
    def history(self) -> list[tuple[str, str]]:
        """Each restore phase and message that has shown."""
        return list(self._planner.history)

    @property
    def lag(self) -> float:
        """For how many seconds the earlier status keeps showing after a change to the Cluster."""
        return self._planner.lag

    @lag.setter
    def lag(self, seconds: float) -> None:
        self._planner.lag = seconds

    def machine(self, node: str) -> Machine:
        """As it is now. `.body` is the object, and `.data` its plan Secret's."""
        return next(one for one in machines.load(self.api, self._release) if one.node == node)

    def snapshots(self, node: str | None = None, in_s3: bool | None = None) -> Sequence[Json]:
        """The ETCDSnapshot objects, oldest first: all, those on a node's disk, or those in S3 or not."""

        def matches(file: Json) -> bool:
            on_node = file.get("nodeName") == node and "s3" not in file
            return (node is None or on_node) and in_s3 in (None, "s3" in file)

        found = [one for one in self.api.list(names.SNAPSHOTS) if matches(one["snapshotFile"])]
        return sorted(found, key=lambda one: one["snapshotFile"].get("createdAt", ""))

    def request_snapshot(self) -> None:
        self._request(create.ECHO, {})

    def request_restore(self, name: str, mode: str = "none", generation: int | None = None) -> None:
        """`mode` is restoreRKEConfig. The generation is by default the next."""
        fields = {"name": name, "restoreRKEConfig": mode}
        self._request(restore.ECHO, fields if generation is None else {**fields, "generation": generation})

    def take_snapshot(self, node: str | None = None, in_s3: bool | None = None) -> Json:
        """Request one, and wait for a new object among those that `snapshots` selects."""
        began = timestamp()
        self.request_snapshot()
        self.await_ready()

        def new() -> list[Json]:
            return [one for one in self.snapshots(node, in_s3) if one["snapshotFile"].get("createdAt", "") >= began]

        return wait_for("the snapshot's object", new, 60)[-1]

    def await_phase(self, phase: str, timeout: float = 240) -> None:
        """Wait until the latest restore request, and not an earlier one, is in this phase."""
        request = self.api.get(names.CLUSTER)["spec"]["rkeConfig"][restore.ECHO]
        self._await(
            phase, lambda now: same_request(request, now.get(restore.ECHO)) and now[restore.PHASE] == phase, timeout
        )

    def await_ready(self, timeout: float = 240) -> None:
        """Wait until the planner has done all that the Cluster asks for."""

        def is_ready(_: Json) -> bool:
            # In this order: each is observed only after it has been handed to the next.
            bodies = [self.api.get(where) for where in (names.CLUSTER, names.CONTROL_PLANE)]
            return all(
                body["status"].get("observedGeneration") == body["metadata"]["generation"]
                and conditions.find(body["status"], "Ready").get("status") == "True"
                for body in bodies
            )

        self._await("Ready", is_ready, timeout)

    def use_s3(self, minio: Minio, folder: str = names.NAME) -> None:
        """As upstream, this restarts the servers one by one. Rancher has no setting for S3 without TLS."""
        if not minio.ca_file:
            raise LabError("use Minio(root, True, lab.gateway, lab.in_network())")
        block = {
            "endpoint": urlsplit(minio.endpoint).netloc,
            "endpointCA": minio.ca_file.read_text(),
            "bucket": minio.bucket,
            "folder": folder,
            "region": minio.region or None,
            "cloudCredentialName": estate.add_cloud_credential(self.api, minio.access_key, minio.secret_key),
        }
        self.api.patch(names.CLUSTER, {"spec": {"rkeConfig": {"etcd": {"s3": block}}}})
        self.await_ready()

    def add_windows(self, host: WindowsHost, ignores_stamp: bool = False) -> Wins:
        """The host must be running and have a `kubectl`. The switch can be changed later, on the result."""
        name = host.name.lower()

        def registered() -> Json | None:
            node = json.loads(self.lab.kubectl("get", "node", name, "--output=json"))
            return node if node["status"].get("addresses") else None

        self._add_machine(wait_for(f"the Node {name}", registered, 60), ["worker"])
        wins = Wins(self.api, host, self.machine(name).secret["metadata"]["name"], ignores_stamp)
        self._stack.callback(Loop(wins.step, 0.5).stop)
        self._await(f"{name}'s plan", lambda _: "appliedPlan" in self.machine(name).data, 60)
        self.await_ready()
        return wins

    def _register(self) -> None:
        first = _TOPOLOGY.hosts[0].name
        version, token = self.lab.run(first, f"cat /etc/lab-supervisor/version {self.data_dir}/server/token").split()
        estate.add_rancher(self.api, self._release.version, self.url)
        estate.add_cluster(self.api, version, self.data_dir, token.rpartition(":")[2])
        nodes = {
            one["metadata"]["name"]: one for one in json.loads(self.lab.kubectl("get", "nodes", "-ojson"))["items"]
        }
        roles = {
            host.name: ["etcd", "control-plane"] if host.role == SERVER else ["worker"] for host in _TOPOLOGY.hosts
        }
        each(lambda name: self._add_machine(nodes[name], roles[name], init=name == first), roles)

    def _add_machine(self, node: Json, roles: list[str], init: bool = False) -> None:
        uid = estate.add_machine(self.api, node, roles, init)["metadata"]["uid"]
        # The stand-in for rke2 ignores node-label.
        self.lab.kubectl("label", "--overwrite", "node", node["metadata"]["name"], f"rke.cattle.io/machine={uid}")

    def _install_agents(self) -> None:
        view = View(self.api, self._release, self.api.get(names.CONTROL_PLANE))

        def install(machine: Machine) -> None:
            server, secret_name = view.server_for(machine), machine.secret["metadata"]["name"]
            machine.deliver(view.plans.desired(machine, server), server, -1, 1)
            token = estate.add_agent_account(self.api, secret_name)
            connection = linux_host.connection_info(self.url, self.management.authority.own.cert, token, secret_name)
            stamp = view.plans.restart_stamp(machine, server)
            linux_host.install(self.lab, machine, connection, self.data_dir, stamp, self._cooldown)

        each(install, view.machines)

    def _request(self, field: str, request: Json) -> None:
        earlier = self.api.get(names.CLUSTER)["spec"]["rkeConfig"].get(field) or {}
        body = {"generation": earlier.get("generation", 0) + 1, **request}
        self.api.patch(names.CLUSTER, {"spec": {"rkeConfig": {field: body}}})

    def _await(self, what: str, reached: Callable[[Json], bool], timeout: float) -> None:
        try:
            wait_for(what, lambda: reached(self.status), timeout)
        except LabError as error:
            raise LabError(f"{error}: the phase is {self.phase!r}, with {self.message!r} and {self.errors}") from None
