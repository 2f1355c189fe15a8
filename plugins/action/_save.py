"""Private: saves this member's snapshot, and shows progress."""

from __future__ import annotations

import time

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._findings import blocker
from ..module_utils._snapshot.bootstrap import token_fits
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._secrets import Secrets


class ActionModule(LifeboatAction):
    _supports_check_mode = False

    def perform(self, arguments: Json) -> Json:
        request, started = arguments["request"], time.time()
        board, timeout = Board(request["run"]), request["options"]["timeout"]
        order = {**board.get("decision")["saves"][self.host], "layout": arguments["layout"], "run": request["run"]}
        order["s3"] = Secrets(board).of(order["s3_of"])["s3"] if order["s3_of"] else None
        try:
            saved = self.follow_job("_save", {**order, "timeout": timeout}, timeout + 120)
        except LifeboatError as error:
            return self.record_step(board, "save", started, None, failure(error))
        if (token := board.get("provider").get("token")) and not token_fits(token, saved["token_hashes"]):
            fix = "Put the cluster's server token into Rancher's Secret CLUSTER-rke-state."
            finding = blocker("token_mismatch", "Rancher's token does not open it, so Rancher cannot restore it.", fix)
            saved["findings"].append(finding)
        return self.record_step(board, "save", started, saved, None)
