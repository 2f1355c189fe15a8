"""Switch a host on and off."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

from tests.lab.commands import run, wait_for
from tests.lab.errors import LabError
from tests.lab.files import render, write
from tests.lab.nspawn import cgroups, disks
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import DOCKER, Host


class Machine:
    def __init__(self, site: Site, host: Host, plan: cgroups.Plan) -> None:
        self._site = site
        self._host = host
        self._plan = plan
        self._folder = site.state / "machines" / host.name

    @property
    def is_on(self) -> bool:
        return self._supervisor() is not None

    def power_on(self, layers: list[str], images: str) -> None:
        """Boot from the host's disk over the read-only `layers`, and wait until SSH answers."""
        if self.is_on:
            return
        self.power_off()  # A host that shut itself down has left its network and cgroups behind.
        site, host, folder = self._site, self._host, self._folder
        for name in ("root", "work"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        site.network.plug(host, site.topology.nodes)
        overlay = f"lowerdir={':'.join(layers)},upperdir={site.upper(host)},workdir={folder / 'work'}"
        options = [
            f"--directory={folder / 'root'}",
            f"--machine={host.name}",
            f"--network-namespace-path={site.network.namespace(host)}",
            *(f"--bind={source}:{point}" for point, source in disks.volumes(site, host).items()),
            *([f"--bind-ro={images}:/opt/images"] if host.is_node or host.role == DOCKER else []),
            *([f"--bind={site.shared}:/mnt/nfs"] if host.role == DOCKER else []),
        ]
        script = render(
            "nspawn/boot.sh",
            folder=shlex.quote(str(folder)),
            cgroups=shlex.join(map(str, self._plan.create(host.name))),
            overlay=shlex.quote(overlay),
            unified=int(self._plan.unified),
            options=shlex.join(options),
        )
        boot = ["unshare", "--mount", "--propagation=private", "sh", "-e", str(write(folder / "boot.sh", script))]
        with (folder / "console.log").open("w") as console:
            subprocess.run(
                ["setsid", "--fork", *self._plan.launcher(f"{site.name}-{host.name}"), *boot],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                cwd="/",
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
                check=True,
            )
        try:
            wait_for(f"SSH on {host.name}", lambda: site.run(host, "echo up", timeout=20), 90)
        except LabError as error:
            raise LabError(f"{error}\n{(folder / 'console.log').read_text(errors='replace')[-2000:]}") from None

    def power_off(self) -> None:
        """Cut the power: nothing shuts down, and the disk stays as it is."""
        name = self._host.name
        wait_for(f"{name} to go off", self._kill_init, 60, interval=0.05)
        self._site.hang_up(self._host)
        wait_for(f"the cgroups of {name} to empty", self._remove_cgroups, 60, interval=0.05)
        self._site.network.unplug(self._host)

    def _remove_cgroups(self) -> bool:
        self._plan.remove(self._host.name)
        return True

    def _supervisor(self) -> int | None:
        """The pid of the boot script, which becomes systemd-nspawn. A reused pid does not count."""
        with contextlib.suppress(OSError, ValueError):
            pid = int((self._folder / "pid").read_text())
            if os.fsencode(f"{self._folder}/") in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
        return None

    def _kill_init(self) -> bool:
        """SIGKILL to a host's PID 1 ends its whole PID namespace, and then nspawn. True once that has happened."""
        supervisor = self._supervisor()
        if supervisor is None:
            return True
        for child in run("ps", "-o", "pid=", "--ppid", supervisor, check=False).split():
            os.kill(int(child), signal.SIGKILL)
        return False
