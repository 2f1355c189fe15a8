"""Private: posts the decision for the steps, and shows a confirmed plan before it is applied."""

from __future__ import annotations

import time

from ..module_utils._types import Json
from ..plugin_utils import _window
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._codes import blockers, settle
from ..plugin_utils._output.summary import announcement


def _within_window(request: Json, decision: Json) -> Json:
    if not _window.holds_walk(request["runbook"], decision):
        return decision
    options = request["options"]
    found = _window.findings(options, time.time(), applies=decision["apply"])
    findings = settle([*decision["findings"], *found], options["accept"])
    return {**decision, "findings": findings, **({"outcome": "blocked", "apply": False} if blockers(findings) else {})}


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        request = arguments["request"]
        decision = _within_window(request, arguments["decision"])
        Board(request["run"]).put("decision", decision)
        if decision["apply"]:
            self.show(announcement(request, decision))
        plan = decision["plan"] or {"servers": [], "outage": False, "snapshot": None, "steps": []}
        source = (plan["snapshot"] or {}).get("host")
        return {
            "changed": False,
            "apply": decision["apply"],
            "outage": plan["outage"],
            "usable": decision["usable"],
            "walkers": [*plan["servers"], *filter(None, [source])],
            "steps": [step["name"] for step in plan["steps"]],
            "windows": decision.get("windows", []),
            "removed": [name for name, part in plan.get("parts", {}).items() if part["role"] == "removed"],
            "delegates_save": bool(decision["delegated_save"]),
            "savers": list(decision["saves"]),
        }
