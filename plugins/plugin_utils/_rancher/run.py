"""What a Rancher runbook is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ...module_utils._findings import Finding
from ...module_utils._types import Json, Progress
from .._kube.api import Api


@dataclass
class Run:
    api: Api
    # The run's variables, without their prefix.
    options: Json
    # `lifeboat_s3`: a mapping, False or None. Secret.
    s3: Json | bool | None
    working_dir: str
    say: Progress
    # The plan of the walk that this one would supersede, with its steps' results.
    unfinished: Operation | None = None
    # What a step has found. A blocker among them fails the run.
    findings: list[Finding] = field(default_factory=list)
    # What is costly to get, for this run alone.
    memory: Json = field(default_factory=dict)

    @property
    def timeout(self) -> int:
        return int(self.options["timeout"])


@dataclass
class Proposal:
    findings: list[Finding]
    # What the plan's id hashes. It must survive an approval wait. None if there is nothing to do, or no way to.
    subject: object = None
    # Frozen in the journal, so it is small and holds no secret.
    details: Json = field(default_factory=dict)
    # For the report, in the shape of a restore's `loss`.
    loss: Json | None = None
    # Further fields of the report.
    report: Json = field(default_factory=dict)


@dataclass
class Operation:
    plan: Json
    # By step. A step may note its intent here, and `save` it, before it acts.
    results: dict[str, Json]
    save: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    # Returns what the journal keeps, and under `report` further fields of the report. It must be safe to repeat.
    work: Callable[[Run, Operation], Json]
    # Whether a resumed run does it again even if it had finished.
    repeats: bool = False


@dataclass(frozen=True)
class Runbook:
    propose: Callable[[Run], Proposal]
    # The plan's rows on the screen. A resumed plan has its details alone.
    describe: Callable[[Proposal], Iterable[str]]
    steps: Sequence[Step]
    # The outcome, and the last words.
    success: str
    closing: Callable[[Operation], Iterable[str]]
    # Otherwise it needs no plan id, and keeps no journal.
    destructive: bool = True
    # The variables that the printed command pins, given the plan.
    pinned: Callable[[Json], Json] = lambda plan: {}
