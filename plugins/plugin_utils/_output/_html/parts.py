"""Each host's part in a plan."""

from __future__ import annotations

from collections import defaultdict

from ....module_utils._types import Json

_ROLES = {
    "member": "etcd member",
    "control_plane": "Stop the control plane, and start it again afterwards",
    "removed": "Stop and disable for good. The data stays",
    "agent": "Enable again",
    "untouched": "Release the lock. Nothing stops",
}
_SOURCES = {
    "snapshot": "Stop, set the data aside, restore the snapshot",
    "aside": "Stop, set the data aside, put the old data back",
    "survivor": "Stop, set the data aside, start again from the most advanced member's",
    "in_place": "Stop, and start again on the old data",
    "join": "Stop, set the data aside, join the restored server",
}


def _duty(report: Json, host: str, role: str) -> str:
    if report.get("delegate") and role != "removed":
        tool = "rke" if report["delegate"] == "rke" else "Rancher"
        return f"Copy the data and the credentials, then let {tool} wipe and restore"
    source = report.get("sources", {}).get(host) if role == "member" else None
    return _SOURCES.get(source or "") or _ROLES.get(role, role)


def duties(report: Json) -> dict[str, list[str]]:
    """Hosts by what they do. A purge lists its files instead."""
    grouped = defaultdict(list)
    hosts = {} if report["runbook"] == "purge" else report.get("hosts", {})
    for host, role in sorted(hosts.items()):
        grouped[_duty(report, host, role)].append(host)
    restart = "Restart, if it holds Rancher up" if report.get("delegate") else "Restart the kubelet"
    grouped[restart] = [host for host in report.get("agents", []) if host not in hosts]
    grouped["None. The operator vouches that it is powered off"] = report.get("powered_off", [])
    return {duty: names for duty, names in grouped.items() if names}
