"""Which hosts a lab has, and what runs on each."""

from __future__ import annotations

from dataclasses import dataclass

SUBNET = "10.77.0"
GATEWAY = f"{SUBNET}.1"  # The bridge's own address. It routes nothing.

# A role is also an inventory group.
CONTROL_PLANE = "control_plane"
WORKER = "workers"
ETCD = "etcd"  # As a service of its own. Without such hosts, kubeadm stacks etcd on the control planes.
SERVER = "servers"
AGENT = "agents"
DOCKER = "nodes"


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
        return self.role in (CONTROL_PLANE, WORKER, SERVER, AGENT)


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

    @property
    def planes(self) -> list[Host]:
        """The hosts with an API server."""
        return self.with_role(CONTROL_PLANE)


@dataclass(frozen=True)
class SupervisedHost(Host):
    switches: tuple[str, ...] = ()  # Boolean settings that are on.
    prefix: str = "/usr/local"


@dataclass(frozen=True)
class SupervisedTopology(Topology):
    """RKE2 or K3s. The first host starts the cluster, and the others name it as their server."""

    product: str = "rke2"
    data_dir: str = "/var/lib/rancher/rke2"

    @property
    def members(self) -> list[Host]:
        return self._servers_without("disable-etcd")

    @property
    def planes(self) -> list[Host]:
        return self._servers_without("disable-apiserver")

    def _servers_without(self, switch: str) -> list[Host]:
        servers = self.with_role(SERVER)
        return [host for host in servers if isinstance(host, SupervisedHost) and switch not in host.switches]


@dataclass(frozen=True)
class DockerHost(Host):
    mounts: tuple[str, ...] = ("/var/lib/docker",)  # Docker's overlays cannot lie on the root's.
    rke_roles: tuple[str, ...] = ()


@dataclass(frozen=True)
class DockerTopology(Topology):
    """RKE1. All hosts share a folder, as if over NFS."""

    @property
    def nodes(self) -> list[Host]:
        return list(self.hosts)

    @property
    def members(self) -> list[Host]:
        return self._with_rke_role("etcd")

    @property
    def planes(self) -> list[Host]:
        return self._with_rke_role("controlplane")

    def _with_rke_role(self, role: str) -> list[Host]:
        return [host for host in self.hosts if isinstance(host, DockerHost) and role in host.rke_roles]


_ETCD_ONLY = ("disable-apiserver", "disable-controller-manager", "disable-scheduler", "secrets-encryption")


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
        SupervisedTopology(
            "rke2",
            (
                SupervisedHost("s1", 41, SERVER),
                SupervisedHost("s2", 42, SERVER),
                SupervisedHost("s3", 43, SERVER, prefix="/opt/rke2"),
                SupervisedHost("a1", 51, AGENT),
            ),
            ansible_user="ansible",
            data_dir="/srv/rke2",
        ),
        SupervisedTopology(
            "k3s",
            (
                SupervisedHost("e1", 61, SERVER, switches=_ETCD_ONLY),
                SupervisedHost("e2", 62, SERVER, switches=_ETCD_ONLY),
                SupervisedHost("c1", 63, SERVER, switches=("disable-etcd", "secrets-encryption")),
                SupervisedHost("a1", 51, AGENT),
            ),
            product="k3s",
            data_dir="/var/lib/rancher/k3s",
        ),
        DockerTopology(
            "rke1",
            (
                DockerHost("r1", 71, DOCKER, rke_roles=("etcd", "controlplane", "worker")),
                DockerHost("r2", 72, DOCKER, rke_roles=("etcd", "worker")),
                DockerHost("r3", 73, DOCKER, rke_roles=("worker",)),
            ),
            ansible_user="ansible",
        ),
    )
}
