"""Checks that only RKE2 and K3s need."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._host.addresses import split_address
from ...module_utils._types import Json
from .._evidence.host import Host
from .._evidence.situation import Situation

_EXTERNAL_FIX = {
    "SQLite": "Back up server/db and server/token by copying them, or move to embedded etcd with cluster-init.",
    "external": "Use that database's own backups. If it is an etcd, run Lifeboat on its hosts.",
}


def _s3(layout: Json, state: Json) -> Iterator[Finding]:
    settings = layout["supervisor"]
    if layout["s3"] and not layout["s3"]["bucket"]:
        message = "etcd-s3 is on, but etcd-s3-bucket is empty. The server's own snapshots and restores fail."
        fix = "Set etcd-s3-bucket, or etcd-s3: false. Lifeboat restores a local file without S3."
        yield warning("s3_bucket_empty", message, fix)
    if name := settings["s3_secret"]:
        message = f"The S3 settings are only in the Secret kube-system/{name}, which cannot be read in an outage."
        if problem := state.get("s3_secret", {}).get("problem"):
            message += f" Nor now: {problem}"
        yield warning("s3_secret_only", message, "Keep a copy of them, to give as lifeboat_s3.")


def configuration(layout: Json, state: Json, facts: Json) -> Iterator[Finding]:
    """Of one host alone, as node_info returns them."""
    settings = layout["supervisor"]
    if (datastore := settings["datastore"]) != "etcd":
        message = f"This server's datastore is {datastore}, not the embedded etcd."
        yield blocker("datastore_not_etcd", message, _EXTERNAL_FIX[datastore])
    if facts["rancher_agent_can_run"]:
        message = "Rancher manages this host. Its system agent would replay its last plan over a restore made here."
        fix = (
            "Use lifeboat.kube.rancher_cluster_restore. "
            "If Rancher is gone for good, run `systemctl disable --now rancher-system-agent`."
        )
        yield blocker("rancher_managed", message, fix)
    if settings["always_resets"]:
        message = "cluster-reset is set in the configuration, so the service would reset instead of starting."
        yield blocker("force_new_cluster", message, "Remove cluster-reset from the configuration.")
    if path := settings["token_file_missing"]:
        yield blocker("config_invalid", f"The token-file {path} is missing or empty.", f"Put {path} back.")
    if path := settings["token_override"]:
        fix = "Put the token that it names into your own configuration, then delete both files."
        yield warning("token_overridden", f"Since a restore, {path} overrides the configured token.", fix)
    if not facts.get("can_control", True):
        yield blocker("not_privileged", "This login may not restart services.", "Connect as an administrator.")
    yield from _s3(layout, state)


def server(host: Host) -> Iterator[Finding]:
    if host.etcd and host.supervisor["needs_etcd_user"] and "etcd_user" not in host.state:
        message = "The profile makes etcd run as the user etcd, who does not exist."
        yield blocker("config_invalid", message, "Run `useradd -r -s /sbin/nologin -M -U etcd`.", host.name)


def agreement(servers: list[Host]) -> Iterator[Finding]:
    """A running server is not checked. One that joins again is."""
    for host in servers[1:]:
        first, own = servers[0].supervisor["critical"], host.supervisor["critical"]
        for name in (name for name in own if own[name] != first[name]):
            message = f"{name} is {own[name]} here and {first[name]} on {servers[0].name}, so joining would fail."
            yield blocker("config_mismatch", message, f"Give {name} the same value on every server.", host.name)


def join_addresses(situation: Situation, parts: Json) -> Iterator[Finding]:
    leaving = situation.vouched.union(*(part["names"] for part in parts.values() if part["role"] == "removed"))
    for host in situation.cluster.hosts:
        url = host.supervisor.get("server_url")
        with contextlib.suppress(ValueError):
            if url and not host.names & leaving and not host.is_retired and split_address(url)[0] in leaving:
                message = f"Its server is {url}, which does not come back."
                if host.is_server and not host.etcd:
                    message += " This walk starts it all the same, but its next start will fail."
                yield warning("server_url_stale", message, "Point it at a server that stays.", host.name)


def token(situation: Situation) -> Iterator[Finding]:
    found = situation.surveyed("bootstrap")
    if found and not found["token_hashes"]:
        message = "The data holds no bootstrap record, so it is not of an RKE2 or K3s cluster."
        yield blocker("token_mismatch", message, "Choose another snapshot.")
    elif found and not found["fits"]:
        tried = "lifeboat_token does not open" if found["given"] else "No token on the hosts opens"
        message = f"{tried} the data. The SHA-256 of the right password starts with {found['token_hashes'][0]}."
        fix = "Set lifeboat_token to the server token that was in force when the snapshot was taken."
        yield blocker("token_mismatch", message, fix)
    elif error := found.get("error"):
        yield blocker(error["code"], error["message"], error["fix"])


def _keys(found: Json, servers: list[Host]) -> Iterator[Finding]:
    for key in found["keys"]:
        name = f"{key['provider']} key {key['key_name']}"
        if key["verdict"] == "unproven" or key["provider"] == "kms":
            fix = "Run `pip install pynacl` on the controller. For a KMS, check that it has the key, then accept this."
            yield blocker("encryption_key_unproven", f"Cannot prove that the {name} fits.", fix)
        elif key["verdict"] != "fits":
            message = f"The data needs the {name}, and the snapshot's own configuration lacks it."
            yield blocker("encryption_key_missing", message, "Choose a snapshot from outside a key rotation.")
    is_encrypted = any(key["verdict"] == "fits" for key in found["keys"])
    for host in servers:
        encrypts = host.supervisor["critical"]["secrets-encryption"]
        if is_encrypted and not encrypts:
            message = "The snapshot's Secrets are encrypted, and without secrets-encryption K3s would not get the keys."
            yield blocker("encryption_key_missing", message, "Set secrets-encryption: true on every server.", host.name)
        elif encrypts and not found["has_keys"]:
            message = "The snapshot is from before encryption was on, so each server would make up a key of its own."
            fix = "Turn secrets-encryption off on every server, restore, and enable it again as K3s documents."
            yield blocker("encryption_key_missing", message, fix, host.name)


def restored_secrets(situation: Situation, servers: list[Host]) -> Iterator[Finding]:
    """What comes back with the data: the CAs, the token and the keys."""
    found = situation.surveyed("bootstrap")
    if "cas" not in found:
        return
    yield from _keys(found, servers)
    for name in found["other_agent_token"]:
        message = "Its agent-token is not the snapshot's, so it would not start on the restored data."
        yield blocker("token_mismatch", message, "Set agent-token, or leave it out, as it was at the snapshot.", name)
    today = {each for host in servers for each in host.cluster_cas}
    if today and today != set(found["cas"]):
        message = "The CA has changed since the snapshot, and the old one comes back with it."
        yield warning("pki_mismatch", message, "Fetch kubeconfigs again afterwards, and restart the pods.")


def bootstrap(situation: Situation, servers: list[Host]) -> Iterator[Finding]:
    yield from restored_secrets(situation, servers)
    found = situation.surveyed("bootstrap")
    for host in filter(None, map(situation.cluster.host, found.get("overridden", []))):
        if host.supervisor["token_file_is_fixed"]:
            message = "The restored cluster will not admit the token in its --token-file, which nothing can override."
            yield blocker("config_invalid", message, "Put the snapshot's token into that file first.", host.name)
        else:
            message = "The snapshot's token and CA come back, so a drop-in will override the configured token."
            fix = "Afterwards, put that token into your configuration, or rotate it again."
            yield warning("token_overridden", message, fix, host.name)
    for node in found.get("stale_passwords", {}):
        message = "The host was rebuilt since the snapshot. Its old node password is deleted, so that it can join."
        yield info("node_password_stale", message, "Check afterwards that the Node is Ready.", node)
