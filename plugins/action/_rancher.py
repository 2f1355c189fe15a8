"""Private: runs one of the runbooks for Rancher itself, on the controller."""

from __future__ import annotations

import importlib
import time

from ansible.utils.display import Display

from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._kube.api import Api
from ..plugin_utils._output.publication import publish
from ..plugin_utils._output.text import printable
from ..plugin_utils._rancher import conclusion, engine
from ..plugin_utils._rancher.run import Run
from ..plugin_utils._secrets import read_s3


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        request = arguments["request"]
        package = f"{engine.__package__}.{request['runbook'].removeprefix('rancher_server_')}"
        runbook = importlib.import_module(f"{package}.runbook").RUNBOOK
        outcome = engine.Engine(runbook, request, Display().display).go(lambda: self._connect(request))
        report = conclusion.build(request, runbook, outcome, time.time())
        Display().display(conclusion.summary(request, runbook, outcome, report))
        return {**publish(request, report), "changed": bool(outcome.steps)}

    def _connect(self, request: Json) -> Run:
        options = request["options"]
        api = Api(
            {"kubeconfig": self.variable("lifeboat_kubeconfig"), "context": options["context"]}, options["timeout"]
        )
        return Run(
            api=api,
            options=options,
            s3=read_s3(self.variable("lifeboat_s3")),
            working_dir=request["working_dir"],
            say=lambda text: Display().display(printable(f"  {text}")),
        )
