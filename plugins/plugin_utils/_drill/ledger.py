"""A run's drills on its board. They hold keys, so they are in no variable."""

from __future__ import annotations

import time

from ...module_utils._types import Json
from .._board import Board
from . import outcome


class Ledger:
    def __init__(self, board: Board) -> None:
        self._board = board

    def drills(self) -> list[Json]:
        return sorted(self._board.all("drill"), key=lambda drill: str(drill["label"]))

    def put(self, drill: Json) -> None:
        self._board.put("drill", drill, drill["name"])

    def put_survey(self, drill: Json, survey: Json) -> None:
        self._board.put(f"survey-{drill['name']}", survey, survey["host"] or "")

    def surveys(self, drill: Json) -> list[Json]:
        return self._board.all(f"survey-{drill['name']}")

    def close(self, drill: Json, result: Json, started: float) -> None:
        """Give it its record, and its part of the report."""
        record = outcome.record(drill, result, started, time.time())
        findings = [] if record["error"] else list(outcome.findings(drill, result))
        self._board.add_section(
            f"drill {drill['label']} {drill['name']}", {"drills": [record]}, list(outcome.lines(record)), findings
        )
        self.put({**drill, "record": record})
