"""Checks of a restore onto blank hosts, besides those of any restore."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._host.addresses import split_address
from .._evidence.situation import Situation

# With nothing on the hosts but the bundle, each of these means that it is the wrong one.
_MISFITS = ("token_mismatch", "encryption_key_missing", "snapshot_foreign")
# These go without saying.
_OBVIOUS = ("quorum_lost", "loss_unknown", "snapshot_dir_missing")
_KUBEADM_FIX = "Afterwards, run `kubeadm init phase mark-control-plane` on it, or it may be given workloads."


def _replacements(situation: Situation) -> Iterator[Finding]:
    for old in situation.cluster.recovery["former"]:
        if not (host := situation.cluster.host(old["heir"])):
            continue
        if old["new_address"]:
            message = f"It takes the place of {old['name']} at another address, {old['new_address']}."
            fix = "Point load balancers, DNS and kubeconfigs at it, and keep the old machine off."
            yield warning("host_replaced", message, fix, host.name)
        if host.node and old["node"] != host.node:
            fix = "Label and taint it again afterwards." if host.supervisor else _KUBEADM_FIX
            message = f"It registers as a new Node, {host.node}, without the labels and taints of {old['node']}."
            yield warning("host_replaced", message, fix, host.name)


def _kubelets(situation: Situation) -> Iterator[Finding]:
    """RKE2's and K3s's agents have a check of their own."""
    for host in situation.cluster.hosts:
        url = host.kubelet.get("server_url")
        with contextlib.suppress(ValueError):
            if url and split_address(url)[0] in situation.vouched:
                message = f"Its kubelet asks {url}, which does not come back, so the run will fail on it at the end."
                yield warning("server_url_stale", message, "Put a new server into its kubelet.conf.", host.name)


def _fit(situation: Situation, ordinary: list[Finding]) -> Iterator[Finding]:
    """A bundle opens other snapshots than its own, if they are of its cluster and no key has changed between."""
    bundle, snapshot = situation.cluster.recovery["bundle"], situation.snapshot
    made_for = bundle.get("snapshot") or {}
    if not snapshot or made_for.get("sha256") == snapshot["sha256"]:
        yield from ordinary
        return
    misfits = [each for each in ordinary if each["code"] in _MISFITS and each["severity"] == "blocker"]
    yield from (each for each in ordinary if each not in misfits)
    fix = "Use the bundle that was stored with this snapshot, or the snapshot that was stored with this bundle."
    if made_for.get("cluster_uid", snapshot["cluster_uid"]) != snapshot["cluster_uid"]:
        yield blocker("bundle_mismatch", "The bundle and the snapshot are of different clusters.", fix)
    elif misfits:
        for each in misfits:
            message = f"The bundle does not fit the snapshot. {each['message']}"
            yield blocker("bundle_mismatch", message, fix, each["host"])
    else:
        message = f"The bundle was made for another snapshot, at {bundle['created']}."
        yield warning("bundle_mismatch", message, "Afterwards, check the settings that changed between the two.")


def findings(situation: Situation, ordinary: Iterable[Finding]) -> Iterator[Finding]:
    if not situation.cluster.recovery:
        yield from ordinary
        if situation.options["bundle"]:
            message = "lifeboat_bundle is set, and the cluster still has a server. A bundle is for when all are lost."
            yield blocker("variable_invalid", message, "Remove it, or name every server, wiped, in lifeboat_new.")
        return
    relevant = [each for each in ordinary if each["code"] not in _OBVIOUS or each["severity"] == "blocker"]
    yield from _fit(situation, relevant)
    for host in situation.all_hosts:
        yield from host.result.get("recovery", [])
    yield from _replacements(situation)
    yield from _kubelets(situation)
