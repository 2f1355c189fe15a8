"""The phases of etcdSnapshotCreate."""

from __future__ import annotations

from typing import NoReturn

from tests.lab.provisioning import conditions, tiers
from tests.lab.provisioning.cluster import same_request
from tests.lab.provisioning.outcomes import HardError, Waiting
from tests.lab.provisioning.view import View

ECHO, PHASE = "etcdSnapshotCreate", "etcdSnapshotCreatePhase"
_REFRESHING = "refreshing etcd create state"


def advance(view: View) -> None:
    """Returns if the request, if any, leaves the planner free to go on."""
    request, status = view.spec.get(ECHO), view.status
    if request is None:
        status.pop(ECHO, None)
        if status.pop(PHASE, None):
            raise Waiting(_REFRESHING)
        return
    if not status.get("initialized") or conditions.find(status, "Bootstrapped").get("status") != "True":
        return
    if not same_request(request, status.get(ECHO)):
        status[ECHO] = request
        _enter(view, "Started")
    if status[PHASE] == "Started":
        _save(view)
        _enter(view, "RestartCluster")
    if status[PHASE] == "RestartCluster":
        _return_to_desired_plans(view)
        _enter(view, "Finished")


def _enter(view: View, phase: str, message: str = _REFRESHING) -> NoReturn:
    view.status[PHASE] = phase
    raise Waiting(message)


def _save(view: View) -> None:
    view.elect()
    stops: list[Exception] = []
    for machine in (each for each in view.machines if each.has("etcd")):
        server = view.server_for(machine)
        try:
            machine.see_through(
                f"etcd snapshot on node {machine.node}", view.plans.snapshot(machine, server), server, 3, 3
            )
        except (Waiting, HardError) as stop:
            stops.append(stop)
    if any(isinstance(stop, HardError) for stop in stops):
        _enter(view, "Failed", ", ".join([*map(str, stops), _REFRESHING]))
    if stops:
        raise Waiting(", ".join(map(str, stops)))


def _return_to_desired_plans(view: View) -> None:
    """Their stamps are the old ones, so nothing restarts."""
    tiers.reconcile(view, "bootstrap", [view.elect()])
    for machine in (each for each in view.machines if each.can_be_init and not each.is_init):
        server = view.server_for(machine)
        plan = view.plans.desired(machine, server)
        machine.see_through("etcd snapshot creation management plane restart", plan, server, 1, -1)
