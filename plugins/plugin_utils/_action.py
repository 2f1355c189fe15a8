"""What the action plugins share: module calls that end, stay out of the output, and report progress."""

from __future__ import annotations

import contextlib
import re
import signal
import time
from collections.abc import Callable, Iterator
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._errors import LifeboatError
from ..module_utils._types import OLD_PYTHON, Json
from ._board import Board
from ._checks.hosts import last_line
from ._kube.api import Api
from ._output.text import printable
from ._plain import plain
from ._windows import drop_become, is_windows

# How long one call waits for a detached job before it reports progress.
PATIENCE = 5
_REPEAT_AFTER = 15
_CALL_ALLOWANCE = 120
_BECOME_FAILED = re.compile(r"\bsudo(ers)?\b|become success|(missing|incorrect) \w+ password|escalation", re.I)


class _DeadlineError(BaseException):
    """Not an Exception, which the ssh plugin would swallow and retry."""


class HostGoneError(LifeboatError):
    """What it was asked to do may have been done all the same."""


class LifeboatAction(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.host = str(self.variables["inventory_hostname"])
        self.on_windows = self._requires_connection and is_windows(self._connection)
        if self.on_windows:
            drop_become(self)
        try:
            return self.perform(plain(self._task.args))
        finally:
            with contextlib.suppress(AnsibleConnectionFailure), self.deadline(30):
                self._remove_tmp_path(self._connection._shell.tmpdir)

    def perform(self, arguments: Json) -> Json:
        raise NotImplementedError

    def variable(self, name: str) -> Any:
        """Read here, a secret is in no task's arguments."""
        return plain(self._templar.template(self.variables.get(name)))

    def management_api(self, options: Json) -> Api:
        """Rancher's own cluster."""
        return Api(
            {"kubeconfig": self.variable("lifeboat_kubeconfig"), "context": options["context"]}, options["timeout"]
        )

    def show(self, text: str) -> None:
        """Line by line: AWX shows only the first kilobyte of each message."""
        for line in text.split("\n"):
            Display().display(line)

    def say(self, text: str) -> None:
        Display().display(printable(f"  {self.host}: {text}"))

    @contextlib.contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """ssh waits for ever on a host that loses power in mid-call."""

        def expire(*_: Any) -> None:
            raise _DeadlineError

        handler = signal.signal(signal.SIGALRM, expire)
        earlier = signal.alarm(int(seconds) + 1)
        try:
            yield
        except _DeadlineError:
            raise AnsibleConnectionFailure(f"no answer within {seconds:.0f} s") from None
        finally:
            signal.signal(signal.SIGALRM, handler)
            signal.alarm(earlier)

    @contextlib.contextmanager
    def _unlogged(self) -> Iterator[None]:
        """Otherwise ssh prints a module's whole output at -vvv, and the module logs its arguments on the host."""
        context = self._connection._play_context
        earlier = context.no_log, self._task.no_log
        context.no_log = self._task.no_log = True
        try:
            yield
        finally:
            context.no_log, self._task.no_log = earlier

    def call(self, module: str, arguments: Json, seconds: float = _CALL_ALLOWANCE) -> Json:
        """Return a module's answer. Raises LifeboatError or AnsibleConnectionFailure."""
        try:
            with self.deadline(seconds), self._unlogged():
                result = self._execute_module(f"lifeboat.kube.{module}", arguments, task_vars=self.variables)
        except AnsibleError as error:
            # Ansible reports some of these as a host that is down, which would be advised to be vouched for.
            if self._connection.become and _BECOME_FAILED.search(str(error)):
                fix = "Give the login user sudo, with --ask-become-pass if it needs a password, or log in as root."
                raise LifeboatError(f"It cannot become root: {last_line(error)}", fix, "host_unreadable") from None
            raise
        if "answer" in result:
            return dict(plain(result["answer"]))
        # Before 3.7, Python stops at a module's first import.
        if result.get("msg") == OLD_PYTHON or "future feature annotations" in str(result):
            raise LifeboatError("Its Python is too old.", OLD_PYTHON, "host_unreadable")
        # Its standard output is never shown: it may hold half an answer.
        cause = last_line(result.get("module_stderr") or result.get("msg"))
        fix = "Check that the host has Python 3.9 or later and free space, and that --become works."
        if self.on_windows:
            fix = "Check that the login is an administrator, and that PowerShell 5.1 is not in constrained mode."
        raise LifeboatError(f"Lifeboat could not run on this host: {cause}", fix, "host_unreadable")

    def order(self, module: str, order: Json, seconds: float = _CALL_ALLOWANCE) -> Json:
        """Call a private module. Raises LifeboatError, also for a host that has gone."""
        with self.connected():
            answer = self.call(module, {"order": order}, seconds)
        if error := answer.get("error"):
            raise LifeboatError(error["message"], error["fix"], error["code"])
        return answer

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        except AnsibleConnectionFailure as error:
            raise HostGoneError(f"The host cannot be reached: {last_line(error)}", "Bring it back.") from None

    def follow_job(self, module: str, order: Json, stall: float) -> Json:
        return self.follow(lambda: self.order(module, {**order, "patience": PATIENCE}), stall)

    def follow(self, ask: Callable[[], Json], stall: float) -> Json:
        """Ask until a detached job has a result. It may take as long as it likes, provided that it gets on."""
        last, moved = None, time.monotonic()
        started = said = moved
        while "result" not in (answer := ask()):
            if answer["progress"] != last or time.monotonic() - said >= _REPEAT_AFTER:
                said = time.monotonic()
                self.say(f"{answer['progress']} ({said - started:.0f} s)")
            if answer["progress"] != last:
                last, moved = answer["progress"], time.monotonic()
            elif time.monotonic() - moved > stall:
                fix = "Look for a hung disk or mount on this host, or raise lifeboat_timeout."
                raise LifeboatError(f"No progress for {stall:.0f} s while {last}.", fix)
        return dict(answer["result"])

    def record_step(self, board: Board, step: str, started: float, result: Json | None, error: Json | None) -> Json:
        """Put a step's outcome on the board, and return it as the task's result."""
        entry = {"step": step, "host": self.host, "started": started, "finished": time.time()}
        board.put("step", {**entry, "result": result, "error": error}, f"{step} {self.host}")
        if error:
            return {"failed": True, "msg": f"{error['message']} {error['fix']}"}
        return {"changed": True}
