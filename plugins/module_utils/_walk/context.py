"""What a step knows."""

from __future__ import annotations

from dataclasses import dataclass

from .._distributions.protocol import Distribution
from .._etcd.client import Etcd
from .._types import Json, Progress
from .journal import Journal
from .workspace import Workspace


@dataclass
class Context:
    host: str
    layout: Json
    distribution: Distribution
    workspace: Workspace
    journal: Journal
    operation: Json
    # What the controller adds for this step alone.
    inputs: Json
    timeout: float
    progress: Progress

    @property
    def plan(self) -> Json:
        plan: Json = self.operation["plan"]
        return plan

    @property
    def part(self) -> Json:
        part: Json = self.plan["parts"][self.host]
        return part

    @property
    def etcd(self) -> Etcd:
        return Etcd(self.layout["etcd"]["endpoint"])
