"""Which hosts a lab has, and what runs on each."""

from __future__ import annotations

from dataclasses import dataclass

SUBNET = "10.77.0"

# A role is also an inventory group.
CONTROL_PLANE = "control_plane"
WORKER = "workers"
ETCD = "etcd"  # As a service of its own. Without such hosts, kubeadm stacks etcd on the control planes.


@dataclass(frozen=True)
class Host:
    name: str
    number: int
    role: str
    # Folders that are mount points, as on a disk of their own.
    mounts: tuple[str, ...] = ()

    @property
    def address(self) -> str:
        return f"{SUBNET}.{self.number}"

    @property
    def pod_subnet(self) -> str:
        return f"10.244.{self.number}.0/24"

    @property
    def is_node(self) -> bool:
        return self.role in (CONTROL_PLANE, WORKER)


@dataclass(frozen=True)
class Topology:
    name: str
    hosts: tuple[Host, ...]
    ansible_user: str = "root"
    encryption: str | None = None

    def with_role(self, role: str) -> list[Host]:
        return [host for host in self.hosts if host.role == role]

    @property
    def nodes(self) -> list[Host]:
        return [host for host in self.hosts if host.is_node]

    @property
    def members(self) -> list[Host]:
        return self.with_role(ETCD) or self.with_role(CONTROL_PLANE)


TOPOLOGIES = {
    topology.name: topology
    for topology in (
        Topology(
            "kubeadm",
            (
                Host("cp1", 11, CONTROL_PLANE),
                Host("cp2", 12, CONTROL_PLANE),
                Host("cp3", 13, CONTROL_PLANE),
                Host("w1", 21, WORKER),
            ),
            ansible_user="ansible",
            encryption="aescbc",
        ),
        Topology(
            "etcd",
            (
                Host("etcd1", 31, ETCD),
                Host("etcd2", 32, ETCD, mounts=("/var/lib/etcd",)),
                Host("etcd3", 33, ETCD),
                Host("cp1", 11, CONTROL_PLANE),
            ),
        ),
    )
}
