"""A bridge in one network namespace and each host in another. There is no uplink and no default route."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tests.lab.commands import run
from tests.lab.files import render
from tests.lab.nspawn.topologies import GATEWAY, Host

_NAMESPACES = Path("/run/netns")
_SERVICE_SUBNET = "10.96.0.0/12"


class Network:
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def enter(self) -> list[str]:
        """What to put before a command that talks to the hosts."""
        return ["nsenter", f"--net={_NAMESPACES / self._name}"]

    def namespace(self, host: Host) -> Path:
        return _NAMESPACES / f"{self._name}-{host.name}"

    def create(self) -> None:
        run("ip", "netns", "add", self._name)
        _ip(
            self._name,
            "link set lo up",
            "link add br0 address 02:00:00:00:00:01 type bridge",
            f"address add {GATEWAY}/24 dev br0",
            "link set br0 up",
        )
        run(*self.enter, "nft", "-f", "-", input=render("nspawn/partition.nft"))

    def remove(self) -> None:
        if (_NAMESPACES / self._name).exists():
            run("ip", "netns", "delete", self._name)

    def plug(self, host: Host, nodes: Sequence[Host]) -> None:
        namespace = self.namespace(host).name
        run("ip", "netns", "add", namespace)
        # A fixed MAC address keeps the neighbours' ARP entries true across a power cycle.
        peer = f"name eth0 address 02:00:00:00:00:{host.number:02x} netns {namespace}"
        _ip(self._name, f"link add v-{host.name} type veth peer {peer}", f"link set v-{host.name} master br0 up")
        routes = [f"{_SERVICE_SUBNET} dev eth0", *(f"{n.pod_subnet} via {n.address}" for n in nodes if n != host)]
        _ip(
            namespace,
            f"address add {host.address}/24 dev eth0",
            "link set lo up",
            "link set eth0 up",
            *(f"route add {route}" for route in routes if host.is_node),
        )

    def unplug(self, host: Host) -> None:
        if self.namespace(host).exists():
            # The kernel would delete the link with the namespace, but only some time later.
            run("ip", "-n", self._name, "link", "delete", f"v-{host.name}", check=False)
            run("ip", "netns", "delete", self.namespace(host).name)

    def cut(self, host: Host) -> None:
        run(*self.enter, "nft", f'add element bridge lab cut {{ "v-{host.name}" }}')

    def heal(self, host: Host) -> None:
        # Adding it first makes this work for a host that is not cut off.
        element = f'element bridge lab cut {{ "v-{host.name}" }}'
        run(*self.enter, "nft", f"add {element}; delete {element}")


def _ip(namespace: str, *commands: str) -> None:
    run("ip", "-n", namespace, "-batch", "-", input="\n".join(commands) + "\n")
