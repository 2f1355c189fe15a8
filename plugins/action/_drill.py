"""Private: this host's part in each cluster's drill. The snapshot travels as it does for a restore."""

from __future__ import annotations

import os
import time

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._findings import warning
from ..module_utils._host import files
from ..module_utils._types import Json
from ..plugin_utils._board import Board
from ..plugin_utils._drill import identity, outcome
from ..plugin_utils._drill.ledger import Ledger
from ..plugin_utils._secrets import Secrets
from ._step import ActionModule as Step

# The host gives up by itself once a download stalls.
_SURVEY_ALLOWANCE = 3600


class ActionModule(Step):
    _supports_check_mode = True

    def perform(self, arguments: Json) -> Json:
        self.request, self.layout = arguments["request"], arguments["layout"]
        self.board = Board(self.request["run"])
        self.ledger = Ledger(self.board)
        part = {"survey": self._survey, "send": self._send, "run": self._run, "close": self._close}[arguments["step"]]
        changes = [part(drill) for drill in self.ledger.drills() if self.host in drill["surveys"]]
        return {"changed": any(changes)}

    def _survey(self, drill: Json) -> bool:
        order, seconds = drill["surveys"][self.host], self.request["options"]["timeout"] + 120
        if wanted := order.get("snapshot"):
            self.say(f"reading {wanted.get('path', 'the snapshot from S3')}")
            seconds += _SURVEY_ALLOWANCE
            if s3 := wanted.get("s3"):
                s3["settings"] = Secrets(self.board).of(s3["settings_of"])["s3"]
        try:
            survey = self.order("_drill_survey", order, seconds)
        except LifeboatError as error:
            survey = {"error": failure(error)}
        self.ledger.put_survey(drill, {**survey, "host": self.host})
        return False

    def _own(self, drill: Json, step: str) -> Json:
        return {"step": step, "name": drill["name"], "state_dir": self.layout["state_dir"]}

    def _prepare_transfer(self, drill: Json) -> None:
        self.plan = {"id": drill["name"], "snapshot": drill["snapshot"]}
        self.board.snapshot_file = os.path.join(self.board.folder, f"{drill['name']}.db")
        self.order("_drill", {**self._own(drill, "hold"), "hold": drill["hold"]})

    def _send(self, drill: Json) -> bool:
        if drill["order"] and drill["snapshot"]["host"] == self.host != drill["host"]:
            try:
                self._prepare_transfer(drill)
                self._export()
            except LifeboatError as error:
                self.ledger.put({**drill, "unsent": {**failure(error), "message": f"{self.host}: {error.message}"}})
        return False

    def _exercise(self, drill: Json) -> Json:
        order = {**drill["order"], "step": "run", "identity": identity.new()}
        if drill["snapshot"]["host"] != self.host:
            self._prepare_transfer(drill)
            try:
                self._receive()
            finally:
                files.remove(self.board.snapshot_file)
        return self.follow_job("_drill", order, order["deadline"] + 120)

    def _run(self, drill: Json) -> bool:
        if drill["host"] != self.host:
            return False
        started = time.time()
        try:
            result = {"error": drill["unsent"]} if "unsent" in drill else self._exercise(drill)
        except LifeboatError as cause:
            result = {"error": failure(cause)}
        error = outcome.error_of(drill, result)
        if not error or error["code"] == "drill_failed":
            self.ledger.close(drill, result, started)
        self.record_step(self.board, drill["step"], started, None if error else {}, error)
        return False

    def _close(self, drill: Json) -> bool:
        record = drill.get("record") if self.host in drill["recorders"] else None
        if not record and self.host not in (drill["host"], drill["snapshot"]["host"]):
            return False
        try:
            self.order("_drill", {**self._own(drill, "close"), "record": record, "run": self.request["run"]})
        except LifeboatError as error:
            message = f"The drill's {'record was not kept' if record else 'folder may remain'} here: {error.message}"
            found = [warning("drill_unrecorded", message, error.fix, self.host)]
            self.board.add_section(f"drill record {drill['name']} {self.host}", {}, findings=found)
            return False
        return bool(record)
