"""Planning snapshots. Every healthy member saves one, so that losing a host does not lose the snapshot."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, warning
from ...module_utils._retention import names
from ...module_utils._types import Json
from .._checks import capacity, hosts, members
from .._codes import blockers, settle
from .._evidence.host import Host
from .._evidence.situation import Situation
from .._retention import orders as retention
from . import offsite


def _file_name(situation: Situation, host: Host) -> str:
    label, member, started = situation.options["snapshot_name"], host.etcd["name"], situation.request["started"]
    if host.supervisor:
        return names.native(label, member, started, compressed=host.supervisor["compress"])
    return names.plain(label, member, started)


def _host_findings(host: Host) -> Iterator[Finding]:
    for finding in hosts.snapshot_folder(host, needed=True):
        if finding["severity"] != "info":
            # A link that breaks RKE1's restore does not break its saving.
            yield hosts.on_host(finding, host.name, "warning" if finding["code"] == "snapshot_dir_symlink" else None)
    yield from capacity.quota_today(host)
    if disk := host.storage["snapshot_folder"]["disk"]:
        yield from hosts.writable(host, [disk, host.storage["state_disk"]])
        yield from capacity.disk_space(host.name, [(disk, host.status["size"])])


def _cluster_findings(situation: Situation) -> Iterator[Finding]:
    for finding in members.health(situation):
        severity = {"quorum_lost": "blocker", "cluster_split": "warning"}.get(finding["code"])
        named = finding["host"] or ", ".join(host.name for host in situation.cluster.etcd_hosts)
        yield hosts.on_host(finding, named, severity)
    for host in situation.cluster.etcd_hosts:
        yield from hosts.readable_etcd(host)
    for member in situation.membership.absent:
        yield warning("member_down", "This member is not in the play, and gets no snapshot.", "Add it.", member.name)


def decide(situation: Situation) -> tuple[dict[str, Json], list[Finding]]:
    """Return each saving host's order. One host's problem does not keep the others from saving."""
    cluster, findings, saves = situation.cluster, list(_cluster_findings(situation)), {}
    if unfinished := situation.history.unfinished:
        message = f"{unfinished.id} has not finished, so this may not be the data that you expect."
        findings.append(warning("operation_open", message, "Finish it, or run lifeboat.kube.undo."))
    origin = {"cluster": cluster.name, "kubernetes_version": cluster.kubernetes_version}
    for host in cluster.etcd_hosts:
        if host.has_quorum:
            own = list(_host_findings(host))
            findings += own
            if not blockers(settle(own, situation.options["accept"])):
                owner = situation.s3_host(host)
                order = {"file_name": _file_name(situation, host), "origin": origin}
                saves[host.name] = {**order, "s3_of": owner.name if owner else None}
                if not owner and host.supervisor.get("s3_secret"):
                    findings.append(hosts.on_host(offsite.no_settings(), host.name))
    for name, part in retention.planned(situation, [host for host in cluster.etcd_hosts if host.name in saves]).items():
        saves[name]["retention"] = part
    return saves, findings
