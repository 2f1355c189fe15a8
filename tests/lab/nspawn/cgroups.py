"""Give each host a cgroup subtree of its own.

A host enters its subtree before nspawn starts, so its cgroup namespace is rooted there. Otherwise its kubelet
would manage this machine's cgroups.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from tests.lab.errors import Unavailable

# The kubelet refuses to start without them.
_CONTROLLERS = ("cpu", "cpuset", "memory", "pids")


@dataclass(frozen=True)
class Plan:
    unified: bool
    # The lab's folder in each hierarchy. There is none where this machine's systemd provides a scope for each host.
    folders: list[str]

    def launcher(self, scope: str) -> list[str]:
        """What to put before the command that boots a host."""
        if self.folders:
            return []
        return ["systemd-run", "--quiet", "--scope", "--collect", f"--unit={scope}", "--property=Delegate=yes"]

    def create(self, host: str) -> list[Path]:
        """Make a host's cgroups, and return the files through which a process enters them."""
        for folder in map(Path, self.folders):
            _make(folder, self.unified)
            if self.unified:
                offered = (folder / "cgroup.controllers").read_text().split()
                (folder / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in offered))
            _make(folder / host, self.unified)
        return [Path(folder, host, "cgroup.procs") for folder in self.folders]

    def remove(self, host: str = "") -> None:
        """Remove one host's cgroups, or the whole lab's. Raises OSError while a process is left in them."""
        for folder in self.folders:
            for path, _, _ in os.walk(Path(folder, host), topdown=False):
                os.rmdir(path)


def plan(name: str, root: Path = Path("/")) -> Plan:
    """Decide where the lab called `name` goes. `root` holds the proc, sys and run to look at."""
    mount = root / "sys/fs/cgroup"
    memberships = [line.split(":", 2)[1:] for line in (root / "proc/self/cgroup").read_text().splitlines()]
    if not (mount / "cgroup.controllers").exists():
        # v1: below the caller's own cgroup in every hierarchy, so that the caller's limits still apply.
        own = [
            mount / (kind.removeprefix("name=") or "unified") / path.lstrip("/")
            for kind, path in memberships
            if kind or (mount / "unified").is_dir()
        ]
        if hidden := [folder for folder in own if not folder.is_dir()]:
            raise Unavailable(f"this process's cgroup is not at {hidden[0]}, so the hosts cannot go below it")
        return Plan(unified=False, folders=[str(folder / name) for folder in own])
    if (root / "run/systemd/system").is_dir():
        # systemd owns the v2 tree, and others may write only to what it delegates.
        return Plan(unified=True, folders=[])
    # A v2 cgroup with processes in it cannot hand controllers down, so the caller's own seldom does.
    caller = Path(next(path for kind, path in memberships if not kind).lstrip("/"))
    for folder in (mount / path for path in (caller, *caller.parents)):
        if set(_CONTROLLERS) <= set((folder / "cgroup.subtree_control").read_text().split()):
            return Plan(unified=True, folders=[str(folder / name)])
    raise Unavailable(f"no cgroup hands down {', '.join(_CONTROLLERS)}: enable them in {mount}/cgroup.subtree_control")


def _make(folder: Path, unified: bool) -> None:
    folder.mkdir(exist_ok=True)
    # A new v1 cpuset is empty, and takes no process until it is filled in.
    for setting in () if unified else ("cpuset.cpus", "cpuset.mems"):
        if (folder / setting).exists():
            (folder / setting).write_text((folder.parent / setting).read_text())
