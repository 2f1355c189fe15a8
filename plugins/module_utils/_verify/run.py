"""One pass over a server's checks. The controller repeats those that may still come right."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .._distributions.registry import inspected
from .._errors import LifeboatError
from .._etcd.client import Etcd
from .._etcd.probe import PROBE_TIMEOUT, probe
from .._findings import Finding, blocker
from .._host.waiting import retry
from .._node.nodes import live_nodes
from .._types import Json
from .._walk.workspace import Workspace
from . import cache, content, members

# A finding from these is final. Only an error, such as a member that is still starting, is worth another try.
_FINAL = ("content",)


def _services(layout: Json) -> list[Finding]:
    return [
        blocker("verify_service", f"{service['component']} does not run.", "Read its log on this host.")
        for service in inspected(layout).services()
        if not service["running"]
    ]


def _heartbeats(etcd: Etcd, order: Json) -> list[Finding]:
    """A Ready status comes out of the snapshot. Only a Lease that changes shows a live kubelet."""
    folder = f"{order['prefix']}/leases/kube-node-lease/".encode()
    leases = etcd.index(folder)
    return [
        blocker("agent_silent", f"The kubelet of {node} does not renew its Lease.", "Read its log on that host.", host)
        for node, host in order["nodes"].items()
        if leases.get(folder + node.encode(), (0, 0, 0))[1] <= order["since"]
    ]


def _settle(check: Callable[[], list[Finding]], code: str, patience: float, final: bool) -> Json:
    last: list[Finding] = []

    def attempt() -> None:
        try:
            last[:] = check()
        except LifeboatError as error:
            last[:] = [blocker(code, f"Could not be checked: {error.message}", "Read the service's log on this host.")]
            raise
        if last and not final:
            raise LifeboatError(last[0]["message"])

    try:
        retry(attempt, timeout=patience, what=code, fix="", pause=0.5)
    except LifeboatError:
        return {"findings": last, "settled": False}
    return {"findings": last, "settled": True}


def _look(layout: Json, order: Json) -> Json:
    """The first read, on one member: the Nodes, the revision that Leases must pass, and the unfenced addresses."""
    etcd = Etcd(layout["etcd"]["endpoint"])
    return {
        "revision": etcd.status()["revision"],
        "nodes": [node["name"] for node in live_nodes(etcd, order["prefix"])],
        "probes": probe(order["addresses"], ports=(), ca_data=order["ca_data"], timeout=PROBE_TIMEOUT),
    }


def _check(layout: Json, checks: dict[str, Json], patience: float) -> dict[str, Json]:
    def etcd() -> Etcd:
        return Etcd(layout["etcd"]["endpoint"])

    available: dict[str, tuple[str, Callable[[Json], list[Finding]]]] = {
        "services": ("verify_service", lambda order: _services(layout)),
        "members": ("verify_members", lambda order: members.check(etcd(), order)),
        "content": ("verify_content", lambda order: content.check(etcd(), Workspace(layout["state_dir"]), order)),
        "cache": ("verify_cache", lambda order: cache.check({**layout["apiserver"], **order})),
        "heartbeats": ("agent_silent", lambda order: _heartbeats(etcd(), order)),
    }
    return {
        name: _settle(partial(check, checks[name]), code, patience, name in _FINAL)
        for name, (code, check) in available.items()
        if name in checks
    }


def run(order: Json) -> Json:
    if "look" in order:
        return _look(order["layout"], order["look"])
    return {"checks": _check(order["layout"], order["checks"], order["patience"])}
