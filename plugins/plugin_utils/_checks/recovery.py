"""Checks of a restore onto blank hosts, besides those of any restore."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from ...module_utils._findings import Finding, warning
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


def findings(situation: Situation, ordinary: Iterable[Finding]) -> Iterator[Finding]:
    for finding in ordinary:
        if finding["code"] in _MISFITS and finding["severity"] == "blocker":
            fix = (
                "Use the bundle that was stored with this snapshot, and set neither lifeboat_bundle nor lifeboat_token."
            )
            message = f"The bundle does not fit the snapshot. {finding['message']}"
            yield {**finding, "code": "bundle_mismatch", "message": message, "fix": fix}
        elif finding["code"] not in _OBVIOUS or finding["severity"] == "blocker":
            yield finding
    for host in situation.all_hosts:
        yield from host.result.get("recovery", [])
    yield from _replacements(situation)
    yield from _kubelets(situation)
