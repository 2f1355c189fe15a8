"""Where S3 comes into a runbook. An order names the host whose settings hold, and the action fills them in."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker
from ...module_utils._node.offsite import SCHEME
from ...module_utils._types import Json
from .._checks.hosts import on_host
from .._evidence.host import Host
from .._evidence.selection import Selection, name_on_hosts
from .._evidence.situation import Situation


def no_settings() -> Finding:
    message = "No server has S3 settings that can be read. A configuration Secret needs a running API server."
    return blocker("s3_settings_invalid", message, "Set lifeboat_s3.")


def _with_settings(situation: Situation, hosts: list[Host]) -> Iterator[tuple[Host, Host]]:
    return ((host, owner) for host in hosts if (owner := situation.s3_host(host)))


def download_order(situation: Situation, on_hosts: Selection, member_hosts: list[Host]) -> Json | None:
    """S3 is asked if it is named, or if no host has the snapshot."""
    wanted = situation.wanted
    is_named = wanted.startswith(SCHEME)
    if on_hosts.path or wanted.startswith("/"):
        return None
    for host, owner in _with_settings(situation, member_hosts):
        if is_named or owner.layout["s3"]["bucket"]:
            request, lead = situation.request, situation.membership.lead
            order = {
                "settings_of": owner.name,
                "wanted": wanted if is_named else name_on_hosts(wanted),
                "cluster": {"name": situation.cluster.name, "uid": lead.status.get("cluster_uid") if lead else None},
                "state_dir": host.layout["state_dir"],
                "keep": request["runbook"] != "preflight" and not request["check_mode"],
            }
            return {"host": host.name, "s3": order}
    return None


def with_checks(situation: Situation, orders: list[Json], member_hosts: list[Host]) -> list[Json]:
    """Add to the orders a check of each member's way to its bucket, at no cost in calls."""
    by_host = {order["host"]: order for order in orders}
    for host, owner in _with_settings(situation, member_hosts):
        # An empty name has been reported already.
        if owner.layout["s3"]["bucket"] or not owner.supervisor:
            by_host.setdefault(host.name, {"host": host.name})["bucket"] = {"settings_of": owner.name}
    return list(by_host.values())


def findings(situation: Situation, *, needed: bool = False) -> Iterator[Finding]:
    """A bucket that does not work endangers the next backup, not this restore, unless Rancher downloads from it."""
    for survey in situation.surveys:
        for finding in survey.get("bucket", {}).get("findings", []):
            yield on_host(
                finding, survey["host"], "warning" if finding["severity"] == "blocker" and not needed else None
            )
