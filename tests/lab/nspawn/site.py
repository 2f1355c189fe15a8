"""Where everything about one running lab is, and the ways to reach it."""

from __future__ import annotations

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.lab import tools
from tests.lab.cache import digest
from tests.lab.commands import run
from tests.lab.errors import LabError
from tests.lab.files import render, write
from tests.lab.nspawn.network import Network
from tests.lab.nspawn.topologies import Host, Topology


@dataclass(frozen=True)
class Site:
    state: Path
    topology: Topology

    @property
    def name(self) -> str:
        """For namespaces and cgroups, which labs in different folders must not share."""
        return f"lifeboat-{digest(str(self.state))[:6]}"

    @property
    def network(self) -> Network:
        return Network(self.name)

    @property
    def disks(self) -> Path:
        """Everything that a reset puts back: the hosts' disks and the credentials that fit them."""
        return self.state / "disks"

    @property
    def credentials(self) -> Path:
        return self.disks / "credentials"

    @property
    def shared(self) -> Path:
        """What Docker hosts have at /mnt/nfs."""
        return self.disks / "nfs"

    @property
    def sockets(self) -> Path:
        """ssh's shared connections. The state folder's path may be too long for a socket."""
        return Path("/run", self.name)

    def disk(self, host: Host) -> Path:
        return self.disks / host.name

    def upper(self, host: Host) -> Path:
        """The writable layer of a host's root filesystem. Write to it only while the host is off."""
        return self.disk(host) / "upper"

    def host(self, name: str) -> Host:
        for host in self.topology.hosts:
            if host.name == name:
                return host
        raise LabError(f"no host {name!r}: this lab has {', '.join(host.name for host in self.topology.hosts)}")

    def write_access(self) -> None:
        """Write the ssh configuration and the inventory, which work from outside the lab's namespace."""
        self.sockets.mkdir(mode=0o700, exist_ok=True)
        proxy = shlex.join([*self.network.enter, sys.executable, "-IS", str(Path(__file__).with_name("connect.py"))])
        config = render("nspawn/ssh_config", credentials=self.credentials, sockets=self.sockets, proxy=proxy)
        config += "".join(f"\nHost {host.name}\n  HostName {host.address}\n" for host in self.topology.hosts)
        write(self.state / "ssh_config", config)
        roles = list(dict.fromkeys(host.role for host in self.topology.hosts))
        groups = "\n".join(
            f"[{role}]\n" + "".join(f"{h.name} ansible_host={h.address}\n" for h in self.topology.with_role(role))
            for role in roles
        )
        inventory = render(
            "nspawn/inventory.ini",
            groups=groups,
            children="\n".join(roles),
            user=self.topology.ansible_user,
            become="" if self.topology.ansible_user == "root" else "ansible_become=true\n",
            config=shlex.quote(str(self.state / "ssh_config")),
            sockets=self.sockets,
        )
        write(self.state / "inventory.ini", inventory)

    def ssh_command(self, host: Host) -> list[str]:
        return ["ssh", "-F", str(self.state / "ssh_config"), host.name]

    def run(
        self, host: Host, command: str, check: bool = True, input: str | bytes | None = None, timeout: float = 600
    ) -> str:
        return run(*self.ssh_command(host), command, check=check, input=input, timeout=timeout)

    def hang_up(self, host: Host) -> None:
        """End the shared connections to a host. They would wait long for one that lost power."""
        for socket in self.sockets.glob(f"{host.address}-*"):
            run("ssh", "-F", "/dev/null", "-S", socket, "-O", "exit", host.name, check=False, timeout=10)
            socket.unlink(missing_ok=True)

    def kubectl_command(self, host: Host) -> list[str]:
        return [
            *self.network.enter,
            *("env", "-i"),  # No proxy setting may apply.
            str(tools.kubernetes_bin() / "kubectl"),
            f"--kubeconfig={self.credentials / 'admin.conf'}",
            f"--cache-dir={self.state / 'kube-cache'}",
            f"--server=https://{host.address}:6443",
        ]

    def kubectl(self, host: Host, *args: object, check: bool = True, input: str | None = None) -> str:
        return run(*self.kubectl_command(host), *args, check=check, input=input)

    def etcdctl(self, host: Host, *args: object, check: bool = True, input: str | bytes | None = None) -> str:
        options = [f"--{name}={self.credentials}/etcd-{name}.pem" for name in ("cacert", "cert", "key")]
        command = [tools.etcd_bin("3.5") / "etcdctl", f"--endpoints=https://{host.address}:2379", *options]
        return run(*self.network.enter, "env", "-i", *command, *args, check=check, input=input)
