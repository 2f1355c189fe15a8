"""One restore with one fault in it, and an operator who then does what the manual says."""

import contextlib
import json
import re
import select
import subprocess
import sys
import threading
import time
from datetime import datetime
from pathlib import Path

from tests.chaos.cases import MOMENTS, SERVERS
from tests.chaos.checker import SOURCE, Checker
from tests.lab.commands import wait_for
from tests.lab.minio import Minio
from tests.support import bundles
from tests.support.runbooks import Operator

# A run that a fault holds up would wait for five minutes.
_IMPATIENT = ("-e", "lifeboat_timeout=25")
_HANG = 420


class Trial:
    def __init__(self, lab, case, folder, environment=None):
        self.lab, self.case, self.folder = lab, case, folder
        self.servers = list(SERVERS[case.topology])
        self.operator = Operator(lab.inventory, folder / "first", environment, deadline=_HANG)
        self.checker = Checker(lab, self.servers, folder)
        self.arguments = ["-e", f"lifeboat_snapshot={SOURCE}"]
        self.command = None
        self.violations, self.story, self._started = [], [], time.time()

    @contextlib.contextmanager
    def watched(self):
        # A snapshot that was on the lost server alone could not be restored by anyone.
        holder = self.servers[1 if (self.case.fault, self.case.victim) == ("lose", self.servers[0]) else 0]
        self.checker.prepare(holder)
        with self.checker, contextlib.ExitStack() as self._cleanup:
            yield

    def run(self):
        with self.watched():
            self.strike()
            state = self._resume() if self.case.ending == "resume" else self._undo()
            self.violations += self.checker.cluster(state, self.servers) + self.checker.source()
            if state == "snapshot":
                self.violations += self.checker.set_aside(self.servers)
            self.violations += self.checker.history()
        return self.violations

    def strike(self):
        if self.case.fault != "s3_stop":
            self.command = self._plan("restore").expect("planned").printed_command
        getattr(self, f"_{self.case.fault}")()

    def _plan(self, runbook):
        return self._note(f"plan {runbook}", self.operator.run(runbook, *self.arguments))

    def _note(self, what, run):
        self.story.append(f"{what}: {run.outcome or run.code}" + "".join(f" {code}" for code in _codes(run)))
        (self.folder / f"{len(self.story)}.log").write_text(run.output)
        return run

    def _judge(self, what, run):
        """Only for the confirmed restore. Exit code 0 says that it is done."""
        if self._note(what, run).code == 0:
            self.violations += [f"green, but {each}" for each in self.checker.cluster("snapshot", self.servers)]

    def _reach_the_moment(self, *more):
        moment = MOMENTS[self.case.moment]
        process = self.operator.start_until([*self.command, *more], moment.header)
        if moment.inside:
            wait_for(f"{moment.inside} to begin", lambda: self._has_begun(moment.inside), 120, 0.01)
        return process

    def _has_begun(self, step):
        """On the victim, if it has a part in the step."""
        for host in SERVERS[self.case.topology]:
            journal = self.lab.disk(host) / "var/lib/lifeboat/journal.json"
            operation = json.loads(journal.read_text())["operations"][-1]
            (hosts,) = (each["hosts"] for each in operation["plan"]["steps"] if each["name"] == step)
            if step in operation["steps"] and (host == self.case.victim or self.case.victim not in hosts):
                return True
        return False

    def _kill(self):
        self.operator.kill(self._reach_the_moment())

    def _rerun(self, *options):
        self._kill()
        self._judge(" ".join(options), self.operator.type([*self.command, *options]))

    def _start_at_task(self):
        task = ("Apply the plan", "Step 5, set the old data aside", "Conclude")[self.servers.index(self.case.victim)]
        self._rerun("--start-at-task", task)

    def _tags(self):
        self._rerun("--tags", ("restore", "always", "tagged")[self.servers.index(self.case.victim)])

    def _limit(self):
        self._rerun("--limit", f"all:!{self.case.victim}", *_IMPATIENT)

    def _second_operator(self):
        other = Operator(self.lab.inventory, self.folder / "second", deadline=_HANG)
        first = self._reach_the_moment()
        second, runs = other.start([*self.command, "-e", f"lifeboat_report_dir={other.reports}"]), []
        # Both print as they go, so both must be read.
        reader = threading.Thread(target=lambda: runs.append(other.finish(second)))
        reader.start()
        self._judge("first operator", self.operator.finish(first))
        reader.join()
        self._judge("second operator", runs[0])

    def _during(self, fault, repair=None):
        process = self._reach_the_moment(*_IMPATIENT)
        fault(self.case.victim)
        run = self.operator.finish(process)
        if repair:
            repair(self.case.victim)
        self._judge("faulted run", run)

    def _power_cycle(self):
        self._during(lambda host: (self.lab.power_off(host), self.lab.power_on(host)))

    def _lose(self):
        self.servers.remove(self.case.victim)
        self._during(self.lab.power_off)
        self.arguments += ["-e", f"lifeboat_powered_off={self.case.victim}"]
        self.command = None

    def _partition(self):
        self._during(self.lab.cut, self.lab.heal)

    def _full_disk(self):
        self._during(self.lab.fill_disk, self.lab.free_disk)

    def _s3_stop(self):
        lab, snapshot = self.lab, self.checker.snapshot
        store = self._cleanup.enter_context(Minio(self.folder / "s3", False, lab.gateway, lab.in_network()))
        half = snapshot.stat().st_size // 2
        script = [sys.executable, Path(__file__).with_name("relay.py"), lab.gateway, str(store.port), str(half)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        relay = self._cleanup.enter_context(subprocess.Popen([*lab.in_network(), *script], **pipes))
        self._cleanup.callback(relay.kill)
        settings = store.settings(endpoint_url=f"http://{lab.gateway}:{relay.stdout.readline().strip()}")
        store.upload(snapshot, "chaos.db")
        source = f"s3://{store.bucket}/chaos.db"
        self.arguments = [*bundles.variables(self.folder / "s3.json", s3=settings, snapshot=source)]
        process = self.operator.start(self.operator.command("restore", *self.arguments))
        assert select.select([relay.stdout], [], [], 120)[0], "the download never began"
        store.stop()
        print(file=relay.stdin, flush=True)
        if self._note("plan without S3", self.operator.finish(process)).code == 0:
            self.violations.append("a plan was made from half a snapshot")
        store.start()

    def _finish(self, runbook, command):
        """A fault may take a while to pass, so a run that fails is tried once more. Returns the last one."""
        for attempt in range(2):
            time.sleep(10 * attempt)
            run = None if command else self._plan(runbook)
            if run and self._undoes_an_earlier_trial(run):
                return run
            if command or run.outcome == "planned":
                command = command or run.printed_command
                run = self._note(runbook, self.operator.type(command))
            if run.code == 0 or "undo_unavailable" in _codes(run):
                return run
            if "confirm_stale" in _codes(run):
                command = None
        raise AssertionError(f"{runbook} cannot finish: {self.story}\n{run.output[-4000:]}")

    def _undoes_an_earlier_trial(self, run):
        """The operator reads the plan, and confirms no undo of what began before they came."""
        began = re.search(r"^Undoes .*\n +which began (\S+)", run.output, re.MULTILINE)
        return began and datetime.fromisoformat(began[1]).timestamp() < self._started

    def _resume(self):
        self._finish("restore", self.command)
        return "snapshot"

    def _undo(self):
        self._finish("undo", None)
        return "before"


def _codes(run):
    return sorted(run.codes()) if run.report else []
