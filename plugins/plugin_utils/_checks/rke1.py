"""Checks that only RKE1 needs."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._distributions.rke1.visibility import SNAPSHOT_DIR
from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from .._evidence.host import Host
from .._evidence.rke1_layout import node_names
from .._evidence.situation import Situation
from .hosts import on_host

_OLDEST, _FIRST_WITH_FALLBACK = (0, 2, 0), (1, 3, 13)


def host_of(node: Json, hosts: list[Host]) -> Host | None:
    read = (host for host in hosts if host.rke_node == node)
    return next(read, None) or next(
        (host for host in hosts if not host.is_read and host.names & node_names(node)), None
    )


def program(cluster: Json) -> Iterator[Finding]:
    fix = "Set lifeboat_rke_binary to the release of `rke` that manages this cluster."
    if problem := cluster["program"]["problem"]:
        yield blocker("rke_unusable", problem, fix)
    elif parse_version(cluster["program"]["version"]) < _OLDEST:
        yield blocker("rke_unusable", f"rke {cluster['program']['version']} keeps no state file.", fix)
    if not cluster["is_writable"]:
        message = f"`rke` writes beside {cluster['config']}, and cannot."
        yield blocker("rke_unusable", message, "Make that folder writable.")


def lasting_state(cluster: Json) -> Iterator[Finding]:
    if cluster["ends_with_job"]:
        message = f"`rke` rewrites {cluster['state_path']}, which would be deleted with this job, like its copy."
        fix = "Keep cluster.yml and its state file on a volume that is mounted into the job."
        yield blocker("job_files_lost", message, fix)


def local_source(cluster: Json) -> Iterator[Finding]:
    version = cluster["program"].get("version")
    if cluster["has_s3"] and version and parse_version(version) < _FIRST_WITH_FALLBACK:
        message = f"While S3 is configured, rke {version} restores only from the bucket, and not the verified copy."
        fix = f"Comment out s3backupconfig in {cluster['config']}. Afterwards, put it back and run `rke up`."
        yield blocker("rke_unusable", message, fix)


def own_files(cluster: Json) -> Iterator[Finding]:
    for path in cluster["wiped_files"]:
        message = f"cluster.yml needs {path}, which `rke` deletes and does not write again."
        fix = "Move it out of /etc/kubernetes, and bind it in with extra_binds. If `rke` does write it, accept this."
        yield blocker("rke_file_wiped", message, fix)


def dropped(situation: Situation) -> Iterator[Finding]:
    cluster = situation.request["rke"]
    for node in cluster["nodes"]:
        if problem := cluster["dropped"].get(node["address"]):
            host = host_of(node, situation.all_hosts)
            message = f"`rke` cannot reach {node['address']}, and would go on without it: {problem}."
            fix = "Repair that, or take the node out of cluster.yml."
            if node["roles"] == ["worker"]:
                fix += " If it may lose its Node, accept this."
            yield blocker("rke_host_dropped", message, fix, host.name if host else node["name"])


def servers(situation: Situation) -> Iterator[Finding]:
    """`rke` stops the nodes of cluster.yml that it reaches, and no others."""
    cluster = situation.request["rke"]
    for node in (node for node in cluster["nodes"] if node["roles"] != ["worker"]):
        host = host_of(node, situation.cluster.hosts)
        if not host or node["address"] in cluster["dropped"]:
            name = (host_of(node, situation.all_hosts) or Host(node["name"], "", {})).name
            message = (
                f"{node['name']} is a server in cluster.yml, and {'`rke`' if host else 'this play'} cannot reach it."
            )
            fix = "Repair it. If it is off for good, take it out of cluster.yml, and add it to lifeboat_powered_off."
            yield blocker("member_unaccounted", message, fix, name)
    for host in situation.cluster.servers:
        roles = host.rke_node.get("roles", [])
        spare = ["etcd"] * bool(host.etcd and "etcd" not in roles)
        spare += ["kube-apiserver"] * bool(host.apiserver and "controlplane" not in roles)
        if spare:
            message = f"It has the container {' and '.join(spare)}, but not that role in cluster.yml."
            fix = f"Give it the role again, or run `docker rm --force {' '.join(spare)}` on it."
            yield blocker("member_running" if host.etcd_runs else "member_unexpected", message, fix, host.name)


def needs_bind_mount(host: Host) -> bool:
    found = host.state["rke1"]["folder"]["findings"]
    return any((each["code"], each["severity"]) == ("snapshot_dir_symlink", "blocker") for each in found)


def folder(host: Host, *, is_mended: bool) -> Iterator[Finding]:
    state = host.state["rke1"]
    if is_mended:
        message = f"The link {SNAPSHOT_DIR} is replaced with a bind mount of {state['folder']['resolved']}."
        yield info("snapshot_dir_symlink", message, "Keep its line in /etc/fstab.", host.name)
    for finding in state["folder"]["findings"]:
        if finding["code"] != "rke_folder_wiped" and not (is_mended and finding["severity"] == "blocker"):
            yield on_host(finding, host.name)


def traps(host: Host) -> Iterator[Finding]:
    state = host.state["rke1"]
    for path, wiped in state["wiped"].items():
        if wiped:
            message = f"{path} leads into {wiped}, which `rke` empties."
            yield blocker("rke_folder_wiped", message, "Move it elsewhere.", host.name)
    for name in state["helpers"]:
        message = f"An earlier restore left the container {name}, which would break the next. It is removed."
        yield info("rke_checksum_container", message, f"By hand: `docker rm --force {name}`.", host.name)


def shared_folders(member_hosts: list[Host]) -> Iterator[Finding]:
    users = defaultdict(list)
    for host in member_hosts:
        users[host.state["rke1"]["identity"]].append(host.name)
    for names in (names for identity, names in users.items() if identity and len(names) > 1):
        message = f"{' and '.join(names)} share {SNAPSHOT_DIR}, so `rke` would overwrite the file while it reads it."
        yield blocker("rke_shared_folder", message, "Give each host a folder of its own on that volume.", names[0])


def naming(situation: Situation, file_name: str) -> Iterator[Finding]:
    """What would go wrong by hand. `rke` is given a copy under a new name on every host, so none of it does here."""
    inside = situation.surveyed("rke")["name"]
    if (situation.options["snapshot"] or "").endswith(".zip") and "/" not in situation.options["snapshot"]:
        message = "`rke` takes a name without .zip. With it, it would hand etcd the archive itself."
        yield info("rke_name_suffix", message, f"By hand, use --name {file_name.removesuffix('.zip')}.")
    if inside and file_name != f"{inside}.zip":
        message = f"{file_name} was renamed, and `rke` would not find the snapshot in it."
        yield info("rke_zip_renamed", message, f"By hand, rename it back to {inside}.zip first.")
    if not situation.request["rke"]["has_s3"]:
        return
    for host in situation.cluster.etcd_hosts:
        if f"{inside or file_name}.zip" not in [os.path.basename(each["path"]) for each in host.storage["snapshots"]]:
            message = "It lacks the zip. Restoring from a local file, `rke` would then delete that name from S3."
            yield info("rke_s3_deletion", message, "By hand, copy the zip to every etcd host first.", host.name)


def _misfit(state: Json, then: list[str]) -> str | None:
    if state["problem"]:
        return str(state["problem"])
    if then and not set(then) & set(state["cas"]):
        return "has another CA than the snapshot's, under which its tokens would not work"
    for key in state["keys"]:
        if key["verdict"] in ("missing", "wrong"):
            return f"lacks the {key['provider']} key {key['key_name']}, which the snapshot's Secrets need"
    return None


def _misfits(situation: Situation) -> dict[str, str | None]:
    """Like `rke`, prefer the state from the time of the snapshot."""
    today = [each for host in situation.cluster.hosts for each in host.layout["rke1"]["cas"]]
    then = situation.snapshot["ca_fingerprints"] or today
    return {source: _misfit(situation.surveyed("rke")["states"][source], then) for source in ("snapshot", "local")}


def fitting_state(situation: Situation) -> str | None:
    return next((source for source, misfit in _misfits(situation).items() if not misfit), None)


def state(situation: Situation) -> Iterator[Finding]:
    cluster, misfits, source = situation.request["rke"], _misfits(situation), fitting_state(situation)
    reasons = f"The snapshot's own state file {misfits['snapshot']}. {cluster['state_path']} {misfits['local']}."
    if not source:
        fix = f"Put the state file from the time of the snapshot at {cluster['state_path']}."
        yield blocker("rke_state_unusable", reasons, fix)
        return
    chosen = situation.surveyed("rke")["states"][source]
    for other, misfit in misfits.items():
        if misfit:
            name = cluster["state_path"] if other == "local" else "The snapshot's own state file"
            yield info("rke_state_unusable", f"{name} {misfit}, so the other is used.", "By hand, mind which one is.")
    for key in chosen["keys"]:
        if not cluster["encrypts"]:
            message = "The snapshot's Secrets are encrypted, and cluster.yml would start the API server without keys."
            yield blocker("encryption_key_missing", message, "Set secrets_encryption_config.enabled to true.")
        elif key["verdict"] == "unproven":
            fix = "Run `pip install pynacl` on the controller. For a KMS, check that it has the key, then accept this."
            yield blocker("encryption_key_unproven", f"Cannot prove that the {key['provider']} key fits.", fix)
    if any(cas and cas != chosen["cas"] for cas in (host.layout["rke1"]["cas"] for host in situation.cluster.hosts)):
        message = "The CA has changed since the snapshot, and the old one comes back with it."
        yield warning("pki_mismatch", message, "Use the new kube_config file afterwards.")


def todays_state(situation: Situation) -> Iterator[Finding]:
    """`rke` packs it into the snapshot, whatever it holds."""
    cluster = situation.request["rke"]
    today = [each for host in situation.cluster.hosts for each in host.layout["rke1"]["cas"]]
    if misfit := _misfit(cluster["state"], today):
        message = f"{cluster['state_path']} {misfit}. No restore works without the right one."
        yield blocker(
            "rke_state_unusable", message.replace("the snapshot's", "the hosts'"), "Run `rke util get-state-file`."
        )
