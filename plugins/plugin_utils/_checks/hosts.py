"""Checks of single hosts: whether they were read, and whether their services could start again."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...module_utils._distributions.rke1.host import SERVER_CONTAINER
from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._units import time_text
from .._evidence.host import Host

_EXPIRY_NOTICE = 14 * 86400


def on_host(finding: Finding, host: str, severity: str | None = None, fix: str | None = None) -> Finding:
    return {**finding, "host": host, "severity": severity or finding["severity"], "fix": fix or finding["fix"]}


def last_line(text: object) -> str:
    return (str(text).strip().splitlines() or ["no answer"])[-1][:200]


def unread(hosts: list[Host], harmless: set[str], *, placed: set[str] | None) -> Iterator[Finding]:
    """A missing server is found through the membership, and the harmless hosts, such as workers, hold nothing up.

    Where a run takes many clusters, a silent host that none of them has placed may be a whole cluster that is missed.
    """
    for host in hosts:
        if host.is_read:
            if not host.layout["distribution"] or host.is_blank:
                fix = "Narrow lifeboat_hosts to the cluster's hosts."
                yield info("host_ignored", "It has no etcd, control plane or joined kubelet.", fix, host.name)
            yield from (each for each in host.result["findings"] if each["code"] == "datastore_not_etcd")
        elif "private" not in host.result:
            message = f"It cannot be reached: {last_line(host.result.get('msg'))}"
            report = warning if placed is None or host.names & placed else blocker
            yield report("host_unreachable", message, f"Try `ansible {host.name} -m ping`.", host.name)
        else:
            severity = "warning" if host.names & harmless else None
            yield from (on_host(finding, host.name, severity) for finding in host.result["findings"])


def without_etcd(hosts: list[Host]) -> Finding:
    """For a play in which no cluster was found."""
    if all(host.is_read for host in hosts):
        fix = "Check the inventory, lifeboat_hosts and --limit. If manifests were moved by hand, put them back."
    else:
        fix = "Correct the hosts that cannot be read first. Then check the inventory, lifeboat_hosts and --limit."
    return blocker("no_cluster", "No host in the play is known to run etcd.", fix)


def listed_twice(hosts: list[Host]) -> Iterator[Finding]:
    seen: dict[tuple[str, str], str] = {}
    for host in hosts:
        first = seen.setdefault((host.facts["boot_id"], host.layout["state_dir"]), host.name)
        if first != host.name:
            message = f"{first} and {host.name} are the same machine, with the same lifeboat_state_dir."
            yield blocker("member_duplicate", message, "List each machine once in the inventory.", host.name)


def configuration(host: Host) -> Iterator[Finding]:
    yield from (on_host(finding, host.name) for finding in host.result["findings"])
    if problem := (host.state["apiserver"] or {}).get("kubectl_problem"):
        fix = "Install kubectl, and set lifeboat_admin_kubeconfig to an administrator's valid kubeconfig on this host."
        yield blocker("kubectl_missing", f"The API server could not be verified. {problem}", fix, host.name)


def agent(host: Host) -> Iterator[Finding]:
    """A worker holds nothing up."""
    yield from (on_host(each, host.name, "warning") for each in host.result["findings"])


def fence(host: Host) -> Iterator[Finding]:
    for obstacle in host.state.get("obstacles", []):
        fix = "Use --become, make that folder writable and no mount of its own, or set lifeboat_etcd_service."
        yield blocker("fence_impossible", obstacle, fix, host.name)


def readable_etcd(host: Host) -> Iterator[Finding]:
    # What `rke` has left listening there is no etcd.
    if (error := host.etcd_state["error"]) and SERVER_CONTAINER not in host.state.get("rke1", {}).get("helpers", []):
        fix = "Set lifeboat_etcd_client_cert and lifeboat_etcd_client_key to a client that etcd admits."
        # A member that waits for its peers listens, but does not answer yet.
        report = warning if "timed out" in error else blocker
        yield report("etcd_unreadable", f"etcd listens, but cannot be asked: {error}", fix, host.name)


def data_directory(host: Host) -> Iterator[Finding]:
    folder, state = host.etcd["data_dir"], host.etcd_state
    if state["dangling"]:
        yield blocker("data_dir_unusable", f"{folder} is a link that leads nowhere.", "Mount its target.", host.name)
    if path := state["immovable"]:
        message = f"{path} is a mount point or a link to one, so it cannot be set aside."
        yield blocker("data_dir_unusable", message, f"Mount the volume at {os.path.dirname(path)} instead.", host.name)
    if other := state["other_database"]:
        message = f"The running etcd uses {other}, but its configuration names {folder}."
        yield blocker("config_drift", message, "Make the configuration name the data that is in use.", host.name)


def writable(host: Host, disks: list[dict[str, object]]) -> Iterator[Finding]:
    for disk in disks:
        if not disk["writable"]:
            fix = "Run with --become, and check that the file system is not read-only."
            yield blocker("not_privileged", f"Cannot write to {disk['path']}.", fix, host.name)


def restore_tool(host: Host, *, with_server: bool = False) -> Iterator[Finding]:
    if with_server and host.etcd_state["tool"].get("no_server"):
        message = "Its unit starts no etcd binary, and there is none beside etcd's tools, to replay the log with."
        yield blocker("etcd_tool_missing", message, "Install the etcd binary beside its tools.", host.name)
    if problem := host.etcd_state["tool"].get("problem"):
        yield blocker("etcd_tool_missing", problem, host.etcd_state["tool"]["fix"], host.name)


def certificates(host: Host) -> Iterator[Finding]:
    """A running process lives on after its files have gone or expired. A restarted one does not."""
    if host.supervisor:
        return  # It makes and renews them all by itself.
    pki, now = host.state["pki"], host.storage["clock"]
    renew = "Run `kubeadm certs renew all`." if host.layout["distribution"] == "kubeadm" else "Issue a new certificate."
    for path in [*pki["missing_keys"], *(path for path, found in pki["certificates"].items() if not found)]:
        yield blocker("pki_missing", f"{path} is missing or empty.", f"Copy {path} back from a backup.", host.name)
    for path, found in pki["certificates"].items():
        expires = max((each["expires"] for each in found), default=None)
        if expires is not None and expires < now + _EXPIRY_NOTICE:
            report, verb = (blocker, "expired") if expires < now else (warning, "expires")
            yield report("pki_expired", f"{path} {verb} at {time_text(expires)}.", renew, host.name)


def snapshot_folder(host: Host, *, needed: bool) -> Iterator[Finding]:
    """A restore from elsewhere does not need the folder, and does not care that it has yet to be made."""
    for finding in host.storage["snapshot_folder"]["findings"]:
        yield on_host(finding, host.name, "warning" if finding["severity"] == "blocker" and not needed else None)
