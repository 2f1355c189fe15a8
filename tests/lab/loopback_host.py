"""A folder that passes for a host: its own tools, units and service manager."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from tests.lab.commands import run
from tests.lab.errors import LabError
from tests.lab.files import render, write
from tests.lab.systemd import processes
from tests.lab.systemd.units import WANTS

_LAB = Path(__file__).resolve().parent


class LoopbackHost:
    def __init__(self, name: str, root: Path, on_power_change: Callable[[], None] = lambda: None) -> None:
        self.name = name
        self.root = root
        self.data_dir = root / "var/lib/etcd"
        # On the API server's host, client_url is the API's and there is no peer_url.
        self.client_url = ""
        self.peer_url = ""
        self._on_power_change = on_power_change
        self._manager: subprocess.Popen[bytes] | None = None
        for folder in ("bin", "root", "var/backups", "var/lib", "var/log", WANTS):
            (root / folder).mkdir(parents=True)
        paths = {"root": root, "python": sys.executable, "script": _LAB / "systemd/systemctl.py"}
        quoted = {key: shlex.quote(str(path)) for key, path in paths.items()}
        for wrapper in ("python", "systemctl"):
            write(root / "bin" / wrapper, render(f"loopback/{wrapper}.sh", **quoted), 0o755)

    @property
    def powered_on(self) -> bool:
        return self._manager is not None

    def link_tools(self, *tools: Path) -> None:
        for tool in tools:
            (self.root / "bin" / tool.name).symlink_to(tool)

    def add_unit(self, name: str, text: str) -> None:
        """Install a unit and enable it."""
        (self.root / WANTS / name).symlink_to(write(self.root / "etc/systemd/system" / name, text))

    def systemctl(self, *args: str, check: bool = True) -> str:
        return run(self.root / "bin/systemctl", *args, check=check)

    def logs(self, lines: int = 15) -> str:
        """The last output of each service."""
        return "\n".join(
            f"{self.name} {log.stem}: {line}"
            for log in sorted((self.root / "var/log").glob("*.service.log"))
            for line in log.read_text(errors="replace").splitlines()[-lines:]
        )

    def power_on(self) -> None:
        """Load the units afresh and start the enabled ones, without waiting until they are ready."""
        if self._manager:
            return
        (self.root / "run/systemd").mkdir(parents=True, exist_ok=True)
        self._manager = subprocess.Popen(
            [sys.executable, "-ES", "-m", "tests.lab.systemd.manager", str(self.root)],
            cwd=_LAB.parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._manager.stdout
        if not self._manager.stdout.readline():
            self.power_off()
            raise LabError(f"the service manager of {self.name} did not start")
        self._on_power_change()

    def power_off(self) -> None:
        """SIGKILL everything on the host and empty its /run. Ansible runs that start later find it unreachable."""
        if not self._manager:
            return
        manager, self._manager = self._manager, None
        try:
            manager.communicate(timeout=60)
        finally:
            manager.kill()
            processes.kill_all(self.root)
        shutil.rmtree(self.root / "run", ignore_errors=True)
        self._on_power_change()
