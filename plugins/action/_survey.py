"""Private: gathers the costly evidence, and keeps indexes and keys out of the task's result."""

from __future__ import annotations

import base64

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._etcd import index
from ..module_utils._node import manifest
from ..module_utils._node.survey import survey_snapshot
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._evidence import encryption, loss


def _index(text: str) -> index.Index:
    return index.unpack(base64.b64decode(text))


def _read_on_controller(order: Json) -> Json:
    snapshot = survey_snapshot(order)
    if snapshot["info"]["valid"]:
        snapshot["created"] = manifest.origin(order["path"])["created"]
    return {"snapshot": snapshot}


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        request, order = arguments["request"], arguments["order"]
        try:
            survey = self._survey(Board(request["run"]), order, request["options"]["timeout"])
        except LifeboatError as error:
            survey = {"error": failure(error)}
        return {"changed": False, "survey": {**survey, "host": order["host"]}}

    def _survey(self, board: Board, order: Json, timeout: int) -> Json:
        known = board.get("snapshot")
        if "snapshot" in order:
            self.say(f"reading {order['snapshot']['path']}")
        if order["host"] is None:
            survey = _read_on_controller(order["snapshot"])
        else:
            survey = self.order("_survey", {**order, "snapshot_members": known.get("members", [])}, timeout + 120)
        if snapshot := survey.get("snapshot"):
            known = {"index": snapshot.pop("index"), "samples": snapshot.pop("samples"), **snapshot["info"]}
            board.put("snapshot", known)
        present = survey.get("present", {}).pop("index", None)
        if present and known.get("valid"):
            survey["loss"] = loss.compare(
                _index(present), _index(known["index"]), survey["present"]["prefix"] or known["prefix"]
            )
        if "encryption_text" in survey:
            samples = [(base64.b64decode(key), base64.b64decode(value)) for key, value in known.get("samples", [])]
            survey["keys"] = encryption.try_keys(survey.pop("encryption_text"), order["encryption_file"], samples)
        return survey
