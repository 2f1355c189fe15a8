"""Private: shows how the run ended, and writes its report. If logs may explain that, it first asks for them."""

from __future__ import annotations

import time

from ..module_utils._host import files
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._codes import blockers, settle
from ..plugin_utils._diagnosis import attachment, text
from ..plugin_utils._output import report as reports
from ..plugin_utils._output.publication import publish, with_summary
from ..plugin_utils._output.summary import summary


def _decision_to_diagnose(request: Json) -> Json:
    """Only a wrong variable stops it."""
    findings = settle(request["findings"], [])
    outcome = "blocked" if blockers(findings) else "diagnosed"
    return {"outcome": outcome, "findings": findings, "plan": None, "apply": False, "loss": None, "clusters": []}


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        request = arguments["request"]
        board = Board(request["run"])
        decision = _decision_to_diagnose(request) if request["runbook"] == "diagnose" else board.get("decision")
        verdict = arguments["verdict"] if arguments["verdict"].get("run") == request["run"] else None
        decision = {**decision, "sections": board.sections()}
        report = reports.build(request, decision, board.steps(), verdict, time.time())
        if not attachment.is_wanted(report):
            words, published = summary(request, decision, report), publish(request, report)
        elif arguments.get("gathered"):
            words, published = self._with_diagnosis(request, decision, report)
        else:
            return self._ask_for_logs(report)
        files.remove(board.folder)
        self.show(words)
        return with_summary(published, words)

    def _ask_for_logs(self, report: Json) -> Json:
        found = blockers(report["findings"])
        if codes := ", ".join(dict.fromkeys(finding["code"] for finding in found)):
            self.show(f"  {report['runbook']} {report['outcome']} ({codes}). Reading the logs for a cause.")
        named = [each["host"] for each in found if each["host"]]
        named += [name for row in report["fleet"] if row["status"] == "failed" for name in row["hosts"]]
        return {"changed": False, "needs_logs": True, "named": [name.lower() for name in named]}

    def _with_diagnosis(self, request: Json, decision: Json, report: Json) -> tuple[str, Json]:
        # Imported here, as a run that succeeds would pay for it too.
        from ..plugin_utils._diagnosis.dossier import Dossier

        def last_words(final: Json) -> str:
            return text.summary(final) if final["outcome"] == "diagnosed" else summary(request, decision, final)

        dossier = Dossier(request)
        redactor = dossier.redactor()
        return attachment.conclude(request, report, lambda: dossier.close(report, redactor), redactor, last_words)
