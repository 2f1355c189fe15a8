"""A restore onto blank hosts. Here it is told apart; once the hosts are foreseen, it is planned like any other."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from .._checks.hosts import last_line
from .._codes import blockers
from .._evidence.host import Host
from .._evidence.selection import name_on_hosts, select
from .._options import suggestion


def _is_established(host: Host) -> bool:
    return host.is_server and bool(host.view or host.etcd_cas or host.cluster_cas or host.journal["operations"])


def _has_begun(host: Host, confirm: str | None) -> bool:
    """Once a journal holds the plan, every host has its files, and the walk goes on as any does."""
    return any(each["state"] == "open" or each["plan"]["id"] == confirm for each in host.journal["operations"])


def is_due(request: Json, hosts: list[Host]) -> bool:
    """Whether the run has yet to learn from a bundle what its new hosts are."""
    options = request["options"]
    new = [host for host in hosts if host.name in options["new"]]
    if request["runbook"] not in ("restore", "preflight") or request["rke"] or not new or blockers(request["findings"]):
        return False
    if any(_is_established(host) and not host.furnished for host in hosts if host not in new):
        return False
    if any(_has_begun(host, options["confirm"]) for host in hosts if host in new or host.furnished):
        return False
    if len(new) == len(options["new"]) and all(host.furnished.get("run") == request["run"] for host in new):
        return False
    asks = options["bundle"] or any(
        host.furnished or host.result.get("private", {}).get("has_identity") for host in new
    )
    return bool(asks) or all(not host.is_server or host.is_blank for host in new)


def _unusable(request: Json, hosts: list[Host]) -> Iterator[Finding]:
    by_name, options = {host.name: host for host in hosts}, request["options"]
    for name in options["new"]:
        if name not in by_name:
            fix = suggestion(name, by_name) or "Use its inventory name."
            yield blocker("variable_invalid", f"lifeboat_new names {name}, which is not in the play.", fix)
        elif "private" not in by_name[name].result:
            message = f"It is in lifeboat_new, and cannot be reached: {last_line(by_name[name].result.get('msg'))}"
            yield blocker("step_failed", message, f"Try `ansible {name} -m ping`.", name)
        elif by_name[name].is_windows:
            yield blocker(
                "variable_invalid", "It runs Windows, and cannot be a server.", "Take it out of lifeboat_new.", name
            )
    for host in hosts:
        if host.furnished and host.name not in options["new"]:
            message = "An earlier run has given it a server's files, and lifeboat_new lacks it."
            yield blocker("variable_invalid", message, "Add it, or wipe it.", host.name)


def order(request: Json, hosts: list[Host]) -> Json | None:
    """Who looks for the snapshot and its bundle, unless it is too early to."""
    if any(_unusable(request, hosts)):
        return None
    new, wanted = request["options"]["new"], request["options"]["snapshot"] or "latest"
    # What a surviving host holds under `latest` may be of any cluster.
    holders = [host for host in hosts if host.is_read and (wanted.startswith("/") or host.name in new)]
    chosen = select(wanted, holders, request["working_dir"], lambda file: True)
    return {
        "hosts": new,
        "reader": chosen.host or new[0],
        "reference": chosen.reference if chosen.path else None,
        "wanted": wanted if wanted.startswith("s3://") else name_on_hosts(wanted),
    }


def findings(request: Json, hosts: list[Host]) -> list[Finding]:
    """Why the hosts could not be foreseen."""
    found = [*_unusable(request, hosts), *(each for host in hosts for each in host.result.get("recovery", []))]
    return found or [blocker("step_failed", "The new hosts could not be read.", "Run the whole playbook again.")]
