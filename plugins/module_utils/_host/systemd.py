"""The one wrapper around systemctl."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Sequence

from .._errors import LifeboatError
from .._types import Json
from . import commands, files
from .environment import expand_command, parse_environment_file, split_words
from .waiting import retry

_FENCE_FILE = "zz-lifeboat-fence.conf"
_PROPERTIES = "Id,LoadState,ActiveState,MainPID,UnitFileState,ExecStart,Environment,EnvironmentFiles,User"
_PROPERTIES += ",WorkingDirectory,DropInPaths"
_EXEC_START = re.compile(r"path=(?P<path>.*?) ; argv\[\]=(?P<argv>.*?) ; ignore_errors=")


def systemctl(*arguments: str, timeout: float = 60) -> str:
    return commands.run(["systemctl", *arguments], timeout=timeout, fix="Look at `systemctl status` on this host.")


def _show(names: Sequence[str]) -> list[dict[str, list[str]]]:
    try:
        output = systemctl("show", f"--property={_PROPERTIES}", "--", *names)
    except LifeboatError:
        if os.path.isdir("/run/systemd/system"):
            raise
        return [{} for _ in names]  # systemd is not this host's init system.
    units = []
    for block in output.strip().split("\n\n"):
        properties: dict[str, list[str]] = {}
        for line in block.splitlines():
            name, _, value = line.partition("=")
            properties.setdefault(name, []).append(value)
        units.append(properties)
    return units


def _state(properties: dict[str, list[str]]) -> Json:
    def value(name: str) -> str:
        return properties.get(name, [""])[0]

    return {
        "unit": value("Id"),
        "loaded": value("LoadState") == "loaded",
        "enabled": value("UnitFileState").startswith("enabled"),
        "active": value("ActiveState") not in ("inactive", "failed", ""),
        "ready": value("ActiveState") == "active",
        "pid": int(value("MainPID") or 0),
        "user": value("User"),
        "folder": value("WorkingDirectory").lstrip("!-") or "/",
        "fenced": _FENCE_FILE in value("DropInPaths"),
    }


def _command(properties: dict[str, list[str]]) -> Json:
    environment = {}
    for assignment in split_words(properties.get("Environment", [""])[0]):
        name, _, value = assignment.partition("=")
        environment[name] = value
    for entry in filter(None, properties.get("EnvironmentFiles", [])):
        environment.update(parse_environment_file(files.read_text(entry.rpartition(" (")[0] or entry) or ""))
    start = _EXEC_START.search(properties.get("ExecStart", [""])[0])
    return {
        "program": start["path"] if start else "",
        "argv": expand_command(start["argv"], environment) if start else [],
        "environment": environment,
    }


def describe(names: Sequence[str]) -> dict[str, Json]:
    """Return the installed units among names, with the command and environment of their next start."""
    shown = _show(names)
    return {name: {**_state(unit), **_command(unit)} for name, unit in zip(names, shown) if _state(unit)["loaded"]}


def state(unit: str) -> Json:
    return _state(_show([unit])[0])


def source_files(unit: str) -> list[str]:
    """The unit file, then its drop-ins in the order in which they apply."""
    shown = dict(
        line.partition("=")[::2]
        for line in systemctl("show", "--property=FragmentPath,DropInPaths", "--", unit).splitlines()
    )
    return [shown.get("FragmentPath", ""), *split_words(shown.get("DropInPaths", ""))]


def drop_in_path(unit: str, name: str) -> str:
    search_path = systemctl("show", "--property=UnitPath").strip().partition("=")[2].split()
    local = next((folder for folder in search_path if folder.endswith("/etc/systemd/system")), "/etc/systemd/system")
    return os.path.join(local, f"{unit}.d", name)


def can_fence(unit: str) -> bool:
    return os.access(files.nearest_folder(drop_in_path(unit, _FENCE_FILE)), os.W_OK)


def fence(unit: str) -> None:
    """Make the unit refuse to start, also after a reboot. Masking would fail for a unit file in /etc."""
    path = drop_in_path(unit, _FENCE_FILE)
    files.make_folder(os.path.dirname(path), 0o755)
    text = f"# Written by lifeboat.kube: this service must not run.\n[Unit]\nAssertPathExists=!{path}\n"
    files.write_atomically(path, text.encode(), 0o644)
    systemctl("daemon-reload")


def unfence(unit: str) -> None:
    path = drop_in_path(unit, _FENCE_FILE)
    if os.path.exists(path) or state(unit)["fenced"]:
        files.remove(path)
        files.remove_if_empty(os.path.dirname(path))
        systemctl("daemon-reload")


def stop(unit: str, *, grace: float, only_main: bool = False) -> None:
    """only_main spares the rest of its cgroup, as KillMode=process would."""
    systemctl("stop", "--no-block", unit)
    kill_at = time.monotonic() + grace

    def stopped() -> None:
        if state(unit)["active"]:
            if time.monotonic() >= kill_at:
                # It may end by itself first.
                with contextlib.suppress(LifeboatError):
                    systemctl("kill", "--signal=KILL", *["--kill-who=main"] * only_main, unit)
            raise LifeboatError("It is still active.")

    retry(stopped, timeout=grace + 60, what=f"{unit} to stop", fix=f"Look at `systemctl status {unit}`.", pause=0.1)


def start(unit: str, *, again: bool = False) -> None:
    """Returns at once: etcd reports ready only when its peers have started too."""
    # Clears the start limit. An idle unit that systemd has unloaded has nothing to reset.
    with contextlib.suppress(LifeboatError):
        systemctl("reset-failed", unit)
    systemctl("restart" if again else "start", "--no-block", unit)
