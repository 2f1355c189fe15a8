"""Private: decides each cluster's drill, before and after the hosts' surveys."""

from __future__ import annotations

import time

from ..module_utils._node import manifest
from ..module_utils._node.survey import survey_snapshot
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._codes import blockers, settle
from ..plugin_utils._drill import outcome, planning
from ..plugin_utils._drill.ledger import Ledger
from ..plugin_utils._evidence.situation import Situation
from ..plugin_utils._runbooks.fleet import Fleet
from ..plugin_utils._secrets import Secrets


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        self.request = arguments["request"]
        self.board = Board(self.request["run"])
        self.ledger = Ledger(self.board)
        fleet = Fleet(self.request, arguments["nodes"], [])
        return {"changed": False, **(self._begin(fleet) if arguments["step"] == "begin" else self._assign(fleet))}

    def _begin(self, fleet: Fleet) -> Json:
        situations = [] if blockers(self.request["findings"]) else fleet.situations
        for number, situation in enumerate(situations, 1):
            self.ledger.put(
                {**planning.begin(situation, fleet.label(situation), number, len(situations)), "number": number}
            )
        return {"surveyors": sorted({host for drill in self.ledger.drills() for host in drill["surveys"]})}

    def _settled(self, situation: Situation, drill: Json) -> Json:
        surveys = self.ledger.surveys(drill)
        if order := drill["on_controller"]:
            snapshot = survey_snapshot(order)
            created = manifest.origin(order["path"])["created"] if snapshot["info"]["valid"] else None
            surveys.append({"host": None, "snapshot": {**snapshot, "created": created}})
        if (lead := situation.membership.lead) and lead.status.get("cluster_uid"):
            surveys.append({"host": None, "present": {name: lead.status[name] for name in ("cluster_uid", "nodes")}})
        situation.surveys = surveys
        drill = planning.settle_drill(situation, drill, Secrets(self.board))
        self.ledger.put(drill)
        if self.request["check_mode"] and drill["order"]:
            drill["findings"] += outcome.foreseen(drill)
            self.board.add_section(f"drill {drill['label']} {drill['name']}", {}, outcome.intention(drill))
        elif drill["failure"] and not self.request["check_mode"]:
            started, result = time.time(), {"error": drill["failure"]}
            self.host = drill["snapshot"]["host"] or "controller"
            self.ledger.close(drill, result, started)
            self.record_step(self.board, drill["step"], started, None, outcome.error_of(drill, result))
        return drill

    def _assign(self, fleet: Fleet) -> Json:
        drills = [self._settled(fleet.situations[drill["number"] - 1], drill) for drill in self.ledger.drills()]
        named = {(situation.settings["drill_host"] or "").lower() for situation in fleet.situations}
        found = [
            each for each in fleet.findings() if each["code"] != "host_ignored" or each["host"].lower() not in named
        ]
        findings = settle(
            [*found, *(each for drill in drills for each in drill["findings"])], self.request["options"]["accept"]
        )
        decision = {
            "outcome": "blocked" if blockers(findings) else "planned",
            "plan": None,
            "apply": False,
            "loss": None,
        }
        self.board.put("decision", {**decision, "findings": findings, "clusters": fleet.described()})
        begun = [] if self.request["check_mode"] else drills
        running = [drill for drill in begun if drill["order"]]
        sources = [drill["snapshot"]["host"] for drill in running if drill["snapshot"]["host"] != drill["host"]]
        return {
            "senders": sorted(set(filter(None, sources))),
            "drillers": sorted({drill["host"] for drill in running}),
            "closers": sorted({host for drill in begun for host in drill["surveys"]}),
        }
