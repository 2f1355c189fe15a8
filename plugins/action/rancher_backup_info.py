"""rancher_backup_info runs on the controller."""

from __future__ import annotations

from ..module_utils._types import Json
from ..modules.rancher_backup_info import ARGUMENT_SPEC
from ..plugin_utils._kube.action import ControllerAction
from ..plugin_utils._rancher.archive.sources import open_archive


class ActionModule(ControllerAction):
    argument_spec = ARGUMENT_SPEC

    def work(self, options: Json) -> Json:
        archive = open_archive(
            options["path"], options["s3"], options["encryption_config"], options["max_unpacked_size"]
        )
        return {**archive.info, "findings": archive.findings}
