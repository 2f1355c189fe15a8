"""Private: gathers the costly evidence, and keeps indexes and keys out of the task's result."""

from __future__ import annotations

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._node import manifest
from ..module_utils._node.survey import survey_snapshot
from ..module_utils._types import Json
from ..plugin_utils import _surveys
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._secrets import Secrets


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
        if "snapshot" in order:
            self.say(f"reading {order['snapshot'].get('path', 'the snapshot from S3')}")
        for part in filter(None, [order.get("bucket"), order.get("snapshot", {}).get("s3")]):
            part["settings"] = Secrets(board).of(part["settings_of"])["s3"]
            timeout = max(timeout, _surveys.DOWNLOAD_ALLOWANCE) if "wanted" in part else timeout
        if order["host"] is None:
            survey = _read_on_controller(order["snapshot"])
        else:
            survey = self.order("_survey", _surveys.for_host(board, order), timeout + 120)
        return _surveys.digest(board, order, survey)
