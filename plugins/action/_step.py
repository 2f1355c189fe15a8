"""Private: runs one step on this host if it is its turn, streams the snapshot, and shows progress."""

from __future__ import annotations

import contextlib
import time

from ansible.errors import AnsibleError

from ..module_utils._distributions.rke2_k3s import tokens
from ..module_utils._errors import LifeboatError, failure
from ..module_utils._types import Json
from ..module_utils._units import size_text
from ..module_utils._walk import jobs
from ..plugin_utils._action import HostGoneError, LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._checks.hosts import last_line
from ..plugin_utils._codes import is_accepted
from ..plugin_utils._evidence import election
from ..plugin_utils._rke.process import workspace_of
from ..plugin_utils._secrets import Secrets

# The slowest disk or link that is waited for, in bytes a second.
_SLOWEST = 1e6
# A Windows kubelet that fails does so within seconds of its start.
_STEADY = 15


class ActionModule(LifeboatAction):
    _supports_check_mode = False

    def perform(self, arguments: Json) -> Json:
        self.request, self.layout, step = arguments["request"], arguments["layout"], arguments["step"]
        self.board = Board(self.request["run"])
        self.decision = self.board.get("decision")
        self.plan = self.decision["plan"]
        # Within a step every host goes on, so that a fence is as complete as it can be.
        halted = self.board.halted(before=step)
        # Each server that joins must wait for the one before it.
        halted = halted or (step == "join" and self.board.halted(before=""))
        if halted or not self.decision["apply"]:
            return {"skipped": True, "halted": halted}
        started = time.time()
        try:
            self.settled = {} if step == "elect" else election.settled(self.board.steps())
            self.plan = {**self.plan, **self.settled}
            if self.host not in self._hosts(step) or (step == "agents" and self.on_windows != arguments["windows"]):
                return {"skipped": True, "halted": False}
            result = self._export() if step == "export" else self._step(step, arguments.get("inputs") or {})
        except LifeboatError as error:
            # A kubelet that keeps dying renews its Lease too, so the host's own word must reach the verdict.
            if step == "agents" and not isinstance(error, HostGoneError):
                error.code = "agent_not_restarted"
            return self.record_step(self.board, step, started, None, failure(error))
        return self.record_step(self.board, step, started, result, None)

    def _hosts(self, step: str) -> list[str]:
        if step == "agents":
            return list(self.decision["agents"])
        if step == "export":
            return [self.plan["snapshot"]["host"]] if self._receivers() else []
        return next((each["hosts"] for each in self.plan["steps"] if each["name"] == step), [])

    def _receivers(self) -> list[str]:
        """The members that still need the snapshot sent to them."""
        if not self.plan["snapshot"]:
            return []
        staged = [entry["host"] for entry in self.board.steps() if (entry["result"] or {}).get("staged")]
        return [name for name in self._hosts("stage") if name not in [*staged, self.plan["snapshot"]["host"]]]

    @property
    def _allowance(self) -> float:
        """How long work on the data may go without news."""
        return float(
            self.request["options"]["timeout"] + 120 + (self.plan["snapshot"] or {}).get("unpacked_size", 0) / _SLOWEST
        )

    def _step(self, step: str, inputs: Json) -> Json:
        if step == "stage" and self.host in self._receivers():
            self._receive()
        if step == "safety":
            inputs["again"] = self.decision["is_proved_again"]
            inputs["optional"] = is_accepted("safety_snapshot_failed", self.host, self.request["options"]["accept"])
        if step == "place" and self.request["rke"]:
            inputs["is_under_way"] = jobs.is_alive_or_succeeded(
                workspace_of(self.request["rke"]["config"]), self.plan["id"]
            )
        inputs.update(self._secret_inputs(step), settled=self.settled)
        if self.on_windows:
            return self._restart_windows(inputs)
        stamp = {"plan": self.plan["id"], "epoch": self.decision["epoch"]}
        done = [entry for entry in self.board.steps() if not entry["error"] and entry["step"] != "agents"]
        order = {
            "step": step,
            "host": self.host,
            "layout": self.layout,
            "plan": self.plan,
            "epoch": self.decision["epoch"],
            "run": self.request["run"],
            "receipts": [{"step": entry["step"], "host": entry["host"], **stamp} for entry in done],
            "inputs": inputs,
            "timeout": self.request["options"]["timeout"],
        }
        if step == "agents":
            return dict(self.order("_step", order, order["timeout"] + 120)["result"])
        result = self.follow_job("_step", order, self._allowance)
        if credentials := result.pop("credentials", None):
            self.board.put("credentials", credentials, self.host)
        return result

    def _secret_inputs(self, step: str) -> Json:
        secrets = Secrets(self.board)
        if self.plan.get("delegate") == "rke" and step in ("stage", "keep"):
            return {"rke_state": self.board.get("provider")["rke_state"]}
        if step in ("stage", "equip") and self.plan.get("token_hashes"):
            return {"token": secrets.token_for(self.plan["token_hashes"], list(self.request["hosts"]))}
        if step not in ("rejoin", "attach", "join", "agents") or not self.layout["supervisor"]:
            return {}
        cluster = self.board.get("credentials")
        if cluster and self.layout["supervisor"]["role"] == "agent":
            cluster = tokens.for_agent(cluster, secrets.of(self.host).get("token"))
        return {"own_token": secrets.of(self.host).get("token"), "cluster": cluster}

    def _restart_windows(self, inputs: Json) -> Json:
        # Rancher keeps its machines' tokens right by itself.
        token = (
            None if self.plan.get("delegate") else tokens.replacement(inputs["own_token"], inputs["cluster"], "agent")
        )
        path, timeout = self.layout["supervisor"]["config_path"], self.request["options"]["timeout"]
        files = tokens.override_files(path, token, "\\" if "\\" in path else "/")
        order = {
            "timeout": timeout,
            "config_file": self.variable("lifeboat_config_file") or None,
            "steady": min(_STEADY, timeout // 2),
            "write": {name: text for name, text in files.items() if text},
            "remove": [name for name, text in files.items() if not text],
        }
        return dict(self.order("_windows_restart", order, 3 * timeout + 120)["result"])

    def _handover(self, **details: object) -> Json:
        with self.connected(), self.deadline(60):
            words = self._low_level_execute_command("id -u", sudoable=False)["stdout"].split()
        if not words or not words[-1].isdigit():
            raise LifeboatError("`id -u` gave no number for the login user.", "Check that user's shell.")
        order = {"state_dir": self.layout["state_dir"], "plan_id": self.plan["id"], "uid": int(words[-1])}
        return self.order("_handover", {**order, **details}, self._allowance)

    def _stream(self, direction: str, source: str, destination: str) -> None:
        """The connection's own transfer works in bounded memory, which `fetch` under `become` does not."""
        self.say(f"{direction} {size_text(self.plan['snapshot']['size'])}")
        transfer = self._connection.fetch_file if direction == "sending" else self._connection.put_file
        try:
            with self.deadline(self._allowance):
                transfer(source, destination)
        except (AnsibleError, OSError) as error:
            fix = "Check that the snapshot is still there, and that the login user can enter lifeboat_state_dir."
            raise LifeboatError(f"The transfer failed: {last_line(error)}", fix) from None

    def _export(self) -> Json:
        source = self.plan["snapshot"]["path"]
        path = self._handover(source=source)["path"]
        try:
            self._stream("sending", path, self.board.snapshot_file)
        finally:
            if path != source:
                with contextlib.suppress(LifeboatError):
                    self._handover(close=True)
        return {}

    def _receive(self) -> None:
        snapshot = self.plan["snapshot"]
        self._stream(
            "receiving", self.board.snapshot_file if snapshot["host"] else snapshot["path"], self._handover()["path"]
        )
