"""Which host each of Rancher's machines is."""

from __future__ import annotations

from ...module_utils._types import Json
from .host import Host


def names(machine: Json) -> set[str]:
    return {name.lower() for name in [machine["node"], *machine["addresses"]] if name}


def is_at(machine: Json, host: Host) -> bool:
    """Rancher writes the machine's UID into its configuration. Names repeat from one cluster to the next."""
    if uid := host.supervisor.get("machine_uid"):
        return bool(uid == machine["uid"])
    return (host.is_windows or not host.is_read) and bool(host.names & names(machine))


def host_of(machine: Json, hosts: list[Host]) -> Host | None:
    return next((host for host in hosts if is_at(machine, host)), None)


def staying(cluster: Json) -> list[Json]:
    return [machine for machine in cluster["machines"] if not machine["is_deleting"]]


def machine_of(host: Host, cluster: Json) -> Json | None:
    return next((machine for machine in staying(cluster) if is_at(machine, host)), None)
