"""The diagnosis of a whole run, from its case. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._types import Json
from .._evidence.host import Host
from . import etcd_state, host_state, matching, rancher_state, ranking
from .advice import Advice
from .case import AGENT_UNITS, Case
from .redaction import Redactor
from .sighting import Sighting

# Lifeboat's own errors speak for themselves, and are searched only for what they quote.
OWN = "lifeboat"


def _places(case: Case) -> dict[str | None, Json]:
    places: dict[str | None, Json] = {host.name: host_state.place(host) for host in case.hosts}
    for cluster in case.clusters:
        for host in cluster.hosts:
            places[host.name]["cluster"] = cluster.name
    servers = [places[host.name] for host in case.hosts if host.is_server]
    # For a cause that belongs to no host.
    places[None] = {"is_provisioned": bool(servers) and all(each["is_provisioned"] for each in servers)}
    if case.rancher:
        places[None].update(namespace=case.rancher["namespace"], name=case.rancher["name"])
    return places


def _summaries(case: Case, host: Host, redactor: Redactor) -> Iterator[Json]:
    gaps = [{"source": part, "problem": text} for part, text in case.gathered(host).get("problems", {}).items()]
    return (ranking.log_summary(host.name, log, redactor) for log in [*case.logs(host), *gaps])


def quoted(errors: list[tuple[str | None, str]]) -> list[Sighting]:
    """errors are the messages of a run's own failure, each with its host."""
    found = (seen for host, text in errors for seen in matching.sightings(host, [matching.from_text(OWN, text)]))
    return [seen for seen in found if seen.id and seen.id != "host_unreachable"]


def diagnose(case: Case, errors: list[tuple[str | None, str]], others: list[Json], redactor: Redactor) -> Json:
    """others are the digests of logs that belong to no host, such as rke's."""
    failing = rancher_state.failing_hosts(case)
    logged = [seen for log in others if "entries" in log for seen in matching.sightings(None, [log])]
    for host in case.hosts:
        unresolved = AGENT_UNITS if host.name in failing else ()
        logged += matching.sightings(host.name, case.logs(host), unresolved=unresolved)
    found = [seen for cluster in case.memberships for seen in etcd_state.sightings(case, cluster)]
    logged = list(etcd_state.still_true(case, logged, found))
    resets = list(rancher_state.manual_resets(case))
    found += [*resets, *rancher_state.sightings(case, bool(resets))]
    found += (seen for host in case.hosts for seen in host_state.sightings(case, host))
    logs = [summary for host in case.hosts for summary in _summaries(case, host, redactor)]
    logs += (ranking.log_summary(None, log, redactor) for log in others)
    advice = Advice(case.request["command"], _places(case))
    return ranking.diagnosis([*found, *logged, *quoted(errors)], logs, advice, redactor)
