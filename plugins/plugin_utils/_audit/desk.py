"""An audit's three turns on the controller. Orders and answers go by the board, so no task grows with the fleet."""

from __future__ import annotations

import time
from collections.abc import Callable

from ...module_utils._errors import LifeboatError
from ...module_utils._findings import blocker
from ...module_utils._types import Json
from .. import _surveys
from .._board import Board
from .._codes import settle
from .._rke import evidence as rke
from . import census, holdings, rehearsal, rows

FILES, BUCKET, PREFLIGHT = "local", "offsite", "preflight"


class Desk:
    def __init__(self, run: str) -> None:
        self.board = Board(run)

    def order(self, step: str, host: str) -> Json:
        return self.board.of(f"audit-order-{step}", host)

    def answer(self, step: str, host: str) -> Json:
        return self.board.of(f"audit-answer-{step}", host)

    def put_answer(self, step: str, host: str, answer: Json) -> None:
        self.board.put(f"audit-answer-{step}", answer, host)

    def _post(self, step: str, case: Json, orders: dict[str, Json]) -> None:
        case["asked"][step] = list(orders)
        for host, order in orders.items():
            self.board.put(f"audit-order-{step}", {**order, "timeout": case["request"]["options"]["timeout"]}, host)

    def _answers(self, step: str, case: Json) -> dict[str, Json]:
        """A task that died has left no answer, and that must not pass for an empty one."""
        silence = {"error": {"code": "step_failed", "message": "Its task gave no answer.", "fix": "Read its error."}}
        return {host: self.answer(step, host) or silence for host in case["asked"].get(step, [])}

    def _holdings(self, case: Json) -> holdings.Holdings:
        return holdings.Holdings(self._answers(FILES, case), self._answers(BUCKET, case))

    def _turn(self, cases: list[Json], work: Callable[[Json], None]) -> dict[str, dict[str, bool]]:
        """Return the hosts that have an order, for each step. One cluster's crash closes its case alone."""
        asked: dict[str, dict[str, bool]] = {FILES: {}, BUCKET: {}, PREFLIGHT: {}}
        for case in (case for case in cases if not case["status"]):
            try:
                work(case)
            except Exception as error:
                case.update(status="failed", findings=[*case["findings"], census.crash(error, case["label"])])
                continue
            for step, hosts in case["asked"].items():
                asked[step].update(dict.fromkeys(hosts, True))
        self.board.put("audit-cases", {"cases": cases})
        return asked

    def _cases(self) -> list[Json]:
        return list(self.board.of("audit-cases", "")["cases"])

    def open(self, request: Json, node_results: dict[str, Json]) -> Json:
        cases, findings = census.take(request, node_results)
        described = [{name: case[name] for name in ("name", "label", "distribution")} for case in cases]
        # A wrong variable fails the run, but has its default, and holds up no cluster.
        settled = settle([*request["findings"], *findings], request["options"]["accept"])
        decision = {"outcome": "audited", "plan": None, "apply": False, "loss": None}
        self.board.put("decision", {**decision, "findings": settled, "clusters": described})
        now = time.time()
        return self._turn([{**case, "now": now, "asked": {}} for case in cases], self._order_checks)

    def _order_checks(self, case: Json) -> None:
        request = case["request"]
        if request["rke"] and "program" not in request["rke"]:
            try:
                request["rke"] = rke.gather(request["options"], request["working_dir"], runs_rke=True)[0]
            except LifeboatError as error:
                request["rke"] = None
                case["findings"].append(blocker(error.code, error.message, error.fix, case["label"]))
        orders = holdings.orders(rehearsal.situation_of(case, []), case["now"])
        self._post(FILES, case, orders)
        case["asked"][BUCKET] = [host for host, order in orders.items() if order["s3_of"]]

    def plan(self) -> Json:
        return self._turn(self._cases(), self._order_preflight)

    def _order_preflight(self, case: Json) -> None:
        copy, survey = self._holdings(case).to_restore() or (None, None)
        case["surveys"] = []
        if copy:
            order = {"cluster": case["key"], "without_provider": not case["request"]["rke"]}
            case["surveys"] = [{**_surveys.digest(self.board, order, {"snapshot": survey}), "host": copy["host"]}]
        self._post(PREFLIGHT, case, rehearsal.orders(case, copy))

    def close(self) -> None:
        cases = self._cases()
        self._turn(cases, self._judge)
        fleet = [case.get("row") or rows.blank(case) for case in cases]
        findings = [finding for case in cases for finding in case["findings"]]
        self.board.add_section("audit", {"fleet": fleet}, list(rows.table(fleet, time.time())), findings)

    def _judge(self, case: Json) -> None:
        surveys = [{**answer, "host": host} for host, answer in self._answers(PREFLIGHT, case).items()]
        case["row"], case["findings"] = rows.judge(case, self._holdings(case), [*case["surveys"], *surveys])
