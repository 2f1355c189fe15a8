"""A server's journal: the truth about what has been done to it. docs/architecture.md describes the format.

Each data directory is a generation, named after the operation that built it, or "original". The journal knows which
generation is live and which lie aside, so that `undo` finds the right one however often a walk was interrupted.
"""

from __future__ import annotations

import json
import os
import time

from .._distributions.protocol import Moves
from .._errors import LifeboatError
from .._host import files
from .._types import Json
from .workspace import Workspace

FORMAT = 1
# Once one of these steps has begun, the cluster may be down.
STOPPING = frozenset({"fence", "cede"})
_SECOND_OPERATOR = "Another run has taken over this cluster. Let it finish, or run your command again to take it back."


def _blank() -> Json:
    return {
        "format": FORMAT,
        "cluster": None,
        "epoch": 0,
        "run": None,
        "live": "original",
        "aside": {},
        "pending": None,
        "retired_by": None,
        "operations": [],
    }


def read(workspace: Workspace) -> Json:
    path = workspace.journal
    try:
        with open(path, "rb") as file:
            document = json.load(file)
        if document["format"] > FORMAT:
            message = f"{path} has format {document['format']}, from a later release."
            raise LifeboatError(message, "Upgrade lifeboat.kube.", "journal_unreadable")
        return {name: document[name] for name in _blank()}
    except (FileNotFoundError, NotADirectoryError):
        return _blank()
    except (ValueError, KeyError, TypeError):
        fix = f"Copy it back from a backup, or move {path} away, which gives up resuming and undoing on this host."
        raise LifeboatError(f"{path} is damaged.", fix, "journal_unreadable") from None


class Journal:
    """To be opened only under the host's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._path = workspace.journal
        self.data = read(workspace)

    def save(self) -> None:
        files.write_json(self._path, self.data)

    def operation(self, plan_id: str | None) -> Json | None:
        return next((each for each in self.data["operations"] if each["plan"]["id"] == plan_id), None)

    def claim(self, plan: Json, epoch: int, run: str) -> Json:
        """Take the host for this run, and freeze the plan if it is new here."""
        if epoch <= self.data["epoch"] and run != self.data["run"]:
            raise LifeboatError("This host was claimed after this run looked at it.", _SECOND_OPERATOR, "locked")
        self._settle()
        operation = self.operation(plan["id"])
        if operation and operation["state"] == "superseded":
            raise LifeboatError(f"Plan {plan['id']} was superseded.", "Make a new plan.", "confirm_stale")
        if not operation:
            before = self._generation_before(plan)
            for earlier in self.data["operations"]:
                if earlier["state"] == "open":
                    earlier["state"] = "superseded"
            operation = {
                "plan": plan,
                "state": "open",
                "verified": False,
                "before": before,
                "steps": {},
            }
            self.data["operations"].append(operation)
        self.data.update(epoch=epoch, run=run, cluster=plan["cluster"])
        self.save()
        return operation

    def _generation_before(self, plan: Json) -> str | None:
        """The superseded walk may have gone on since the new plan looked at it, so this host decides for itself."""
        inherited, superseded = self.operation(plan["inherits"]), self.operation(plan["supersedes"])
        if superseded and not superseded["verified"] and STOPPING & set(superseded["steps"]):
            if not plan["outage"]:
                message = f"{plan['supersedes']} has fenced this host meanwhile."
                raise LifeboatError(message, "Make a new plan.", "locked")
            if plan["runbook"] != "undo":
                inherited = superseded
        generation: str | None = inherited["before"] if inherited else self.data["live"]
        return generation

    def authorize(self, plan_id: str, epoch: int, run: str) -> Json:
        operation = self.operation(plan_id)
        if not operation:
            raise LifeboatError(f"This host's journal has no plan {plan_id}.", "Run the whole playbook.", "locked")
        if (epoch, run) != (self.data["epoch"], self.data["run"]):
            raise LifeboatError("This host is locked by a later run.", _SECOND_OPERATOR, "locked")
        return operation

    def begin(self, operation: Json, step: str) -> None:
        operation["steps"].setdefault(step, {"started": time.time(), "finished": None, "result": None})
        self.save()

    def end(self, operation: Json, step: str, result: Json) -> None:
        operation["steps"][step].update(finished=time.time(), result=result)
        self.save()

    def move(self, moves: Moves, *, live: str | None, aside: dict[str, str]) -> None:
        """Record the intent, then rename. After a crash, the next claim completes it."""
        for _, destination in moves:
            if os.path.lexists(destination):
                raise LifeboatError(f"{destination} is in the way.", f"Move {destination} elsewhere.")
        self.data["pending"] = {"moves": moves, "live": live, "aside": aside}
        self.save()
        self._settle()

    def _settle(self) -> None:
        pending = self.data["pending"]
        if not pending:
            return
        for source, destination in pending["moves"]:
            if not os.path.lexists(destination):
                files.make_folder(os.path.dirname(destination))
                files.rename(source, destination)
        self.data.update(live=pending["live"], aside=pending["aside"], pending=None)
        self.save()
