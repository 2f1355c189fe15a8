"""Running `rke`, detached, so that a killed Ansible does not leave it between the wipe and the restore."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from subprocess import Popen

from ...module_utils._errors import LifeboatError
from ...module_utils._host import commands, files
from ...module_utils._types import Json, Progress
from ...module_utils._walk.workspace import Workspace
from .config import Config

_DROPPED = re.compile(r"Removing host \[([^\]]*)\] from node lists")
_WIPING = "Cleaning old kubernetes cluster"
# It says this, and exits with 1, if a worker did not come up. The verification names that one.
_FINISHED = "Finished restoring snapshot"
_NOT_WIPED = (
    "It had not yet deleted any data, but may have stopped etcd on the first host. "
    "To give up, run `docker rm --force etcd-Serve-backup; docker start etcd` there."
)
_STAGES = {
    "Running snapshot save once": "saving",
    "Checking if all snapshots are identical": "comparing the hosts' copies",
    _WIPING: "removing the old cluster",
    "] snapshot on etcd host [": "restoring etcd",
    "Building Kubernetes cluster": "building the cluster",
    "Building up Worker Plane": "starting the workers",
}
# `rke` waits this long for a container, without a word.
_SILENCE = 300


def workspace_of(config_path: str) -> Workspace:
    """Beside the state file, which is as secret as anything in it."""
    return Workspace(os.path.join(os.path.dirname(config_path), ".lifeboat"))


class Rke:
    def __init__(self, config_path: str, program: Json, operation: str, timeout: float) -> None:
        self._config = Config(config_path)
        self._program = program
        self._patience = timeout + _SILENCE
        self._workspace = workspace_of(config_path)
        self._folder = self._workspace.operation(operation)
        self.log = os.path.join(self._folder, "rke.log")
        self.state_copy = os.path.join(self._folder, os.path.basename(self._config.state_path))
        self._has_wiped = False

    def _prepare(self) -> None:
        files.make_folder(self._folder)
        files.write_atomically(os.path.join(self._workspace.root, ".gitignore"), b"*\n", 0o644)

    def without_keys(self, text: str) -> str:
        settings = self._config.s3() or {}
        for key in filter(None, (settings.get("access_key"), settings.get("secret_key"))):
            text = text.replace(key, "(key)")
        return text

    def _lines(self, process: Popen[bytes]) -> Iterator[str]:
        heard, partial = time.monotonic(), ""
        with open(self.log, encoding="utf-8", errors="replace") as output:
            while True:
                has_ended = commands.exit_code(process, 0.02) is not None
                *lines, partial = (partial + output.read()).split("\n")
                yield from lines
                if has_ended:
                    yield partial
                    return
                heard = time.monotonic() if lines else heard
                if time.monotonic() - heard > self._patience:
                    message = f"`rke` said nothing for {self._patience:.0f} s, and was stopped."
                    raise LifeboatError(message, f"Read {self.log}.", "rke_failed")

    def _run(self, verb: str, words: list[str], progress: Progress, may_drop: list[str] | None) -> None:
        # The flag overrides cluster.yml even where it is left out.
        ignoring = ["--ignore-docker-version"] * (self._config.get("ignore_docker_version") is True)
        argv = [self._program["path"], "etcd", verb, "--config", self._config.path, *ignoring, *words]
        proxies = {name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY")}
        complaint, has_finished = "It printed nothing.", False
        progress("connecting to the nodes")
        with commands.started(argv, self.log, env=proxies, folder=self._config.folder) as process:
            for line in self._lines(process):
                self._has_wiped = self._has_wiped or _WIPING in line
                has_finished = has_finished or _FINISHED in line
                dropped = _DROPPED.search(line)
                if dropped and may_drop is not None and dropped[1] not in may_drop and not self._has_wiped:
                    message = (
                        f"`rke` could not reach {dropped[1]} and would have gone on without it, so it was stopped."
                    )
                    raise LifeboatError(message, "Repair its SSH login or its Docker.", "rke_host_dropped")
                for stage in (stage for text, stage in _STAGES.items() if text in line):
                    progress(stage)
                complaint = re.sub(r'^.*?(msg="|FATA\[\d+\] )|"$', "", line.strip()) or complaint
        if process.returncode and not has_finished:
            message = f"`rke etcd {verb}` exited with {process.returncode}: {self.without_keys(complaint)[:400]}"
            raise LifeboatError(message, f"Read {self.log}.", "rke_failed")

    def save(self, name: str, progress: Progress) -> Json:
        self._prepare()
        self._run("snapshot-save", ["--name", name], progress, None)
        return {}

    def restore(self, name: str, state: str, may_drop: list[str], progress: Progress) -> Json:
        """state has been proved. `rke` overwrites the file first of all, and keeps no copy."""
        self._prepare()
        path, is_there = os.path.realpath(self._config.state_path), os.path.exists(self._config.state_path)
        if is_there and not os.path.exists(self.state_copy):
            _copy_privately(path, self.state_copy)
        before = os.path.join(self._folder, "before-this-attempt")
        if is_there:
            _copy_privately(path, before)
        files.write_atomically(path, state.encode())
        try:
            words = ["--name", name, *["--use-local-state"] * self._program["takes_local_state"]]
            self._run("snapshot-restore", words, progress, may_drop)
        except LifeboatError as error:
            if not self._has_wiped and is_there:
                _copy_privately(before, path)
            stage = "It had begun to remove the cluster." if self._has_wiped else _NOT_WIPED
            raise LifeboatError(f"{error.message} {stage}", error.fix, error.code) from None
        finally:
            files.remove(before)
        return {"state_copy": self.state_copy if os.path.exists(self.state_copy) else None}


def _copy_privately(source: str, destination: str) -> None:
    with open(source, "rb") as file:
        files.write_atomically(destination, file.read())
