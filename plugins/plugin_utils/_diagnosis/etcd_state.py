"""Causes that etcd's membership shows, and no log does."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ...module_utils._host.addresses import split_address, url_address
from .._evidence.cluster import Cluster
from .._evidence.host import Host
from .._evidence.membership import Membership
from .._output.text import HOSTS, some
from .advice import runbook_command
from .case import Case
from .orders import is_orphan
from .sighting import Sighting

_ALARMS = {"NOSPACE": "etcd_no_space", "CORRUPT": "members_disagree"}
# What a removed node's calls look like from the inside.
_KNOCKS = ("removed_node_running", "peer_rejected", "cluster_id_mismatch")
_CALM = 120


def _lists(witness: Host, host: Host) -> bool:
    urls = set(host.etcd["peer_urls"])
    return any(
        each["id"] == host.view.get("member_id") or urls & set(each["peer_urls"]) for each in witness.view["members"]
    )


def _why_removed(case: Case, cluster: Cluster, host: Host) -> str | None:
    membership = case.memberships[cluster]
    if not (member := membership.member_at(host)):
        return "it is no member of the cluster"
    if not membership.has_quorum and host.view:
        # Its own data may be the newest, so it takes the word of a member that it still counts on.
        for other in cluster.etcd_hosts:
            if other is not host and other.view and _lists(host, other) and not _lists(other, host):
                return f"{other.name} no longer has it as a member"
    is_joining = any(
        each.get("is_learner") and each["id"] == host.view["member_id"] for each in host.view.get("members", [])
    )
    return "its Node or Machine was deleted" if is_orphan(case, cluster, member) and not is_joining else None


def _removed_hosts(case: Case, cluster: Cluster) -> Iterator[Sighting]:
    for host in cluster.etcd_hosts:
        if case.is_current(host) and host.etcd_runs and (reason := _why_removed(case, cluster, host)):
            address = url_address(host.etcd["peer_urls"][0])
            yield Sighting(
                "removed_node_running",
                host.name,
                "membership",
                f"etcd runs at {address}, but {reason}.",
                address=address,
            )


def _removed_elsewhere(case: Case, cluster: Cluster) -> Iterator[Sighting]:
    """The hosts probe no address of a member that belongs."""
    probes = {
        address: host.name
        for host in reversed(cluster.etcd_hosts)
        for address, state in case.gathered(host).get("probes", {}).items()
        if state == "running"
    }
    members = {address for member in case.memberships[cluster].members for address in member.addresses}
    for address, witness in probes.items():
        reason = "its Node or Machine was deleted" if address in members else "it is no member"
        evidence = f"An etcd of this cluster answers {witness} at {address}, but {reason}."
        values = {
            "cluster": cluster.name,
            "command": shlex.join(["ssh", split_address(address)[0], "pgrep", "-a", "etcd"]),
        }
        yield Sighting("removed_node_running", None, "probe", evidence, address=address, values=values)


def _quorum(case: Case, cluster: Cluster, membership: Membership) -> Iterator[Sighting]:
    current = [host for host in cluster.etcd_hosts if case.is_current(host)]
    is_fenced = any(each["fenced"] for host in current if not host.is_retired for each in host.state["services"])
    if membership.has_quorum or is_fenced or len(current) < len(cluster.etcd_hosts):
        return
    errors = [host.etcd_state["error"] for host in current if host.etcd_state.get("error")]
    if errors and not any("timed out" in error for error in errors):
        return  # It may be well, and only refuse us.
    silent = [
        each.host.name if each.host else each.name
        for each in membership.members
        if not (each.host and each.host.status)
    ]
    evidence = (
        f"{len(membership.members) - len(silent)} of {len(membership.members)} members answer, and none has a quorum."
    )
    evidence += f" No answer from {some(silent, HOSTS)}." if silent else ""
    yield Sighting("quorum_lost", None, "membership", evidence, values={"cluster": cluster.name})


def _walk(case: Case, cluster: Cluster) -> Iterator[Sighting]:
    """A run that has just failed says so itself."""
    if (walk := cluster.history.open) and not case.has_walked:
        steps = [step["name"] for step in walk.plan.get("steps", []) if step["name"] in walk.begun]
        evidence = f"Plan {walk.id} is open" + (f", and got as far as step {steps[-1]}." if steps else ".")
        variables = {"lifeboat_confirm": walk.id}
        if reference := (walk.plan.get("snapshot") or {}).get("reference"):
            variables["lifeboat_snapshot"] = reference
        command = runbook_command(case.request["command"], walk.plan["runbook"], variables)
        yield Sighting(
            "walk_unfinished", None, "journal", evidence, values={"cluster": cluster.name, "command": command}
        )


def sightings(case: Case, cluster: Cluster) -> Iterator[Sighting]:
    membership = case.memberships[cluster]
    yield from _removed_hosts(case, cluster)
    yield from _removed_elsewhere(case, cluster)
    yield from _quorum(case, cluster, membership)
    yield from _walk(case, cluster)
    if membership.lead and (rivals := [host.name for host in membership.rivals if case.is_current(host)]):
        evidence = f"{some(rivals, HOSTS)} and {membership.lead.name} each have a quorum, in different clusters."
        yield Sighting("cluster_split", None, "membership", evidence, values={"cluster": cluster.name})
    for host in filter(case.is_current, cluster.etcd_hosts):
        if error := host.etcd_state.get("error"):
            if "timed out" not in error:
                yield Sighting(
                    "host_unreadable", host.name, "membership", f"etcd listens, but cannot be asked: {error}"
                )
        elif host is membership.lead:
            for name in (name for name in _ALARMS if name in str(host.status.get("alarms"))):
                yield Sighting(_ALARMS[name], host.name, "membership", f"etcd has raised the alarm {name}.")


def _has_stopped_calling(case: Case, cluster: Cluster, seen: Sighting) -> bool:
    """A peer calls several times a second, for as long as it runs."""
    witness = cluster.host(seen.host or "")
    now = case.gathered(witness).get("now", 0) if witness and witness.has_quorum else 0
    return bool(seen.last) and now - (seen.last or 0) > _CALM


def still_true(case: Case, logged: list[Sighting], found: list[Sighting]) -> Iterator[Sighting]:
    """The logged sightings, less those that state says better or proves over. found are those from state."""
    removed = {split_address(each.address)[0] for each in found if each.address}
    without_quorum = {each.values["cluster"] for each in found if each.id == "quorum_lost"}
    clusters = {host.name: cluster for cluster in case.memberships for host in cluster.hosts}
    for seen in logged:
        cluster = clusters.get(seen.host or "")
        if cluster and seen.id == "quorum_lost":
            if case.memberships[cluster].has_quorum or cluster.name in without_quorum:
                continue
        elif cluster and seen.id in _KNOCKS:
            if seen.address and split_address(seen.address)[0] in removed:
                continue
            seen.is_overcome = seen.is_overcome or _has_stopped_calling(case, cluster, seen)
        yield seen
