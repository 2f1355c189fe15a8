"""What a step knows."""

from __future__ import annotations

from dataclasses import dataclass

from .._distributions.protocol import Building, Delegating, Distribution, Inspected, Seeding
from .._distributions.registry import BUILDING, DELEGATING, SEEDING, distribution_for, inspected
from .._etcd.client import Etcd
from .._types import Json, Progress
from .journal import Journal
from .workspace import Workspace


@dataclass
class Context:
    host: str
    layout: Json
    workspace: Workspace
    journal: Journal
    operation: Json
    # What the controller adds for this step alone. It may hold secrets, and is never stored.
    inputs: Json
    timeout: float
    progress: Progress

    @property
    def plan(self) -> Json:
        """The frozen plan, and what a cluster reset could settle only behind the fence."""
        return {**self.operation["plan"], **self.inputs.get("settled", {})}

    @property
    def part(self) -> Json:
        part: Json = self.plan["parts"][self.host]
        return part

    @property
    def is_seed(self) -> bool:
        return self.plan.get("seed") == self.host

    @property
    def joins(self) -> bool:
        """Whether this host gets its data and credentials from another."""
        return self.is_seeding and not self.is_seed and self.part["source"]["kind"] not in ("aside", "in_place")

    @property
    def is_seeding(self) -> bool:
        return self.layout["distribution"] in SEEDING

    @property
    def distribution(self) -> Distribution:
        return distribution_for(self.layout)

    @property
    def inspected(self) -> Inspected:
        return inspected(self.layout)

    @property
    def delegating(self) -> Delegating:
        return DELEGATING[self.layout["distribution"]](self.layout)

    @property
    def building(self) -> Building:
        return BUILDING[self.layout["distribution"]](self.layout)

    @property
    def seeding(self) -> Seeding:
        return SEEDING[self.layout["distribution"]](self.layout)

    @property
    def etcd(self) -> Etcd:
        return Etcd(self.layout["etcd"]["endpoint"])

    def result(self, step: str) -> Json:
        return dict(self.operation["steps"][step]["result"])
