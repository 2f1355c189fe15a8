"""The servers' journals, read as one."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._types import Json
from ...module_utils._walk.journal import STOPPING
from .host import Host


@dataclass
class Operation:
    plan: Json
    state: str
    verified: bool
    # The steps that any server has begun.
    begun: set[str]
    # When the first of them began.
    began: float | None = None

    @property
    def id(self) -> str:
        return str(self.plan["id"])

    @property
    def has_stopped_anything(self) -> bool:
        return bool(STOPPING & self.begun) or bool(self.plan["inherits"])


def _merge(plan: Json, hosts: list[Host], is_last: bool) -> Operation:
    records = [record for host in hosts if (record := host.operation(plan["id"]))]
    states = {record["state"] for record in records}
    # A server that was off when the plan ended still holds it open.
    state = "open" if is_last and "open" in states else "finished" if "finished" in states else "superseded"
    begun = {step for record in records for step in record["steps"]}
    began = min((step["started"] for record in records for step in record["steps"].values()), default=None)
    return Operation(plan, state, any(record["verified"] for record in records), begun, began)


def _recency(host: Host) -> tuple[int, float]:
    steps = [step for operation in host.journal["operations"][-1:] for step in operation["steps"].values()]
    return host.journal["epoch"], max((step["started"] for step in steps), default=0)


class History:
    def __init__(self, hosts: list[Host]) -> None:
        self.epoch = max(host.journal["epoch"] for host in hosts)
        own = [host for host in hosts if any(mark.startswith("journal:") for mark in host.marks)]
        # The newest journal may be a new member's, which lacks the earlier plans.
        plans: dict[str, Json] = {}
        for host in sorted(own, key=_recency):
            for record in host.journal["operations"]:
                plans.pop(record["plan"]["id"], None)
                plans[record["plan"]["id"]] = record["plan"]
        self.operations = [_merge(plan, own, plan_id == list(plans)[-1]) for plan_id, plan in plans.items()]

    def find(self, plan_id: str | None) -> Operation | None:
        return next((operation for operation in self.operations if operation.id == plan_id), None)

    @property
    def last(self) -> Operation | None:
        return self.operations[-1] if self.operations else None

    @property
    def open(self) -> Operation | None:
        return self.last if self.last and self.last.state == "open" else None

    @property
    def unfinished(self) -> Operation | None:
        """An open walk whose servers have not been verified. One that only waits for a worker is not."""
        return self.open if self.open and self.open.plan["outage"] and not self.open.verified else None

    @property
    def last_walk(self) -> Operation | None:
        """The restore or undo to which the data owes its state."""
        walks = [each for each in self.operations if each.plan["outage"] and (each.state == "open" or each.verified)]
        return walks[-1] if walks else None
