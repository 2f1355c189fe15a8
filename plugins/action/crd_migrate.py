"""Migrates custom resources to a version that the older CRDs have, on the controller."""

from __future__ import annotations

from ..module_utils._types import Json
from ..modules.crd_migrate import ARGUMENT_SPEC
from ..plugin_utils._kube.action import ControllerAction
from ..plugin_utils._kube.api import Api
from ..plugin_utils._rancher.crds import definitions, migration


class ActionModule(ControllerAction):
    argument_spec = ARGUMENT_SPEC
    constraints = definitions.CONSTRAINTS

    def work(self, options: Json) -> Json:
        crds, findings = definitions.from_options(options)
        result = migration.migrate(
            Api(options, options["timeout"]),
            crds,
            options["backup_dir"],
            check_mode=bool(self._task.check_mode),
            say=self.say,
            accept_field_loss=options["accept_field_loss"],
        )
        result["findings"] = findings + result["findings"]
        if blockers := [each for each in result["findings"] if each["severity"] == "blocker"]:
            return {**result, "failed": True, "msg": " ".join(f"{e['message']} {e['fix']}" for e in blockers)}
        return result
