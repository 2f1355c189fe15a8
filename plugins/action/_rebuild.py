"""Private: the stages of a restore onto blank hosts that need the recovery bundle."""

from __future__ import annotations

import base64
import time

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._evidence import encryption, s3
from ..plugin_utils._recovery import opening
from ..plugin_utils._recovery.foresight import Foresight
from ..plugin_utils._secrets import read_s3


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        self.request = arguments["request"]
        self.board = Board(self.request["run"])
        if arguments["stage"] == "open":
            self._open(arguments["order"])
            return {"changed": False}
        if arguments["stage"] == "keys":
            return {"changed": False, "survey": {"host": self.host, **self._try_keys(arguments["layout"])}}
        started = time.time()
        try:
            result = self._furnish(arguments["layout"])
        except LifeboatError as error:
            return self.record_step(self.board, "furnish", started, None, failure(error))
        return self.record_step(self.board, "furnish", started, result, None)

    def _open(self, order: Json) -> None:
        try:
            if self.host in order["hosts"]:
                facts = self.order("_recovery_info", {"work": "look"})
                self.board.put("new-host", {**facts, "login": self.request["hosts"][self.host]}, self.host)
            if self.host == order["reader"]:
                settings = s3.overridden(None, read_s3(self.variable("lifeboat_s3")))
                self.board.put("recovery", opening.find(self, self.request, order, settings))
        except LifeboatError as error:
            self.board.put("recovery-error", {**failure(error), "host": self.host}, self.host)

    def _foresight(self) -> Foresight:
        return Foresight(self, self.request, self.board.of("new-host", self.host)["options"])

    def _try_keys(self, layout: Json) -> Json:
        path, samples = layout["apiserver"]["encryption_file"], self.board.get("snapshot").get("samples", [])
        try:
            pairs = [(base64.b64decode(key), base64.b64decode(value)) for key, value in samples]
            return {"keys": encryption.try_keys(self._foresight().text(path), path, pairs)}
        except LifeboatError as error:
            return {"error": failure(error)}

    def _furnish(self, layout: Json) -> Json:
        if self._task.check_mode or not self.board.get("decision")["apply"]:
            raise LifeboatError("No plan has been confirmed.", "Run the whole playbook.", "locked")
        foresight, timeout = self._foresight(), self.request["options"]["timeout"]
        order = {"work": "furnish", "files": foresight.files, "marker": foresight.marker, "timeout": timeout}
        return self.follow_job("_recovery", {**order, **foresight.order(layout)}, timeout + 120)
