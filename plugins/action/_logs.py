"""Private: gathers one host's logs onto the run's board. It never fails, and its result holds none of them."""

from __future__ import annotations

import time

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._errors import failure
from ..module_utils._logs.digest import digest
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._checks.hosts import last_line
from ..plugin_utils._diagnosis.dossier import Dossier

# For the login, the probes and etcd's status.
_ALLOWANCE = 25


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        dossier = Dossier(arguments["request"])
        try:
            gathered = self._gather(dossier.order(self.host))
        except AnsibleConnectionFailure as error:
            gathered = {"unreachable": last_line(error)}
        except Exception as error:
            gathered = {"problems": {"logs": failure(error)["message"]}}
        dossier.file(self.host, gathered)
        return {"changed": False}

    def _gather(self, order: Json) -> Json:
        if time.time() > order["until"]:
            return {
                "problems": {"logs": "The other hosts have used up the time. Run lifeboat.kube.diagnose on this one."}
            }
        if not self.on_windows:
            answer = self.call("_logs", {"order": order}, order["seconds"] + _ALLOWANCE)
            return {"problems": {"logs": answer["error"]["message"]}} if "error" in answer else answer
        own = {name: order[name] for name in ("hours", "events", "kubelet_log")}
        answer = self.call("_windows_logs", {"order": own}, order["seconds"] + _ALLOWANCE)
        for log in answer["logs"]:
            lines = [line for entry in log.pop("lines") for line in reversed(entry.splitlines())]
            log.update(digest(lines, order["rules"], keep=order["keep"]))
            log["complete"] = not log["problem"] and len(lines) < order["events"]
        return answer
