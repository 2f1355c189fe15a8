"""Private: shows how the run ended, and writes its report."""

from __future__ import annotations

import json
import os
import time

from ansible.utils.display import Display

from ..module_utils._host import files
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._codes import blockers
from ..plugin_utils._output import page
from ..plugin_utils._output import report as reports
from ..plugin_utils._output.summary import summary


def _write(folder: str, report: Json) -> None:
    files.make_folder(folder, 0o750)
    stamp = report["started"].replace("-", "").replace(":", "")
    texts = {"json": json.dumps(report, indent=2) + "\n", "html": page.render(report)}
    for suffix, text in texts.items():
        for name in (f"{report['runbook']}-{stamp}", report["runbook"]):
            files.write_atomically(os.path.join(folder, f"{name}.{suffix}"), text.encode(errors="replace"), 0o640)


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
        error = None
        if report["outcome"] in ("blocked", "failed"):
            codes = ", ".join(dict.fromkeys(finding["code"] for finding in blockers(report["findings"])))
            error = f"{request['runbook']} {report['outcome']}: {codes or 'incomplete'}. The fixes are printed above."
        if (folder := request["options"]["report_dir"]) and not request["check_mode"]:
            try:
                _write(os.path.join(request["working_dir"], os.path.expanduser(folder)), report)
            except OSError as cause:
                error = (
                    error or f"{report['outcome']}, but no report was written: {cause}. Correct lifeboat_report_dir."
                )
        stats = {"lifeboat_outcome": report["outcome"]}
        if report["plan_id"]:
            stats["lifeboat_plan_id"] = report["plan_id"]
        return {"changed": False, "report": report, "stats": stats, "error": error}
