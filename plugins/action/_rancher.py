"""Private: runs one of the runbooks for Rancher itself, on the controller."""

from __future__ import annotations

import functools
import importlib
import time

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._errors import LifeboatError
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._diagnosis import attachment, operator_log
from ..plugin_utils._diagnosis.redaction import Redactor, known_values
from ..plugin_utils._output.publication import publish, with_summary
from ..plugin_utils._output.text import printable
from ..plugin_utils._rancher import conclusion, engine
from ..plugin_utils._rancher.run import Run
from ..plugin_utils._secrets import read_s3

_LOG_RETRIES, _LOG_DEADLINE = 2, 20


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        request = arguments["request"]
        package = f"{engine.__package__}.{request['runbook'].removeprefix('rancher_server_')}"
        runbook = importlib.import_module(f"{package}.runbook").RUNBOOK
        outcome = engine.Engine(runbook, request, self.show).go(lambda: self._connect(request))
        report = conclusion.build(request, runbook, outcome, time.time())
        summary = functools.partial(conclusion.summary, request, runbook, outcome)
        if attachment.is_wanted(report):
            redactor = Redactor(known_values([{"s3": read_s3(self.variable("lifeboat_s3"))}]))
            inquiry = functools.partial(self._diagnose, request, report, redactor)
            words, published = attachment.conclude(request, report, inquiry, redactor, summary)
        else:
            words, published = summary(report), publish(request, report)
        self.show(words)
        return {**with_summary(published, words), "changed": bool(outcome.steps)}

    def _diagnose(self, request: Json, report: Json, redactor: Redactor) -> attachment.Result:
        try:
            with self.deadline(_LOG_DEADLINE):
                logs = operator_log.read(self.management_api({**request["options"], "timeout": _LOG_RETRIES}), request)
        except (LifeboatError, AnsibleConnectionFailure) as error:
            logs = [{"source": operator_log.SOURCE, "problem": str(error)}]
        return operator_log.diagnose(request, report, logs, redactor)

    def _connect(self, request: Json) -> Run:
        options = request["options"]
        return Run(
            api=self.management_api(options),
            options=options,
            s3=read_s3(self.variable("lifeboat_s3")),
            working_dir=request["working_dir"],
            say=lambda text: self.show(printable(f"  {text}")),
        )
