"""From a host's layout to the code that handles it."""

from __future__ import annotations

from collections.abc import Callable

from .._types import Json
from .etcd import PlainEtcd
from .kubeadm import Kubeadm
from .protocol import Building, Delegating, Distribution, Inspected, Seeding
from .rke1.host import Rke1
from .rke2_k3s.managed import Managed
from .rke2_k3s.supervisor import Supervisor

BUILDING: dict[str, Callable[[Json], Building]] = {"kubeadm": Kubeadm, "etcd": PlainEtcd}
SEEDING: dict[str, Callable[[Json], Seeding]] = {"rke2": Supervisor, "k3s": Supervisor}
DELEGATING: dict[str, Callable[[Json], Delegating]] = {"rke2": Managed, "k3s": Managed, "rke1": Rke1}


def distribution_for(layout: Json) -> Distribution:
    name = layout["distribution"]
    return BUILDING[name](layout) if name in BUILDING else SEEDING[name](layout)


def inspected(layout: Json) -> Inspected:
    return Rke1(layout) if layout["distribution"] == "rke1" else distribution_for(layout)
