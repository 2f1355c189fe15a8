"""Private: runs one step on this host if it is its turn, streams the snapshot, and shows progress."""

from __future__ import annotations

import contextlib
import time

from ansible.errors import AnsibleError

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._types import Json
from ..module_utils._units import size_text
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._checks.hosts import last_line
from ..plugin_utils._codes import is_accepted

# The slowest disk or link that is waited for, in bytes a second.
_SLOWEST = 1e6


class ActionModule(LifeboatAction):
    _supports_check_mode = False

    def perform(self, arguments: Json) -> Json:
        self.request, self.layout, step = arguments["request"], arguments["layout"], arguments["step"]
        self.board = Board(self.request["run"])
        self.decision = self.board.get("decision")
        self.plan = self.decision["plan"]
        # Within a step every host goes on, so that a fence is as complete as it can be.
        halted = self.board.halted(before=step)
        if halted or not self.decision["apply"] or self.host not in self._hosts(step):
            return {"skipped": True, "halted": halted}
        started = time.time()
        try:
            result = self._export() if step == "export" else self._step(step, arguments.get("inputs") or {})
        except LifeboatError as error:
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
            inputs["optional"] = is_accepted("safety_snapshot_failed", self.host, self.request["options"]["accept"])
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
        return self.follow_job("_step", order, self._allowance)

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
