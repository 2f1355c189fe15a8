"""rancher_server_backup: one Backup, and proof that its file can be restored."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator

from ....module_utils._types import Json
from ..._output.text import rows
from .. import backups, locations, storage
from ..run import Operation, Proposal, Run, Runbook, Step


def _propose(run: Run) -> Proposal:
    findings, place = backups.checks(run), storage.location(run)
    details = {
        "storage": locations.url(place, "") if place else "the operator's volume",
        "encryption_secret": run.options["backup_encryption_secret"],
    }
    return Proposal(findings, subject=details, details=details)


def _describe(proposal: Proposal) -> Iterator[str]:
    secret = proposal.details["encryption_secret"]
    yield from rows("Storage", [proposal.details["storage"], f"encrypted with {secret}" if secret else "not encrypted"])


def _save(run: Run, operation: Operation) -> Json:
    # A Kubernetes name is stricter than a file's.
    start = re.sub(r"[^a-z0-9]+", "-", run.options["snapshot_name"].lower()).strip("-")
    name = f"{start}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{operation.plan['id'][-4:]}"
    return {"report": {"backup": backups.take(run, name, safety=False)}}


def _closing(operation: Operation) -> Iterator[str]:
    backup = operation.results["backup"]["report"]["backup"]
    yield f"SAVED: {backup['reference']}"
    if backup["sha256"]:
        state = "read back and verified" if backup["verified"] else "read back, with accepted findings"
        yield f"Rancher {backup['rancher_version'] or 'of unknown version'}, sha256 {backup['sha256'][:16]}, {state}."
    else:
        yield "The file was NOT verified: it cannot be read from here."
    yield f"To go back to it, run lifeboat.kube.rancher_server_rollback with -e lifeboat_backup={backup['name']}"


RUNBOOK = Runbook(
    propose=_propose,
    describe=_describe,
    steps=[Step("backup", "taking the backup and reading it back", _save)],
    success="saved",
    closing=_closing,
    destructive=False,
)
