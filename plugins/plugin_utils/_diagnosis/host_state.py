"""Causes that one host's state shows: it is gone, cannot be read, or has a service down."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ...module_utils._types import Json
from .._checks.hosts import last_line
from .._evidence.host import Host
from .case import AGENT_UNITS, Case
from .sighting import Sighting


def _unit(host: Host) -> str:
    units = (each.get("unit") for each in (host.supervisor, *host.layout.get("services", []), host.kubelet))
    return str(next(filter(None, units), "kubelet")).removesuffix(".service")


def _log_command(host: Host, unit: str) -> str:
    if host.is_windows:
        return f"(Get-EventLog -LogName Application -Source {unit} -Newest 50).ReplacementStrings"
    if host.layout.get("distribution") == "rke1":
        return f"docker logs --tail 200 {'etcd' if host.etcd else 'kubelet'}"
    return f"journalctl -u {shlex.quote(unit)} -n 200"


def place(host: Host) -> Json:
    """What a command for this host needs to know."""
    settings = host.supervisor
    return {
        "product": settings.get("product"),
        "unit": _unit(host),
        "data_dir": settings.get("data_dir"),
        "config": settings.get("config_path"),
        "log": _log_command(host, _unit(host)),
        "is_provisioned": bool(settings.get("rancher_config") and host.facts.get("rancher_agent")),
    }


def _services(case: Case, host: Host) -> Iterator[Sighting]:
    units = case.gathered(host).get("units", {})
    services = host.state.get("services", []) if case.is_current(host) else []
    if any(each["fenced"] for each in [*units.values(), *services]) or host.is_blank:
        return
    name, stopped = _unit(host), [each["component"] for each in services if not each["running"]]
    unit = units.get(name, {"ready": True})
    parts = [] if unit["ready"] else [f"{name} {'has not finished starting' if unit['active'] else 'is stopped'}."]
    parts += [f"Not running: {', '.join(stopped)}."] if stopped else []
    if parts:
        yield Sighting("service_down", host.name, "services", " ".join(parts))


def _agent(case: Case, host: Host) -> Iterator[Sighting]:
    for name, unit in case.gathered(host).get("units", {}).items():
        # Disabling it is how a cluster is taken away from a Rancher that is gone.
        if (
            name in AGENT_UNITS
            and not unit["ready"]
            and not unit["fenced"]
            and (unit["enabled"] or case.machine_of(host))
        ):
            evidence = f"{name} {'keeps starting again' if unit['active'] else 'is stopped'}."
            values = {"command": f"Get-Service {name}"} if host.is_windows else {}
            yield Sighting("rancher_agent_down", host.name, "services", evidence, values=values)


def sightings(case: Case, host: Host) -> Iterator[Sighting]:
    gone = case.gathered(host).get("unreachable") or (
        "private" not in host.result and last_line(host.result.get("msg"))
    )
    if gone:
        if not host.names & {word.lower() for word in case.request["options"]["powered_off"]}:
            yield Sighting("host_unreachable", host.name, "ansible", str(gone))
        return
    if not host.is_read:
        for finding in host.result["findings"]:
            yield Sighting("host_unreadable", host.name, "ansible", f"{finding['message']} {finding['fix']}")
    elif host.layout["distribution"]:
        yield from _services(case, host)
    yield from _agent(case, host)
