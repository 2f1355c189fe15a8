"""Private: an audit's turns on the controller."""

from __future__ import annotations

from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._audit.desk import Desk


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        desk = Desk(arguments["run"])
        if arguments["turn"] == "close":
            desk.close()
            return {"changed": False}
        asked = desk.open(arguments["request"], arguments["nodes"]) if arguments["turn"] == "open" else desk.plan()
        return {"changed": False, "run": arguments["run"], **asked}
