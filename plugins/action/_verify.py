"""Private: repeats a server's checks until they pass or time is up, and shows what is still owed."""

from __future__ import annotations

import time

from ..module_utils._errors import LifeboatError
from ..module_utils._types import Json
from ..plugin_utils._action import PATIENCE, LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._runbooks.verify import expected_kubelets

# A cluster that has just been restored gets longer to settle than one that should be at rest.
_WAIT_IN_WALK = 120
_WAIT_ALONE = 30


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        self.request, self.layout = arguments["request"], arguments["layout"]
        checks, look = dict(arguments["order"]["checks"]), None
        try:
            if lead := arguments["order"]["lead"]:
                checks["members"] = lead["members"]
                look = self._ask(look=lead["look"])
                nodes = expected_kubelets(lead, look["nodes"]) if lead["await_others"] else lead["kubelets"]
                checks["heartbeats"] = {"prefix": lead["look"]["prefix"], "since": look["revision"], "nodes": nodes}
            return {
                "changed": False,
                "findings": [*self._settle(checks), *(self._agents() if lead else [])],
                "look": look,
            }
        except LifeboatError as error:
            return {"changed": False, "msg": error.message}

    def _agents(self) -> list[Json]:
        failed = [entry for entry in Board(self.request["run"]).steps() if entry["error"]]
        return [
            {**entry["error"], "severity": "blocker", "host": entry["host"]}
            for entry in failed
            if entry["error"]["code"] == "agent_not_restarted"
        ]

    def _ask(self, **order: object) -> Json:
        return self.order("_verify", {"layout": self.layout, **order}, self.request["options"]["timeout"] + 300)

    def _settle(self, checks: Json) -> list[Json]:
        wait = _WAIT_ALONE if self.request["runbook"] == "verify" else _WAIT_IN_WALK
        deadline = time.monotonic() + min(wait, self.request["options"]["timeout"])
        results: Json = {}
        while checks:
            results.update(self._ask(checks=checks, patience=PATIENCE)["checks"])
            checks = {name: order for name, order in checks.items() if not results[name]["settled"]}
            if time.monotonic() > deadline:
                break
            for name in checks:
                self.say(f"still waiting: {results[name]['findings'][0]['message']}")
        return [finding for result in results.values() for finding in result["findings"]]
