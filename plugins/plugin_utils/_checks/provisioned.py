"""Checks that Rancher can carry a request through. It makes none of them itself."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from .._evidence import machines
from .._evidence.host import Host
from .._evidence.situation import Situation
from .._provisioning.progress import label
from .._provisioning.state import is_under_way

_AGENT = "rancher-system-agent"
_AGENT_PROBLEMS = {
    "absent": (f"It has no {_AGENT}", "Run the cluster's registration command on it"),
    "stopped": (f"Its {_AGENT} does not run", f"Run `systemctl enable --now {_AGENT}` on it"),
    "unconnected": (f"Its {_AGENT} has no connection to Rancher", f"Read `journalctl -u {_AGENT}` on it"),
}
_FIRST_WITH_S3_OFF = (2, 6, 5)


def same_cluster(situation: Situation) -> Iterator[Finding]:
    cluster = situation.request["rancher"]
    if not any(machines.machine_of(host, cluster) for host in situation.cluster.etcd_hosts):
        message = (
            f"No etcd host in the play is a machine of Rancher's cluster {cluster['namespace']}/{cluster['name']}."
        )
        fix = "Check the inventory and lifeboat_rancher_cluster. For other clusters, use snapshot or restore."
        yield blocker("rancher_cluster_unknown", message, fix)


def roles(cluster: Json) -> Iterator[Finding]:
    present = {role for machine in machines.staying(cluster) for role in machine["roles"]}
    for role in sorted({"etcd", "control_plane", "worker"} - present):
        message = f"No machine has the role {role}, and until one has, Rancher does nothing."
        yield blocker("rancher_role_missing", message, "Register a machine with that role.")


def idle(cluster: Json) -> Iterator[Finding]:
    if is_under_way(cluster["restore"]):
        request, phase = cluster["restore"]["request"], cluster["restore"]["phase"]
        message = f"Rancher is restoring {request.get('name')}, and is in phase {phase}: {cluster['message']}"
        fix = "Let it finish. If it is stuck, accept this: a new restore starts over."
        yield blocker("rancher_busy", message, fix)
    if cluster["paused"]:
        message = "The cluster is paused, as a restore that has failed leaves it."
        yield blocker("rancher_paused", message, "Find out why. A restore lifts the pause, so accept this to go on.")


def no_snapshot_under_way(cluster: Json) -> Iterator[Finding]:
    if is_under_way(cluster["create"]):
        message = f"Rancher is taking a snapshot, and starts no restore until that ends: {cluster['message']}"
        yield blocker("rancher_busy", message, "Wait. If it is stuck, remove spec.rkeConfig.etcdSnapshotCreate.")


def data_directory(host: Host) -> Iterator[Finding]:
    if not host.etcd_state["exists"]:
        message = f"{host.etcd['data_dir']} is missing, so Rancher's shutdown would fail there, and retry for ever."
        yield blocker("data_dir_unusable", message, "Create it as an empty folder.", host.name)


def _agent(machine: Json, host: Host | None) -> Iterator[Finding]:
    name = host.name if host else label(machine)
    if machine["is_windows"] and not (host and host.is_read):
        message = "Rancher waits for this Windows worker, and if it hangs, it cannot be restarted from this play."
        yield warning("agent_unreachable", message, "Bring it into the play.", name)
    if not host or not host.is_read:
        if host or not machine["is_windows"]:
            message = f"It {'cannot be read' if host else 'is not in the play'}, and Rancher would wait for ever."
            fix = "Bring it into the play, or delete its Machine and wait for that. If its agent works, accept this."
            yield blocker("rancher_agent_down", message, fix, name)
    elif (state := host.facts["rancher_agent_state"]) in _AGENT_PROBLEMS:
        problem, fix = _AGENT_PROBLEMS[state]
        if host.is_windows:
            problem, fix = "Its rancher-wins service does not run", "Run `Start-Service rancher-wins` on it"
        yield blocker("rancher_agent_down", f"{problem}, so Rancher would wait for ever.", f"{fix}.", name)


def agents(situation: Situation, needed: list[Json]) -> Iterator[Finding]:
    for machine in needed:
        yield from _agent(machine, machines.host_of(machine, situation.all_hosts))


def strays(situation: Situation) -> Iterator[Finding]:
    """Rancher stops only its own machines."""
    for host in situation.cluster.hosts:
        has_machine = machines.machine_of(host, situation.request["rancher"])
        if host.name in situation.options["removed"]:
            if has_machine:
                message = f"lifeboat_removed names {host.name}, which Rancher would start again."
                yield blocker("variable_invalid", message, "Delete its machine in Rancher first.")
        elif host.is_server and not has_machine and not host.is_retired:
            fix = f"Add {host.name} to lifeboat_removed to stop it for good."
            if host.etcd_runs:
                message = f"It is no machine of Rancher's, which will not stop its etcd at {host.etcd['peer_urls'][0]}."
                yield blocker("member_running", message, fix, host.name)
            else:
                yield blocker(
                    "member_unexpected", "It is no machine of Rancher's, but is set up as a server.", fix, host.name
                )


def restore_config(cluster: Json, mode: str) -> Iterator[Finding]:
    if mode != "none" and not (cluster["record"] or {}).get("version"):
        message = f"lifeboat_rancher_restore_config={mode} needs the cluster's spec, and Rancher's record has none."
        yield blocker("rancher_snapshot_metadata", message, "Leave that variable out, or choose another snapshot.")


def local_restore(cluster: Json, host: Host) -> Iterator[Finding]:
    version = parse_version(cluster["version"])
    if version and version < _FIRST_WITH_S3_OFF and host.layout["s3"] is not None:
        message = (
            f"With S3 on, Rancher {cluster['version']} looks for a local file in the bucket, and retries for ever."
        )
        yield blocker("s3_bucket_empty", message, "Remove spec.rkeConfig.etcd.s3 from the cluster first.", host.name)


def token(situation: Situation) -> Iterator[Finding]:
    found, cluster = situation.surveyed("bootstrap"), situation.request["rancher"]
    if found.get("token_hashes") and not found["fits"]:
        message = (
            f"Rancher's token does not open the snapshot. "
            f"The SHA-256 of the right password starts with {found['token_hashes'][0]}."
        )
        fix = f"Put that token into serverToken of the Secret {cluster['namespace']}/{cluster['name']}-rke-state."
        yield blocker("token_mismatch", message, fix)
