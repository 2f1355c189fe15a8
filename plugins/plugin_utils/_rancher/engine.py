"""Plan, confirm, walk and resume: what the Rancher runbooks share."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ...module_utils._errors import LifeboatError, failure
from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._types import Json
from ...module_utils._units import time_text
from .. import _window
from .._codes import blockers, settle
from .._kube.resources import NAMESPACES
from .._options import wrong_confirmation
from .._output import command
from .._output.findings import finding_lines
from .._output.text import rows
from .journal import Journal
from .run import Operation, Proposal, Run, Runbook, Step

PLAN_FORMAT = 1


@dataclass
class Outcome:
    name: str = "blocked"
    cluster: str | None = None
    plan: Json | None = None
    proposal: Proposal = field(default_factory=lambda: Proposal([]))
    findings: list[Json] = field(default_factory=list)
    operation: Operation | None = None
    steps: list[Json] = field(default_factory=list)
    command: str | None = None
    resumed: bool = False


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _as_finding(error: Exception, prefix: str = "") -> Finding:
    described = failure(error)
    return blocker(described["code"], prefix + described["message"], described["fix"])


def plan_lines(runbook: Runbook, outcome: Outcome) -> Iterator[str]:
    if plan := outcome.plan:
        note = f" (supersedes {plan['supersedes']})" if plan["supersedes"] else ""
        yield f"PLAN {plan['id']}{' (open: this resumes it)' if outcome.resumed else note}"
        yield from rows("Cluster", [f"{plan['cluster']} at {plan['server']}"])
        yield from runbook.describe(outcome.proposal)


class Engine:
    def __init__(self, runbook: Runbook, request: Json, show: Callable[[str], None]) -> None:
        self._runbook, self._request, self._show = runbook, request, show
        self._options: Json = request["options"]
        self.outcome = Outcome()

    def _report(self, findings: list[Finding]) -> None:
        self.outcome.findings = settle([*self.outcome.findings, *findings], self._options["accept"])

    def _command(self, plan: Json) -> str:
        if plan["runbook"] != self._request["runbook"]:
            return command.render(self._request["command"], {"lifeboat_confirm": plan["id"]}, plan["runbook"])
        confirm = {"lifeboat_confirm": plan["id"]} if self._runbook.destructive else {}
        return command.render(self._request["command"], {**self._runbook.pinned(plan), **confirm})

    def _propose(self, run: Run, journal: Journal) -> None:
        outcome, name, current = self.outcome, self._request["runbook"], journal.open
        outcome.proposal = proposal = self._runbook.propose(run)
        self._report(proposal.findings)
        if proposal.subject is None:
            return
        intent = _digest([name, outcome.cluster, proposal.subject])
        after = (
            (journal.last or {"plan": {"id": None}})["plan"]["id"]
            if self._runbook.destructive
            else self._request["run"]
        )
        outcome.plan = {
            **proposal.details,
            "format": PLAN_FORMAT,
            "id": f"{name.rpartition('_')[2]}-{_digest([intent, after])[:10]}",
            "intent": intent,
            "runbook": name,
            "cluster": outcome.cluster,
            "server": run.api.configuration.host,
            "supersedes": current["plan"]["id"] if current and self._runbook.destructive else None,
        }
        if current and current["plan"]["intent"] == intent:
            outcome.plan, outcome.resumed = current["plan"], True
        elif current:
            fix = f"To finish it, run: {self._command(current['plan'])}"
            self._report([warning("operation_open", f"{current['plan']['id']} has not finished.", fix)])
        proposal.details = outcome.plan

    def _decide(self, run: Run, journal: Journal) -> bool:
        """Returns whether to walk. The journal is asked first: half-way, the cluster gives another plan."""
        outcome, given = self.outcome, self._options["confirm"] if self._runbook.destructive else None
        known = journal.find(given)
        if known and known["plan"]["runbook"] == self._request["runbook"] and known["state"] != "superseded":
            outcome.plan, outcome.proposal = known["plan"], Proposal([], details=known["plan"])
            outcome.resumed = bool(known["state"] == "open")
            outcome.name = "planned" if outcome.resumed else "unchanged"
            return outcome.resumed
        self._propose(run, journal)
        plan_id = outcome.plan["id"] if outcome.plan else None
        if given == "" or (given and plan_id and given != plan_id):
            self._report([wrong_confirmation(given)])
        if outcome.plan and self._runbook.destructive and _window.holds_rancher(outcome.plan, journal.last):
            self._report(_window.findings(self._options, time.time(), applies=given == plan_id))
        if not blockers(outcome.findings):
            outcome.name = "planned" if plan_id else "unchanged"
        return outcome.name == "planned" and (given == plan_id or not self._runbook.destructive)

    def _take(self, step: Step, run: Run, operation: Operation) -> bool:
        started = time.time()
        run.say(step.title)
        try:
            operation.save()  # Fails if another run has taken over.
            result = step.work(run, operation)
            operation.results[step.name] = {**operation.results.get(step.name, {}), **result}
            self._report(run.findings)
        except (LifeboatError, OSError) as error:
            self._report(run.findings)
            # A failed step cannot be accepted afterwards.
            self.outcome.findings.insert(0, dict(_as_finding(error, f"Step {step.name} failed: ")))
        run.findings.clear()
        has_failed = bool(blockers(self.outcome.findings))
        timing = {"started": time_text(started), "seconds": round(time.time() - started, 1)}
        self.outcome.steps.append({"name": step.name, "hosts": [], **timing, "failed": has_failed})
        return not has_failed

    def _walk(self, run: Run, journal: Journal, plan: Json) -> None:
        outcome = self.outcome
        if self._runbook.destructive:
            self._show(
                "\n".join(["", *plan_lines(self._runbook, outcome), *finding_lines(outcome.findings, with_info=False)])
            )
        outcome.name = "failed"
        record: Json = {"results": {}, "finished": []}
        operation = outcome.operation = Operation(plan, record["results"])
        if self._runbook.destructive:
            record = journal.claim(plan, self._request["run"])
            operation.results, operation.save = record["results"], journal.save
        for step in self._runbook.steps:
            if step.repeats or step.name not in record["finished"]:
                if not self._take(step, run, operation):
                    return
                record["finished"] = list(dict.fromkeys([*record["finished"], step.name]))
        record["state"] = "finished"
        operation.save()
        outcome.name = self._runbook.success

    def go(self, connect: Callable[[], Run]) -> Outcome:
        outcome = self.outcome
        self._report(self._request["findings"])
        if blockers(outcome.findings):
            return outcome
        try:
            run = connect()
            outcome.cluster = run.api.request("GET", NAMESPACES.path(name="kube-system"))["metadata"]["uid"]
            journal = Journal(run.api)
            if journal.open:
                run.unfinished = Operation(journal.open["plan"], journal.open["results"])
            applies = self._decide(run, journal)
            outcome.command = self._command(outcome.plan) if outcome.plan else None
            if applies and outcome.plan and not self._request["check_mode"]:
                self._walk(run, journal, outcome.plan)
        except (LifeboatError, OSError) as error:
            outcome.findings.insert(0, dict(_as_finding(error)))
            outcome.name = "failed" if outcome.operation else "blocked"
        return outcome
