"""Planning a purge: the deletion of set-aside data, safety snapshots and staged copies."""

from __future__ import annotations

from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from .._checks import hosts
from .._evidence.situation import Situation
from . import plan as plans
from .steps import locking


def survey_orders(situation: Situation) -> list[Json]:
    return []


def decide(situation: Situation) -> tuple[Json | None, list[Finding]]:
    if unfinished := situation.history.unfinished:
        message = f"{unfinished.id} has not finished, and its set-aside data may be the only good copy."
        return None, [blocker("operation_open", message, "Finish it, or run lifeboat.kube.undo.")]
    holders = [host for host in situation.cluster.servers if host.state["leftovers"]]
    if not holders:
        return None, []
    # Every server is locked, so that no restore starts meanwhile.
    parts = {
        host.name: plans.part(host, "purged", delete=host.state["leftovers"]) for host in situation.cluster.servers
    }
    servers = sorted(parts)
    steps = [*locking(servers), ("purge", [host.name for host in holders]), ("finish", servers)]
    paths = {host.name: sorted(entry["path"] for entry in host.state["leftovers"]) for host in holders}
    findings = [finding for host in holders for finding in hosts.writable(host, [host.storage["state_disk"]])]
    return plans.build(situation, subject=paths, parts=parts, steps=steps), findings
