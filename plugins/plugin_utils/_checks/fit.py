"""Checks that a sound snapshot fits this cluster: its identity, keys and versions."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._units import parse_version
from .._evidence.host import Host
from .._evidence.situation import Situation


def _minor(version: str | None) -> tuple[int, ...]:
    return parse_version(version)[:2]


def manifest(situation: Situation) -> Iterator[Finding]:
    surveyed = situation.surveyed("snapshot")
    if error := surveyed["manifest_error"]:
        yield warning("snapshot_manifest", error["message"], error["fix"])
    elif surveyed["manifest"] and surveyed["manifest"]["sha256"] != situation.snapshot["sha256"]:
        message = "The file is sound, but is not the one that its manifest describes."
        yield blocker("snapshot_manifest", message, "Find out who replaced it. If it is the right file, accept this.")


def _other_origin(situation: Situation) -> str | None:
    snapshot, recorded = situation.snapshot, situation.surveyed("snapshot")["manifest"] or {}
    today = situation.present.get("cluster_uid")
    if today and today != snapshot["cluster_uid"]:
        return f"its kube-system UID is {snapshot['cluster_uid'] or 'absent'}, and this cluster's is {today}"
    if today:
        return None
    if situation.cluster.api_hosts and not snapshot["cluster_uid"]:
        return "it holds no Kubernetes data"
    # Without TLS a cluster is named after its id, which a manual restore changes.
    if recorded.get("cluster") not in (None, situation.cluster.name) and situation.cluster.cas:
        return f"its manifest names cluster {recorded['cluster']}, and this is {situation.cluster.name}"
    # Clusters may share a CA, and with it their name.
    known = {url for member in situation.membership.members for url in member.peer_urls}
    known.update(url for host in situation.cluster.etcd_hosts for url in host.etcd["peer_urls"])
    known.update(url for old in situation.cluster.former for url in old["peer_urls"])
    if not any(known.intersection(member["peer_urls"]) for member in snapshot["members"]):
        return "none of its members has the address of one of today's"
    return None


def origin(situation: Situation) -> Iterator[Finding]:
    if reason := _other_origin(situation):
        fix = "Choose another snapshot. If you mean to replace this cluster with that one, accept this."
        yield blocker("snapshot_foreign", f"The snapshot is of another cluster: {reason}.", fix)


def alarms(situation: Situation) -> Iterator[Finding]:
    for alarm in {each["alarm"] for each in situation.snapshot["alarms"]}:
        if alarm == "NOSPACE":
            yield info("snapshot_alarm", "The snapshot holds a NOSPACE alarm, which is cleared.", "Watch the quota.")
        else:
            yield blocker("snapshot_alarm", f"etcd had raised {alarm} when this was taken.", "Use an earlier snapshot.")


def pki(situation: Situation, api_hosts: list[Host]) -> Iterator[Finding]:
    then = set(situation.snapshot["ca_fingerprints"])
    for host in api_hosts:
        if then and host.cluster_cas and not then.intersection(host.cluster_cas):
            message = "The snapshot was taken under another cluster CA, so its tokens and kubeconfigs will not work."
            fix = "Put back the PKI folder from the time of the snapshot. If the CA was only renewed, accept this."
            yield blocker("pki_mismatch", message, fix, host.name)


def encryption(situation: Situation, api_hosts: list[Host]) -> Iterator[Finding]:
    tried = {survey["host"]: survey["keys"] for survey in situation.surveys if "keys" in survey}
    for host in api_hosts:
        path = host.apiserver["encryption_file"]
        # A host that has a configuration and gave no answer is reported as unreadable.
        unconfigured = [] if path else [{**each, "verdict": "missing"} for each in situation.snapshot["encryption"]]
        for key in tried.get(host.name, unconfigured):
            name = f"{key['provider']} key {key['key_name']}"
            if key["verdict"] == "unproven":
                fix = "Check that the KMS plugin still has the key, then accept this."
                fix = "Run `pip install pynacl` on the controller." if key["provider"] == "secretbox" else fix
                yield blocker("encryption_key_unproven", f"Cannot prove that the {name} fits.", fix, host.name)
            elif key["verdict"] != "fits":
                state = "has another key of that name" if key["verdict"] == "wrong" else "does not have it"
                fix = f"Add the key from the time of the snapshot to {path or 'an --encryption-provider-config file'}."
                message = f"The data needs the {name}, and this API server {state}."
                yield blocker("encryption_key_missing", message, fix, host.name)


def _skew(what: str, then: str | None, now: str | None, host: str) -> Iterator[Finding]:
    old, new = _minor(then), _minor(now)
    if not old or not new or old == new:
        return
    today = "this host has" if host else "the restore would start"
    message = f"The snapshot is from {what} {old[0]}.{old[1]}, and {today} {now}."
    if old > new or old[0] != new[0] or new[1] - old[1] > 1:
        yield blocker("version_skew", message, f"Install {what} {old[0]}.{old[1]} first.", host)
    else:
        yield warning("version_skew", message, f"Check afterwards what the upgrade of {what} had changed.", host)


def _kubernetes_then(situation: Situation) -> str | None:
    snapshot, recorded = situation.snapshot, situation.surveyed("snapshot")["manifest"] or {}
    kubelets = [node["kubelet_version"] for node in snapshot["nodes"] if node["kubelet_version"]]
    return (
        recorded.get("kubernetes_version") or snapshot["kubernetes_version"] or max(kubelets, key=_minor, default=None)
    )


def kubernetes(situation: Situation, version: str | None, host: str) -> Iterator[Finding]:
    return _skew("Kubernetes", _kubernetes_then(situation), version, host)


def versions(situation: Situation, members: list[Host], api_hosts: list[Host]) -> Iterator[Finding]:
    for host in members:
        tool = host.etcd_state["tool"].get("version")
        server = host.etcd_state["version"] or tool
        yield from _skew("etcd", situation.snapshot["etcd_version"], server, host.name)
        if tool and _minor(tool) != _minor(server):
            message = f"The restore tool is {tool}, and the server {server}."
            yield blocker("version_skew", message, "Install the tools of the server's release.", host.name)
    for host in api_hosts:
        yield from kubernetes(situation, host.state["apiserver"]["version"], host.name)
