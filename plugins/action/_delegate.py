"""Private: has Rancher or `rke` take a snapshot or carry out a restore, and follows it."""

from __future__ import annotations

import time

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._host import files
from ..module_utils._types import Json
from ..module_utils._walk import jobs, receipts
from ..plugin_utils._action import PATIENCE, LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._provisioning import records, requests, state
from ..plugin_utils._provisioning.progress import Follower
from ..plugin_utils._rke.process import Rke, workspace_of
from ..plugin_utils._runbooks.delegated import CONTROLLER

# One of Rancher's plans installs, restarts and waits, with no news between.
_RANCHER_PATIENCE = 3
_WINDOWS_GRACE = 60
_LOG_LIMIT = 64 << 20


class ActionModule(LifeboatAction):
    _requires_connection = False
    _supports_check_mode = False

    def perform(self, arguments: Json) -> Json:
        self.request, self.host = arguments["request"], CONTROLLER
        self.board = Board(self.request["run"])
        self.decision, self.timeout = self.board.get("decision"), self.request["options"]["timeout"]
        if self.board.halted(before="") or not (self.decision["apply"] or self.decision["delegated_save"]):
            return {"changed": False, "holding": []}
        # Rancher is followed in several tasks, between which Windows workers are restarted.
        self.memory = self.board.get("delegate") or {"started": time.time(), "restarted": []}
        try:
            result = self._restore() if self.decision["apply"] else self._save(self.decision["delegated_save"])
        except LifeboatError as error:
            return {
                **self.record_step(self.board, "delegate", self.memory["started"], None, failure(error)),
                "holding": [],
            }
        if holding := result.pop("holding", []):
            self.board.put("delegate", {**self.memory, "restarted": self.memory["restarted"] + holding})
            return {"changed": True, "holding": holding}
        return {**self.record_step(self.board, "delegate", self.memory["started"], result, None), "holding": []}

    def _save(self, order: Json) -> Json:
        if "rancher" in order:
            return self._ask_rancher("create", order["rancher"])
        name = order["rke"]["name"]
        rke = self._rke("snapshot")
        return self._run_rke(rke, name, lambda progress: rke.save(name, progress))

    def _restore(self) -> Json:
        plan, steps = self.decision["plan"], self.board.steps()
        stamp = {"plan": plan["id"], "epoch": self.decision["epoch"]}
        if absent := receipts.missing(plan, "delegate", stamp["epoch"], [{**entry, **stamp} for entry in steps]):
            message = f"{absent[0][1]} has given no receipt for step {absent[0][0]}."
            raise LifeboatError(message, "Run the whole playbook.", "locked")
        if any(entry["result"].get("adopted") for entry in steps if entry["result"]):
            return {}
        if plan["delegate"] == "rancher":
            return self._ask_rancher("restore", plan["rancher"])
        rke, state_text = self._rke(plan["id"]), self.board.get("credentials")["rke_state"]
        return self._run_rke(
            rke, plan["id"], lambda progress: rke.restore(plan["copy"], state_text, plan["rke"]["may_drop"], progress)
        )

    def _ask_rancher(self, operation: str, order: Json) -> Json:
        api, windows = self.management_api(self.request["options"]), self.decision.get("windows_machines", {})
        if not self.memory["restarted"]:
            if order.get("copy"):
                records.create(api, self.decision["plan"])
            is_new = requests.submit(api, operation, order)
            self.say("Rancher has the request" if is_new else "attaching to the request that Rancher has already")

        def can_restart(machine: Json) -> bool:
            return machine["name"] in windows and windows[machine["name"]] not in self.memory["restarted"]

        size = ((self.decision["plan"] or {}).get("snapshot") or {}).get("unpacked_size", 0)
        follower = Follower(
            operation, order, lambda: state.read(api, f"{order['namespace']}/{order['name']}"), self.say
        )
        held = follower.follow(
            _RANCHER_PATIENCE * self.timeout + size / 1e7, min(_WINDOWS_GRACE, self.timeout / 5), can_restart
        )
        return {"holding": [windows[machine["name"]] for machine in held], "restarted": self.memory["restarted"]}

    def _rke(self, operation: str) -> Rke:
        return Rke(self.request["rke"]["config"], self.request["rke"]["program"], operation, self.timeout)

    def _run_rke(self, rke: Rke, name: str, work: jobs.Work) -> Json:
        workspace = workspace_of(self.request["rke"]["config"])
        if jobs.is_alive_or_succeeded(workspace, name):
            self.say("attaching to the `rke` of an earlier run")

        def ask() -> Json:
            answer = jobs.run(workspace, name, work, lock="rke", timeout=self.timeout, patience=PATIENCE / 5)
            if error := answer.get("error"):
                log = rke.without_keys(files.read_text(rke.log, _LOG_LIMIT) or "")
                self.board.put("tool_log", {"source": "rke", "text": log})
                raise LifeboatError(error["message"], error["fix"], error["code"])
            return answer

        # The job stops an `rke` that has gone silent.
        return self.follow(ask, stall=float("inf"))
