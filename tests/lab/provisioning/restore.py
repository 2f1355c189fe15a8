"""The phases of etcdSnapshotRestore. None of them is Failed, and none looks at the snapshot's file."""

from __future__ import annotations

from contextlib import suppress
from typing import NoReturn

from tests.lab.provisioning import conditions, metadata, names, tiers
from tests.lab.provisioning.cluster import same_request
from tests.lab.provisioning.machines import Machine
from tests.lab.provisioning.outcomes import HardError, Waiting
from tests.lab.provisioning.view import View
from tests.lab.rancher.api import Json

ECHO, PHASE = "etcdSnapshotRestore", "etcdSnapshotRestorePhase"
_REFRESHING = "refreshing etcd restore state"
_WHAT = "etcd restore"


def advance(view: View) -> None:
    """Returns if the request, if any, is finished."""
    request, status = view.spec.get(ECHO) or {}, view.status
    if not request.get("name"):
        status.pop(ECHO, None)
        if status.pop(PHASE, None):
            raise Waiting(_REFRESHING)
        return
    if not same_request(request, status.get(ECHO)):
        status[ECHO] = request
        _enter(view, "Started")
    # Looked up anew in each pass, so deleting the object halfway turns its name into a file's.
    snapshot = view.api.find(f"{names.SNAPSHOTS}/{request['name']}")
    _refuse_too_old(snapshot)
    phase = status[PHASE]
    if phase == "Started":
        status.update(initialized=False, ready=False)
        _enter(view, "Shutdown", "shutting down cluster")
    if phase == "Shutdown":
        _shut_down(view, _choose_init(view, snapshot))
        conditions.put(status, "Bootstrapped", "False")
        _enter(view, "Restore", "cluster shutdown complete, running etcd restore")
    if phase == "Restore":
        init = _choose_init(view, snapshot)
        view.pause(True)
        file = snapshot.get("snapshotFile", {}) if snapshot else {"name": request["name"]}
        init.see_through(_WHAT, view.plans.restore(init, file), "", 1, 1)
        status["configGeneration"] = status.get("configGeneration", 0) + 1
        _enter(view, "PostRestorePodCleanup")
    if phase == "PostRestorePodCleanup":
        init = view.elect()
        init.see_through(_WHAT, view.plans.pod_cleanup(init), "", 5, 5)
        _enter(view, "InitialRestartCluster")
    if phase == "PostRestoreNodeCleanup":
        init, nodes = view.elect(), [each.node for each in view.machines if not each.is_deleting]
        init.see_through(_WHAT, view.plans.node_cleanup(init, nodes), "", 5, 5)
        _enter(view, "RestartCluster")
    if phase in ("InitialRestartCluster", "RestartCluster"):
        view.pause(False)
        tiers.reconcile_all(view)
        _enter(view, "Finished" if phase == "RestartCluster" else "PostRestoreNodeCleanup")


def _enter(view: View, phase: str, message: str = _REFRESHING) -> NoReturn:
    view.status[PHASE] = phase
    raise Waiting(message)


def _refuse_too_old(snapshot: Json | None) -> None:
    minor = None
    with suppress(HardError):
        minor = int(metadata.unpack(snapshot)["kubernetesVersion"].split(".")[1]) if snapshot else None
    if minor and minor < 25:
        raise HardError("unable to restore etcd snapshot -- recorded Kubernetes version on snapshot was <= v1.25.0")


def _choose_init(view: View, snapshot: Json | None) -> Machine:
    if not snapshot:
        if sum(each.can_be_init for each in view.machines) > 1:
            raise HardError("more than one init node existed and no corresponding etcd snapshot CR found")
        return view.elect()
    if snapshot.get("snapshotFile", {}).get("s3") is not None:
        return view.elect()
    about = snapshot["metadata"]
    wanted = about.get("labels", {}).get(names.MACHINE_ID)
    if view.release.ties_snapshots_by_owner:
        wanted = next((each["name"] for each in about.get("ownerReferences", []) if each["kind"] == "Machine"), wanted)
    if not wanted:
        where = f"{names.NAMESPACE}/{about['name']}"
        raise HardError(f"unable to designate machine as label {names.MACHINE_ID} on snapshot {where} did not exist")
    for machine in view.machines:
        if machine.has("etcd") and wanted in (machine.identity, machine.name):
            return view.designate(machine)
    for machine in view.machines:
        machine.mark_init(False)
    raise HardError(f"init node with machine ID {wanted} was not found during designation")


def _shut_down(view: View, init: Machine) -> None:
    if deleting := [each for each in view.machines if each.has("etcd") and each.is_deleting]:
        for machine in deleting:
            machine.remove_by_force()
        raise Waiting(f"waiting for {len(deleting)} etcd machines to delete")
    machines, delivered = [each for each in view.machines if each.plan and not each.is_windows], False
    for machine in machines:
        server = "" if machine is init else init.note(names.JOIN_URL)
        if (plan := view.plans.shutdown(machine, server)) != machine.plan:
            machine.deliver(plan, server, None, None)
            delivered = True
    if delivered:
        raise Waiting("stopping rke2 services on control plane and etcd machines/nodes")
    for machine in machines:
        if not machine.in_sync:
            where = f"node [{machine.node}]" if machine.node else f"machine [{machine.name}]"
            raise Waiting(f"waiting to stop rke2 services on {where}")
