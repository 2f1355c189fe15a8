"""How a diagnosis's three tasks hand their work on: over the run's board, since logs must enter no task's result."""

from __future__ import annotations

import time

from ...module_utils._types import Json
from .._board import Board
from .._evidence.host import Host
from . import inquiry, matching, orders
from .attachment import Result, errors
from .case import Case
from .redaction import Redactor, known_values

# Seconds for one host's logs, and for all the hosts. A run that has failed is kept waiting for less.
_ON_ITS_OWN, _ATTACHED = (60, 3600), (20, 120)
_LEAST = 5
# After a failure, a larger play is read only on its servers and on the hosts that the failure names.
_SMALL_PLAY = 20
_GONE = "The host cannot be reached"


def _state(case: Case, host: Host) -> Json:
    """Chosen field by field, so that nothing new reaches a bundle unseen."""
    status = {name: host.view.get(name) for name in ("cluster_id", "member_id", "revision", "members", "leader")}
    status.update({name: host.status.get(name) for name in ("version", "quorum", "alarms", "nodes")})
    return {
        **{name: host.result.get(name) for name in ("distribution", "roles", "node_name", "findings")},
        **{name: case.gathered(host).get(name) for name in ("units", "probes", "reset")},
        "version": host.supervisor.get("version"),
        "services": host.state.get("services"),
        "etcd": status if host.view else None,
        "operations": [{"id": each["plan"]["id"], "state": each["state"]} for each in host.journal["operations"]],
    }


class Dossier:
    def __init__(self, request: Json) -> None:
        self._request, self._board = request, Board(request["run"])

    def open(self, nodes: Json, rancher: Json | None, gaps: list[Json], named: list[str]) -> list[str]:
        """Post the orders, and return the hosts that have one."""
        steps = self._board.steps()
        gone = {
            each["host"]: each["error"]["message"]
            for each in steps
            if _GONE in (each["error"] or {}).get("message", "")
        }
        self._board.put("case", {"nodes": nodes, "rancher": rancher, "gaps": gaps})
        case = Case(self._request, nodes, {}, rancher, bool(steps))
        is_own = self._request["runbook"] == "diagnose"
        each, overall = _ON_ITS_OWN if is_own else _ATTACHED
        seconds = max(min(each, self._request["options"]["timeout"]), _LEAST)
        readers = []
        for host in case.hosts:
            matters = is_own or len(case.hosts) <= _SMALL_PLAY or host.is_server or host.names & set(named)
            if self._request["runbook"] == "audit":
                # One cluster's stale backup is no reason to read the fleet's logs.
                matters = host.is_server and host.name.lower() in named
            if host.name in gone:
                self.file(host.name, {"unreachable": gone[host.name]})
            elif "private" in host.result and matters:
                self._board.put(
                    "log_order", {**orders.order(case, host, seconds), "until": time.time() + overall}, host.name
                )
                readers.append(host.name)
        return readers

    def order(self, host: str) -> Json:
        return self._board.of("log_order", host)

    def file(self, host: str, gathered: Json) -> None:
        self._board.put("gathered", gathered, host)

    def redactor(self) -> Redactor:
        return Redactor(known_values(self._board.all("secrets")))

    def close(self, report: Json, redactor: Redactor) -> Result:
        opened = {"nodes": {}, "rancher": None, "gaps": [], **self._board.get("case")}
        gathered = {name: self._board.of("gathered", name) for name in opened["nodes"]}
        request = self._request if opened["nodes"] else {**self._request, "hosts": {}}
        case = Case(request, opened["nodes"], gathered, opened["rancher"], bool(self._board.steps()))
        others = list(opened["gaps"])
        if tool := self._board.get("tool_log"):
            others.append(matching.from_text(tool["source"], tool["text"], request["options"]["log_lines"]))
        logs = [{**log, "host": host.name} for host in case.hosts for log in case.logs(host)]
        return Result(
            inquiry.diagnose(case, errors(report), others, redactor),
            {"hosts": {host.name: _state(case, host) for host in case.hosts}, "rancher": case.rancher},
            [*logs, *({**log, "host": None} for log in others)],
            [{"name": cluster.name, "distribution": cluster.distribution} for cluster in case.clusters],
        )
