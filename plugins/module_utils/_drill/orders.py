"""What the controller asks of a host during a drill."""

from __future__ import annotations

import os

from .._errors import LifeboatError, failure
from .._host import files, isolation
from .._node import survey
from .._types import Json
from .._walk import jobs
from .._walk.workspace import Workspace
from . import exercise, programs, records
from .scratch import Scratch


def _look(order: Json) -> Json:
    """Whether a drill could run here."""
    found: Json = {"memory": isolation.available_memory(), "error": None}
    try:
        for component, given in order["programs"].items():
            source = programs.find(component, order["layout"], given)
            found[component] = source.origin if source else None
    except LifeboatError as error:
        found["error"] = failure(error)
    return found


def inspect(order: Json) -> Json:
    """With `check_mode` it writes nothing. Otherwise it clears what a power cut left, and keeps a download."""
    scratch, wanted = Scratch(order["state_dir"], order["name"]), order.get("snapshot")
    isolation.give_way()
    if not order["check_mode"]:
        scratch.sweep()
        if wanted and wanted.get("s3"):
            scratch.hold(order["hold"])
            # Not the host's own cache, where a restore's plan may have its file.
            wanted["s3"]["state_dir"] = scratch.folder
    found = survey.run({"snapshot": wanted, "encryption_file": order.get("encryption_file")})
    disk = files.disk(order["state_dir"])
    return {**found, "site": {**_look(order), "disk": disk} if order.get("programs") else None}


def carry_out(order: Json) -> Json:
    scratch, workspace = Scratch(order["state_dir"], order["name"]), Workspace(order["state_dir"])
    if order["step"] == "hold":
        scratch.hold(order["hold"])
        return {}
    if order["step"] == "run":
        return jobs.run(
            workspace,
            order["name"],
            lambda progress: exercise.run(order, progress),
            lock="drill",
            timeout=order["deadline"],
            patience=order["patience"],
        )
    if os.path.lexists(scratch.folder):
        scratch.remove()
    return {"path": records.write(order["state_dir"], order["record"], order["run"])} if order["record"] else {}
