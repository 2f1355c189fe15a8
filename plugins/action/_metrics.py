"""Private: writes the run's Prometheus metrics. If it cannot, it adds that to the run's conclusion."""

from __future__ import annotations

import os

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._findings import Finding, blocker, warning
from ..module_utils._host.waiting import bounded
from ..module_utils._metrics import update
from ..module_utils._types import Json
from ..plugin_utils import _awx
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._codes import blockers, settle
from ..plugin_utils._output import metrics
from ..plugin_utils._output.findings import finding_lines
from ..plugin_utils._output.publication import publish, with_summary

_LOCK_PATIENCE = 30


class ActionModule(LifeboatAction):
    _supports_check_mode = False

    def perform(self, arguments: Json) -> Json:
        request, conclusion = arguments["request"], arguments["conclusion"]
        host = request["options"]["metrics_host"]
        try:
            clusters = metrics.identified(request, conclusion["report"], arguments["nodes"])
            self._write(request, metrics.order(request, conclusion["report"], clusters))
        except Exception as error:  # Whatever it is, the outcome must still be published.
            cause = failure(error)
            message = f"No metrics were written. {cause['message']}"
            return self._amend(request, conclusion, blocker("metrics_failed", message, cause["fix"], host or ""))
        if not host and _awx.ends_with_job(request["options"]["metrics_dir"], request["working_dir"]):
            fix = "Set lifeboat_metrics_host to a host that runs node_exporter."
            return self._amend(request, conclusion, warning("job_files_lost", "The metrics go with this job.", fix))
        return {"changed": False}

    def _write(self, request: Json, order: Json) -> None:
        options = request["options"]
        folder, host = options["metrics_dir"], options["metrics_host"]
        order["timeout"] = min(options["timeout"], _LOCK_PATIENCE)
        if not host:
            order["folder"] = os.path.join(request["working_dir"], os.path.expanduser(folder))
            bounded(lambda: update.run(order), timeout=2 * _LOCK_PATIENCE)
        elif host in self.variables["hostvars"]:
            self.order("_metrics", {**order, "folder": folder})
        else:
            raise LifeboatError(f"{host} is not in the inventory.", "Add it, or correct lifeboat_metrics_host.")

    def _amend(self, request: Json, conclusion: Json, finding: Finding) -> Json:
        report, added = conclusion["report"], settle([finding], request["options"]["accept"])
        lines = list(finding_lines(added, with_info=False))
        report = {**report, "findings": settle([*report["findings"], *added], [])}
        if blockers(added) and report["outcome"] not in ("blocked", "failed"):
            report["outcome"] = "failed"
            lines += ["", f"FAILED: the {request['runbook']} itself is done, but Prometheus will not hear of it."]
        words = "\n".join(lines)
        self.show(words)
        published = with_summary(publish(request, report), f"{conclusion['stats']['lifeboat_summary']}\n\n{words}")
        return {"changed": False, "conclusion": {**published, "error": published["error"] or conclusion["error"]}}
