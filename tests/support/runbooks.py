"""Running the collection's playbooks as an operator does: by FQCN, from outside the checkout."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

_SPEEDUPS = Path(__file__).resolve().with_name("speedups")


@functools.cache
def _cache():
    """One for each test process, so that nothing piles up. Filling it takes a few seconds."""
    folder = tempfile.mkdtemp(prefix="lifeboat-bytecode-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _speedups():
    """Only for tests: the demo runs Ansible as it comes."""
    if "pytest" not in sys.modules or os.environ.get("LIFEBOAT_NO_SPEEDUPS"):
        return {}
    folders = [str(_SPEEDUPS), os.environ.get("PYTHONPATH")]
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, folders)),
        "LIFEBOAT_BYTECODE_DIR": _cache(),
        "ANSIBLE_CONFIG": str(_SPEEDUPS / "ansible.cfg"),
    }


@dataclass
class Run:
    code: int
    output: str
    report: dict

    @property
    def outcome(self):
        return self.report.get("outcome")

    @property
    def plan_id(self):
        return self.report["plan_id"]

    def findings(self, severity):
        return [each for each in self.report["findings"] if each["severity"] == severity]

    def codes(self, severity="blocker"):
        return {each["code"] for each in self.findings(severity)}

    @property
    def printed_command(self):
        """The first command that the run's last words offer."""
        return shlex.split(re.findall(r":\n  (ansible-playbook .*)", self.output)[0])

    def expect(self, outcome, blockers=()):
        failed = outcome in ("blocked", "failed")
        assert (self.outcome, self.code != 0) == (outcome, failed), self.output
        assert self.codes() == set(blockers), self.output
        return self


class Operator:
    def __init__(self, inventory, folder, environment=None, deadline=900):
        self.inventory, self._deadline = inventory, deadline
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.reports = self.folder / "reports"
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))
        }
        self.environment = {
            **inherited,
            "PATH": f"{os.environ.get('LIFEBOAT_ANSIBLE_BIN', Path(sys.executable).parent)}:{os.environ['PATH']}",
            "ANSIBLE_LOCAL_TEMP": str(self.folder / "tmp"),
            "ANSIBLE_NOCOLOR": "1",
            "PYTHONUNBUFFERED": "1",
            "PYTHONWARNINGS": "ignore:DSA is deprecated",
            **_speedups(),
            **(environment or {}),
        }

    def command(self, runbook, *arguments, **variables):
        words = [
            "ansible-playbook",
            f"lifeboat.kube.{runbook}",
            *(["-i", str(self.inventory)] if self.inventory else []),
            *arguments,
        ]
        for name, value in {"report_dir": self.reports, **variables}.items():
            words += ["-e", f"lifeboat_{name}={value}"]
        return words

    def start(self, command):
        for report in self.reports.glob("*.json"):
            report.unlink()
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def finish(self, process):
        try:
            output = process.communicate(timeout=self._deadline)[0]
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        reports = sorted(self.reports.glob("*.json"))
        return Run(process.returncode, output, json.loads(reports[-1].read_text()) if reports else {})

    def type(self, command):
        return self.finish(self.start(command))

    def run(self, runbook, *arguments, **variables):
        return self.type(self.command(runbook, *arguments, **variables))

    def apply(self, runbook, *arguments, **variables):
        """Plan, then paste the command that the plan prints."""
        return self.type(self.run(runbook, *arguments, **variables).expect("planned").printed_command)

    def start_until(self, command, text):
        """Return the running playbook once it has printed text."""
        process, seen = self.start(command), []
        for line in process.stdout:
            seen.append(line)
            if text in line:
                return process
        raise AssertionError(f"never printed {text!r}:\n{''.join(seen)}")

    @contextlib.contextmanager
    def paused(self, process):
        os.killpg(process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGCONT)

    def kill_at(self, command, text):
        self.kill(self.start_until(command, text))

    def kill(self, process):
        """SIGKILL the controller, its workers included."""
        os.killpg(process.pid, signal.SIGSTOP)
        # Workers lead sessions of their own.
        workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        for group in [process.pid, *map(int, workers)]:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
        process.stdout.close()
        process.wait()
