"""Private: one host's step of an audit. Its answer holds samples of Secrets, so it goes on the board."""

from __future__ import annotations

import time

from ..module_utils._errors import failure
from ..module_utils._types import Json
from ..plugin_utils import _surveys
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._audit import holdings
from ..plugin_utils._audit.desk import BUCKET, FILES, PREFLIGHT, Desk
from ..plugin_utils._secrets import Secrets


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        desk, step, started = Desk(arguments["run"]), arguments["step"], time.time()
        try:
            answer = {FILES: self._files, BUCKET: self._bucket, PREFLIGHT: self._preflight}[step](desk)
        except Exception as error:
            answer = {"error": failure(error)}
        desk.put_answer(step, self.host, {"is_answered": True, **answer})
        if answer:
            # What went wrong becomes a finding of its cluster.
            self.record_step(desk.board, step, started, {}, None)
        return {"changed": False}

    def _inspect(self, desk: Desk, order: Json, seconds: float) -> Json:
        settings = Secrets(desk.board).of(order["s3_of"])["s3"] if order["s3_of"] else None
        return self.order("_audit", {**order, "s3": settings}, seconds)

    def _files(self, desk: Desk) -> Json:
        order = desk.order(FILES, self.host)
        return self._inspect(desk, order, 2 * order["timeout"] + 120)

    def _bucket(self, desk: Desk) -> Json:
        own = desk.order(FILES, self.host)
        order = holdings.bucket_order(own, self.host, {name: desk.answer(FILES, name) for name in own["sharers"]})
        return self._inspect(desk, order, max(own["timeout"], _surveys.DOWNLOAD_ALLOWANCE)) if order else {}

    def _preflight(self, desk: Desk) -> Json:
        order = desk.order(PREFLIGHT, self.host)
        survey: Json = {}
        # A token is tried on the controller.
        if order.keys() - {"cluster", "timeout", "token_hosts"}:
            survey = self.order("_survey", _surveys.for_host(desk.board, order), order["timeout"] + 120)
        return _surveys.digest(desk.board, order, survey)
