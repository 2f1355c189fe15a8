"""The end of an operation, and the only step that deletes data."""

from __future__ import annotations

import os

from .._distributions.protocol import COPY_NAME
from .._errors import LifeboatError
from .._host import files
from .._node import manifest
from .._types import Json
from .context import Context


def finish(context: Context) -> Json:
    """The servers are verified. While a kubelet is still owed, the plan stays open, so that it can be resumed."""
    files.remove(context.workspace.staging(context.plan["id"]))
    files.remove(context.workspace.cache)
    if "place" in context.operation["steps"]:
        context.delegating.tidy(context.plan)
    context.operation.update(verified=True, state="finished" if context.inputs["complete"] else "open")
    return {}


def purge(context: Context) -> Json:
    present = [*context.inspected.leftovers(), *context.workspace.leftovers()]
    planned = [entry["path"] for entry in context.part["delete"]]
    for path in planned:
        if os.path.lexists(path) and path not in present:
            raise LifeboatError(f"{path} is not something that Lifeboat left here.", "Make a new plan.")
    # Forgotten first: an undo must never find half a data directory.
    context.journal.data["aside"] = {}
    context.journal.save()
    for path in planned:
        context.progress(f"deleting {path}")
        files.remove(path)
        files.remove(path + manifest.SUFFIX)
        if not COPY_NAME.fullmatch(os.path.basename(path)):
            files.remove_if_empty(os.path.dirname(path))
    return {}
