"""The planner's loop. It knows the hosts only through their plan Secrets."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

from tests.lab.errors import LabError
from tests.lab.provisioning import cluster, conditions, create, names, restore, tiers
from tests.lab.provisioning.outcomes import HardError, Waiting
from tests.lab.provisioning.release import Release
from tests.lab.provisioning.view import View
from tests.lab.rancher.api import Api, ApiError, Json
from tests.lab.rancher.loop import Loop

_WATCHED = (names.CLUSTERS, names.CONTROL_PLANES, names.CAPI_CLUSTERS, names.MACHINES, names.SECRETS, names.SNAPSHOTS)


class Planner:
    def __init__(self, api: Api, release: Release) -> None:
        self.lag = 1.0
        self.requests = 0
        self.errors: list[str] = []
        self.history: list[tuple[str, str]] = []
        self._api, self._release = api, release
        self._changed, self._stopped = threading.Event(), threading.Event()
        self._first_seen: dict[tuple[str, int], float] = {}

    def __enter__(self) -> Planner:
        for where in _WATCHED:
            threading.Thread(target=self._watch, args=(where,), daemon=True).start()
        self._loop = Loop(self._step, 0.1)
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stopped.set()
        self._changed.set()
        self._loop.stop()

    def _watch(self, where: str) -> None:
        while not self._stopped.wait(0.1):
            with suppress(LabError):
                for _ in self._api.watch(where):
                    self._changed.set()

    def _step(self) -> None:
        self._changed.wait(10)
        self._changed.clear()
        for controller in (self._reconcile_cluster, self._reconcile_control_plane):
            try:
                controller()
            except HardError as error:
                if str(error) not in self.errors[-2:]:
                    self.errors.append(str(error))
            except ApiError as error:
                # Whatever caused a conflict has also called for the next pass.
                if error.status != 409:
                    self.errors.append(str(error))

    def _has_noticed(self, body: Json) -> bool:
        """Each of the two controllers takes half the lag to notice a new spec."""
        generation = body["metadata"]["generation"]
        if body["status"].get("observedGeneration") == generation:
            return True
        first_seen = self._first_seen.setdefault((body["kind"], generation), time.monotonic())
        if time.monotonic() - first_seen >= self.lag / 2:
            return True
        self._changed.set()
        return False

    def _reconcile_cluster(self) -> None:
        body = self._api.get(names.CLUSTER)
        cluster.reconcile(self._api, body, self._api.get(names.CONTROL_PLANE), self._has_noticed(body))

    def _reconcile_control_plane(self) -> None:
        plane = self._api.get(names.CONTROL_PLANE)
        if not self._has_noticed(plane):
            return
        view = View(self._api, self._release, plane)
        status, message = view.status, ""
        for machine in view.machines:
            machine.acknowledge()
        status["observedGeneration"] = plane["metadata"]["generation"]
        _note_cluster_agent(view)
        try:
            _process(view)
        except Waiting as waiting:
            message = str(waiting)
            conditions.put(status, "Ready", "Unknown", reason="Waiting", message=message)
            unfinished = "RKEControlPlane has not been fully reconciled yet"
            conditions.put(status, "Reconciled", "Unknown", reason="Waiting", message=unfinished)
        else:
            status["appliedSpec"] = view.spec
            for kind in ("Ready", "Stable", "Reconciled"):
                conditions.put(status, kind, "True")
        if status != plane["status"]:
            self._api.replace({**plane, "status": status}, "status")
            self.requests += restore.ECHO in status and status[restore.ECHO] != plane["status"].get(restore.ECHO)
            if self.history[-1:] != [entry := (status.get(restore.PHASE, ""), message)]:
                self.history.append(entry)


def _process(view: View) -> None:
    present = [each for each in view.machines if not each.is_deleting]
    if not all(any(each.has(role) for each in present) for role in ("etcd", "control-plane", "worker")):
        view.status.update(initialized=False, ready=False)
        conditions.put(view.status, "Stable", "False")
        raise Waiting("waiting for at least one control plane, etcd, and worker node to be registered")
    conditions.put(view.status, "Provisioned", "True")
    # In this order, so a snapshot that is stuck keeps a restore from starting.
    create.advance(view)
    restore.advance(view)
    if view.paused:
        raise Waiting("CAPI cluster or RKEControlPlane is paused")
    tiers.reconcile_all(view)


def _note_cluster_agent(view: View) -> None:
    """There is no cluster agent. It counts as connected while an API server answers."""
    answers = [each.probes["kube-apiserver"] for each in view.machines if "kube-apiserver" in each.probes]
    if answers or view.status.get(restore.PHASE) == "Shutdown":
        view.status["agentConnected"] = any(answers)
