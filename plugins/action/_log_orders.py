"""Private: asks Rancher what it knows, and decides what each host is to read for a diagnosis."""

from __future__ import annotations

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._errors import LifeboatError
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._diagnosis.dossier import Dossier
from ..plugin_utils._kube.api import Api
from ..plugin_utils._provisioning import state

_RETRIES, _DEADLINE = 3, 30


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        request, rancher, gaps = arguments["request"], None, []
        try:
            with self.deadline(_DEADLINE):
                rancher = self._rancher(request)
        except LifeboatError as error:
            gaps.append({"source": "rancher", "problem": f"{error.message} {error.fix}"})
        except AnsibleConnectionFailure as error:
            gaps.append({"source": "rancher", "problem": f"Rancher's API gave {error}."})
        return {
            "changed": False,
            "readers": Dossier(request).open(arguments["nodes"], rancher, gaps, arguments["named"]),
        }

    def _rancher(self, request: Json) -> Json | None:
        """The controller's default kubeconfig may be any cluster's, so it is not tried unasked."""
        options, kubeconfig = request["options"], self.variable("lifeboat_kubeconfig")
        is_asked = kubeconfig or options["context"] or options["rancher_cluster"]
        if not is_asked and not request["runbook"].startswith("rancher_cluster_"):
            return None
        api = Api({"kubeconfig": kubeconfig, "context": options["context"]}, _RETRIES)
        return state.read(api, options["rancher_cluster"])
