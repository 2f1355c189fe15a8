"""The Nodes, read straight from etcd."""

from __future__ import annotations

from .._etcd.client import Etcd
from .._snapshot import kubernetes
from .._types import Json


def live_nodes(etcd: Etcd, prefix: str) -> list[Json]:
    """An encrypted Node gives its name alone."""
    folder = f"{prefix}/minions/".encode()
    unreadable: Json = {"uid": None, "roles": [], "addresses": [], "os": None, "kubelet_version": None}
    return [
        kubernetes.parse_node(value) or {**unreadable, "name": key[len(folder) :].decode(errors="replace")}
        for key, value in etcd.values(folder)
    ]
