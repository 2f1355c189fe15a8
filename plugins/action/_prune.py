"""Private: deletes the snapshots that no rule keeps, from this member's folder and perhaps from the bucket."""

from __future__ import annotations

import time

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._retention import words
from ..plugin_utils._retention.orders import SECTION, Turn
from ..plugin_utils._secrets import Secrets


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        request, started = arguments["request"], time.time()
        request["check_mode"] = check_mode = bool(request["check_mode"] or self._task.check_mode)
        board, section = Board(request["run"]), f"{SECTION} {self.host}"
        saves = board.get("decision")["saves"]
        if "retention" not in saves[self.host]:
            return {"changed": False}
        turn, owner = Turn(request, board, saves), saves[self.host]["s3_of"]
        if hold := turn.hold(self.host):
            board.add_section(section, {}, findings=[words.held(hold, self.host)])
            return {"changed": False}
        order, steward, found = turn.order(self.host, arguments["layout"]), turn.steward(self.host), []
        order["s3"] = Secrets(board).of(owner)["s3"] if steward == self.host else None
        if owner and not steward:
            hold = "the new snapshot, or its bundle, is not verified there", "See why the upload failed."
            found.append(words.held(hold, self.host, "S3"))
        try:
            places = self._prune(order)["places"]
        except LifeboatError as error:
            places = []
            found.append(words.failed(failure(error), self.host))
        entries = [each for place in places for each in words.entries(place, order["cluster"], self.host)]
        lines = [line for place in places for line in words.lines(place, self.host, check_mode=check_mode)]
        found += [each for place in places for each in words.findings(place, self.host)]
        board.add_section(section, {"retention": entries}, lines, found)
        if not check_mode:
            self.record_step(board, "retention", started, {}, None)
        # Check mode writes no report, so -v is the way to a long list.
        return {"changed": any(each["deleted"] or check_mode for each in entries), "retention": entries}

    def _prune(self, order: Json) -> Json:
        patience = order["timeout"] + 120
        if order["check_mode"]:
            return dict(self.order("_prune", order, patience)["result"])
        return self.follow_job("_prune", order, patience)
