"""The hosts of a play as separate cases, so that no cluster's trouble or size touches another's audit."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ...module_utils._errors import failure
from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from .._checks import hosts as host_checks
from .._evidence.cluster import Cluster, group, read_hosts
from .._evidence.host import Host
from .._evidence.situation import Situation
from .._options import CLUSTER_OPTIONS, RUN_OPTIONS, for_cluster

# They describe one restore, and an audit asks about a plain one.
_IGNORED = ("snapshot", "confirm", "new", "removed", "replaces", "bundle")


@dataclass
class _Group:
    hosts: list[Host]
    cluster: Cluster | None = None
    label: str | None = None
    findings: list[Finding] = field(default_factory=list)


def crash(error: Exception, label: str) -> Finding:
    cause = failure(error)
    return blocker("step_failed", f"It could not be audited: {cause['message']}", cause["fix"], label)


def _narrowed(request: Json, hosts: list[Host]) -> Json:
    """The request that a preflight of these hosts alone would have."""
    names, given = [host.name for host in hosts], request["cluster_variables"]
    return {
        **request,
        "runbook": "preflight",
        "hosts": {name: request["hosts"][name] for name in names},
        "findings": [],
        "options": {**request["options"], **{name: RUN_OPTIONS[name][1] for name in _IGNORED}},
        "cluster_variables": {
            option: {name: values[name] for name in names if name in values} for option, values in given.items()
        },
        "rke": request["rke"] if any(host.rke_node for host in hosts) else None,
    }


def _label(request: Json, hosts: list[Host]) -> str | None:
    label: str | None = for_cluster(_narrowed(request, hosts), [host.name for host in hosts])[0]["label"]
    return label


def _sound(host: Host) -> Host:
    """Evidence that cannot be modelled makes its host unreadable, and not the fleet."""
    try:
        if host.is_read and host.layout["distribution"]:
            Cluster([host])
    except Exception as error:
        return Host(host.name, host.address, {"private": {}, "findings": [crash(error, host.name)]})
    return host


def _known_names(request: Json, found: _Group) -> set[str]:
    if not found.cluster or not found.cluster.etcd_hosts:
        return set()
    try:
        return Situation(_narrowed(request, found.hosts), found.hosts, found.cluster, []).known_names
    except Exception:
        return set()  # It happens again when the cluster is audited, and is reported then.


def _groups(request: Json, hosts: list[Host]) -> list[_Group]:
    """A silent host goes by its label, else to the cluster that knows its name, else it stands alone."""
    groups = [_Group(list(each.hosts), each, _label(request, each.hosts)) for each in group(hosts, [])]
    by_label = {each.label: each for each in groups if each.label}
    by_name = defaultdict(list)
    for each in groups:
        for name in _known_names(request, each):
            by_name[name].append(each)
    for host in (host for host in hosts if not host.is_read):
        label = _label(request, [host])
        knowing = (each for name in sorted(host.names) for each in by_name[name] if not (label and each.label))
        if not (home := by_label.get(label or "") or next(knowing, None)):
            groups.append(home := _Group([], None, label))
            by_label.update({label: home} if label else {})
        home.hosts.append(host)
    return groups


def _without_etcd(found: _Group, label: str) -> tuple[str, list[Finding]]:
    """The status of a cluster that has no etcd host to ask, and why."""
    findings = list(host_checks.unread(found.hosts, set(), placed=set()))
    if any(each["code"] == "datastore_not_etcd" for each in findings):
        return "failed", findings
    if found.cluster and all(host.is_read for host in found.hosts):
        message = "Its etcd hosts are not in the play, or cannot be read, so its snapshots are not known."
        findings.append(blocker("no_cluster", message, "Add its etcd hosts, or narrow lifeboat_hosts.", label))
    return "unreachable", findings


def _case(request: Json, found: _Group) -> Json:
    cluster, hosts = found.cluster, sorted(found.hosts, key=lambda host: host.name)
    label = found.label or ((cluster.etcd_hosts if cluster else []) or hosts)[0].name
    own = _narrowed(request, hosts)
    settings, findings = for_cluster(own, [host.name for host in hosts])
    case = {
        "key": hosts[0].name,
        "name": cluster.name if cluster else label,
        "label": label,
        "distribution": cluster.distribution if cluster else None,
        "hosts": [host.name for host in hosts],
        "settings": {name: settings[name] for name in CLUSTER_OPTIONS if name.startswith("max_")},
        "request": {**own, "cluster_variables": {}},
        "nodes": {host.name: host.result for host in hosts},
    }
    # A case with a status is closed.
    status, more = (None, []) if cluster and cluster.etcd_hosts else _without_etcd(found, label)
    return {**case, "status": status, "findings": findings + more}


def take(request: Json, node_results: dict[str, Json]) -> tuple[list[Json], list[Finding]]:
    """Return a case for each cluster, and the findings that belong to none."""
    hosts = [_sound(host) for host in read_hosts(request, node_results)]
    cases = [_case(request, each) for each in _groups(request, hosts)]
    placed = {name for case in cases for name in case["hosts"]}
    findings = list(host_checks.unread([host for host in hosts if host.name not in placed], set(), placed=None))
    if not cases:
        findings.append(host_checks.without_etcd(hosts))
    return sorted(cases, key=lambda case: (case["label"], case["key"])), findings
