"""Private: shows how the run ended, and writes its report."""

from __future__ import annotations

import time

from ansible.utils.display import Display

from ..module_utils._host import files
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._output import report as reports
from ..plugin_utils._output.publication import publish
from ..plugin_utils._output.summary import summary


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        request = arguments["request"]
        board = Board(request["run"])
        decision = board.get("decision")
        verdict = arguments["verdict"] if arguments["verdict"].get("run") == request["run"] else None
        report = reports.build(request, decision, board.steps(), verdict, time.time())
        files.remove(board.folder)
        Display().display(summary(request, decision, report))
        return publish(request, report)
