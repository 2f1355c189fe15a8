"""rancher_server_cleanup: remove Rancher from its cluster, and nothing else."""

from __future__ import annotations

from collections.abc import Iterator

from ..run import Operation, Runbook, Step
from . import planning, steps


def _closing(operation: Operation) -> Iterator[str]:
    yield f"CLEANED: {operation.plan['id']}. Nothing of Rancher's is left but what the plan spares."
    if folder := operation.results["export"]["report"]["export"]:
        yield f"The export in {folder} holds Secrets. Delete it when you no longer need it."


RUNBOOK = Runbook(
    propose=planning.propose,
    describe=planning.describe,
    steps=(
        Step("export", "Exporting, if the plan says so", steps.save),
        Step("stop", "Stopping Rancher's controllers", steps.stop, repeats=True),
        Step("delete", "Deleting Rancher's objects", steps.delete, repeats=True),
        Step("verify", "Looking for leftovers", steps.verify, repeats=True),
    ),
    success="cleaned",
    closing=_closing,
)
