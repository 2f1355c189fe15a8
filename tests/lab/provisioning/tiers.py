"""The ordinary reconcile: bring each machine to its desired plan, tier by tier and one at a time."""

from __future__ import annotations

from tests.lab.provisioning import conditions
from tests.lab.provisioning.machines import Machine
from tests.lab.provisioning.outcomes import Waiting
from tests.lab.provisioning.view import View


def reconcile_all(view: View) -> None:
    init = view.elect()
    conditions.put(view.status, "Bootstrapped", "True")
    reconcile(view, "bootstrap", [init])
    others = [each for each in view.machines if each is not init and not each.is_deleting]
    reconcile(view, "etcd", [each for each in others if each.has("etcd")])
    reconcile(view, "control plane", [each for each in others if each.has("control-plane")])
    if not view.status.get("initialized"):
        view.status.update(initialized=True, ready=True)
        raise Waiting("marking control plane as initialized and ready")
    for windows in (False, True):
        reconcile(view, "worker", [each for each in others if not each.is_server and each.is_windows == windows])


def reconcile(view: View, tier: str, machines: list[Machine]) -> None:
    desired = {each: view.plans.desired(each, view.server_for(each)) for each in machines}
    unavailable = any(not each.in_sync or (each.unhealthy and each.plan == desired[each]) for each in machines)
    pending = {}
    for machine, plan in desired.items():
        message, changed = _trouble(view, machine), machine.plan != plan
        if changed and (
            not unavailable or not machine.plan or machine.failed or (machine.in_sync and machine.unhealthy)
        ):
            machine.deliver(plan, view.server_for(machine), -1, 1)
            unavailable, message = True, message or "waiting for plan to be applied"
        if changed or message:
            pending[machine.name] = message
        if message:
            machine.set_condition("Reconciled", "Unknown", reason="Waiting", message=message)
        else:
            machine.set_condition("Reconciled", "True")
    if pending:
        # With several machines the message gives no cause.
        cause = "".join(pending.values()) if len(pending) == 1 else ""
        raise Waiting(f"configuring {tier} node(s) {','.join(pending)}{': ' if cause else ''}{cause}")


def _trouble(view: View, machine: Machine) -> str:
    if "appliedPlan" not in machine.data:
        return "waiting for agent to check in and apply initial plan"
    if machine.unhealthy:
        return f"waiting for probes: {', '.join(machine.unhealthy)}"
    if not machine.in_sync:
        return "failure while applying plan" if machine.failed else "waiting for plan to be applied"
    if machine.has("control-plane") and not view.status.get("agentConnected"):
        return "waiting for cluster agent to connect"
    return ""
