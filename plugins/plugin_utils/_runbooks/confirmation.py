"""What `lifeboat_confirm` means: a plan to start, one to resume, one that is done, or nothing."""

from __future__ import annotations

from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._types import Json
from .._checks import members
from .._evidence.history import Operation
from .._evidence.situation import Situation
from .._options import wrong_confirmation
from .._output import command
from . import rke_restore, walk


def awaits_its_tool(situation: Situation, operation: Operation) -> bool:
    """Whether Rancher or `rke` has yet to hear of an open plan, whose proof may be hours old."""
    order, cluster = operation.plan.get("rancher"), situation.request["rancher"]
    if operation.state != "open" or not operation.plan.get("delegate") or "adopt" in operation.begun:
        return False
    return cluster["restore"]["request"] == order["before"] if order and cluster else "cede" not in operation.begun


def confirmed_operation(situation: Situation) -> Operation | None:
    """The journals are asked first: half-way through a walk, the hosts no longer give the same plan."""
    operation = situation.history.find(situation.options["confirm"])
    if operation and operation.plan["runbook"] == situation.request["runbook"]:
        if awaits_its_tool(situation, operation):
            return None
        return operation if operation.state != "superseded" or operation.verified else None
    return None


def apply_command(request: Json, plan: Json) -> str:
    variables = {"lifeboat_snapshot": plan["snapshot"]["reference"]} if plan["snapshot"] else {}
    runbook = None if request["runbook"] == plan["runbook"] else plan["runbook"]
    return command.render(request["command"], {**variables, "lifeboat_confirm": plan["id"]}, runbook)


def resume_findings(situation: Situation, operation: Operation) -> list[Finding]:
    plan, found = operation.plan, []
    for name in plan["servers"]:
        if not situation.cluster.host(name):
            fix = f"Bring it back. If it is off for good, plan anew: drop lifeboat_confirm, and add {name} to "
            message = f"{name} is a server of {plan['id']}, and cannot be read."
            found.append(blocker("member_unaccounted", message, fix + "lifeboat_powered_off.", name))
    if not plan["outage"]:
        return found
    if plan.get("delegate") == "rke":
        found += rke_restore.resume_findings(situation, plan)
    planned = {alias for name in plan["servers"] for alias in plan["parts"][name]["names"]}
    found += members.unaccounted(situation, {*planned, *plan["vouched"]})
    if not operation.verified:
        for member in situation.membership.members:
            if member.host and member.host.name not in plan["parts"] and not member.host.is_retired:
                message = f"{member.host.name} is a member now, and {plan['id']} would not fence it."
                found.append(
                    blocker("member_unaccounted", message, "Plan anew: drop lifeboat_confirm.", member.host.name)
                )
        found += members.strays(
            [host for host in situation.cluster.etcd_hosts if host.name not in plan["parts"] and host.etcd_runs]
        )
        found += members.probes(situation, [suspect for suspect in walk.suspects(situation) if "names" in suspect])
    return found


def open_operation(situation: Situation, plan: Json | None) -> list[Finding]:
    operation = situation.history.open
    if not operation or (plan and plan["id"] == operation.id):
        return []
    if plan and plan.get("undoes") == operation.id:
        return []
    fix = f"To finish it, run: {apply_command(situation.request, operation.plan)}"
    return [warning("operation_open", f"{operation.id} has not finished. A new plan supersedes it.", fix)]


def stale(situation: Situation, plan: Json | None) -> list[Finding]:
    given = situation.options["confirm"]
    if given is None or (plan and given == plan["id"]):
        return []
    if given and not plan:
        return []
    return [wrong_confirmation(given, "The snapshot, the hosts' parts or the last operation differ.")]
