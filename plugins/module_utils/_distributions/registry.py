"""From a host's layout to the code that handles it."""

from __future__ import annotations

from collections.abc import Callable

from .._types import Json
from .etcd import PlainEtcd
from .kubeadm import Kubeadm
from .protocol import Distribution

_DISTRIBUTIONS: dict[str, Callable[[Json], Distribution]] = {"kubeadm": Kubeadm, "etcd": PlainEtcd}


def distribution_for(layout: Json) -> Distribution:
    return _DISTRIBUTIONS[layout["distribution"]](layout)
