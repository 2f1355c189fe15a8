"""Compares the live CRDs with older ones, on the controller."""

from __future__ import annotations

from ..module_utils._types import Json
from ..modules.crd_versions_info import ARGUMENT_SPEC
from ..plugin_utils._kube.action import ControllerAction
from ..plugin_utils._kube.api import Api
from ..plugin_utils._rancher.crds import conflicts, definitions


class ActionModule(ControllerAction):
    argument_spec = ARGUMENT_SPEC
    constraints = definitions.CONSTRAINTS

    def work(self, options: Json) -> Json:
        crds, findings = definitions.from_options(options)
        found, problems = conflicts.find(Api(options, options["timeout"]), crds)
        # An edited status is only a suspicion: the API server accepts the older CRD.
        return {"conflicts": [each for each in found if not each["hidden"]], "findings": findings + problems}
