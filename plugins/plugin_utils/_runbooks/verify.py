"""Step 9, and the verify runbook: what each server must check, and the verdict on their answers."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ...module_utils._etcd.probe import still_running
from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._host.addresses import url_address
from ...module_utils._types import Json
from ...module_utils._walk.journal import STOPPING
from .._checks import hosts, members
from .._codes import is_accepted
from .._evidence.host import Host
from .._evidence.situation import Situation
from . import plan as plans


def _active(situation: Situation) -> list[Host]:
    """The hosts that should be serving: neither removed, nor a stray member."""
    return [
        host
        for host in situation.cluster.hosts
        if not host.is_retired and (not host.etcd or situation.membership.member_at(host))
    ]


def _walk_plan(situation: Situation) -> Json:
    return situation.history.last_walk.plan if situation.history.last_walk else {}


def _content_order(situation: Situation, host: Host) -> Json | None:
    walk = situation.history.last_walk
    record = host.operation(walk.id) if walk else None
    for step in record["steps"].values() if record else []:
        if walk and (expected := (step["result"] or {}).get("expected")):
            return {**expected, "plan_id": walk.id, "finished": walk.verified}
    return None


def _lead_order(situation: Situation) -> Json:
    plan, active, is_open = _walk_plan(situation), _active(situation), bool(situation.history.unfinished)
    prefixes = [host.apiserver["prefix"] for host in situation.cluster.api_hosts]
    in_play = {host.node: host.name for host in situation.kubelet_hosts if host.node and host in active}
    back = [url for host in active for url in host.etcd.get("peer_urls", [])]
    return {
        "members": {
            # Later, members may have come and gone with good reason.
            "expected_urls": [member["peer_urls"] for member in plan["members"]] if is_open else None,
            "excused_urls": [url for url in plan.get("excused_urls", []) if url not in back],
        },
        "look": {
            "prefix": prefixes[0] if prefixes else "/registry",
            "addresses": [address for entry in plans.unfenced(situation) for address in entry["addresses"]],
            "ca_data": situation.cluster.etcd_ca_data,
        },
        "kubelets": in_play,
        "excused_nodes": sorted({*plan.get("excused_nodes", []), *situation.vouched} - set(in_play)),
        # In a walk, a kubelet outside the play fails anyway, and waiting for it would only delay the news.
        "await_others": situation.request["runbook"] == "verify" or bool(plan.get("delegate")),
    }


def expected_kubelets(lead_order: Json, nodes: list[str]) -> dict[str, str]:
    """Map each Node that must be alive to its host, or to its own name if it has none in the play."""
    return {**{node: node for node in nodes if node not in lead_order["excused_nodes"]}, **lead_order["kubelets"]}


def _cache_order(situation: Situation, host: Host) -> Json:
    """An RKE2 or K3s server without etcd finds the members by itself, and its configuration names none."""
    if host.etcd or not host.supervisor:
        return {}
    urls = [url for each in _active(situation) for url in each.etcd.get("client_urls", [])]
    return {"etcd_endpoints": [{**host.apiserver["etcd_endpoints"][0], "url": url} for url in urls]}


def orders(situation: Situation) -> dict[str, Json]:
    found = {}
    for host in _active(situation):
        checks: Json = {"services": {}}
        if host.etcd and (content := _content_order(situation, host)):
            checks["content"] = content
        if host.apiserver and not is_accepted("kubectl_missing", host.name, situation.options["accept"]):
            checks["cache"] = _cache_order(situation, host)
        if host.is_server:
            lead = _lead_order(situation) if host is situation.membership.lead else None
            found[host.name] = {"checks": checks, "lead": lead}
    return found


def _how_to_fence(like: Host) -> str:
    if settings := like.supervisor:
        product = settings["product"]
        killall = f"{product.upper()}_DATA_DIR={shlex.quote(settings['data_dir'])} {product}-killall.sh"
        return f"`systemctl disable --now {settings['unit']} && {killall}`"
    if like.layout["distribution"] == "rke1":
        return "`docker rm --force etcd kube-apiserver kube-controller-manager kube-scheduler`"
    if like.layout["distribution"] == "kubeadm":
        # Moving the manifests is not enough: a kubelet that cannot reach the API removes no pod.
        return "`systemctl disable --now kubelet && pkill -KILL '^(etcd$|kube-(api|control|sched))'`"
    return "`systemctl disable --now etcd`"


def unfenced(situation: Situation, probes: dict[str, str]) -> Iterator[Finding]:
    cluster = situation.cluster
    current = {address for member in situation.membership.members for address in member.addresses}
    kept = {url_address(url) for url in _walk_plan(situation).get("excused_urls", [])}
    fence = _how_to_fence(cluster.etcd_hosts[0])
    for entry in plans.unfenced(situation):
        running = [address for address in entry["addresses"] if probes.get(address) == "running"]
        if (current | kept).intersection(entry["addresses"]):
            message = "The undo has kept it as a member, and could not reach it."
            yield warning("member_down", message, "When it is back, run lifeboat.kube.verify.", entry["name"])
        elif running:
            yield {**still_running(entry["name"], running[0], "it was said to be off"), "fix": f"On it, run {fence}."}
        else:
            message = "It was off during the restore, and would start etcd with the old data."
            yield warning("member_unfenced", message, f"When it is back, run {fence} on it.", entry["name"])
    for host in cluster.etcd_hosts:
        if host not in _active(situation) and host.etcd_runs:
            yield blocker("member_running", "It is no member, but its etcd runs.", f"On it, run {fence}.", host.name)


def _fence_time(situation: Situation, plan_id: str) -> float | None:
    """By the controller's clock, since the hosts' clocks may differ."""
    records = [(host, host.operation(plan_id)) for host in situation.cluster.servers]
    return min(
        (
            host.facts["seen_at"] - (host.storage["clock"] - record["steps"][step]["started"])
            for host, record in records
            for step in STOPPING
            if record and step in record["steps"]
        ),
        default=None,
    )


def _how_to_restart(host: Host | None) -> str:
    if not host or not host.kubelet:
        return "Restart the kubelet's service"
    if host.layout["distribution"] == "rke1":
        return "Run `docker restart kubelet`"
    return "Restart the rke2 service" if host.is_windows else f"Run `systemctl restart {host.kubelet['unit']}`"


def _restarts(situation: Situation, kubelets: dict[str, str]) -> Iterator[Finding]:
    walk = situation.history.last_walk
    fenced_at = _fence_time(situation, walk.id) if walk else None
    if not walk or fenced_at is None:
        return
    otherwise = ", or bring it into the play. If it is gone for good, delete its Node." if walk.state == "open" else "."
    for node, name in kubelets.items():
        host = situation.cluster.host(name)
        fix = f"{_how_to_restart(host)} on it{otherwise}"
        if host and host.node == node:
            age = host.kubelet["age"]
            if age is None or host.facts["seen_at"] - age < fenced_at:
                yield blocker("agent_not_restarted", f"Its kubelet has not restarted since {walk.id}.", fix, name)
        elif walk.state == "open" and not walk.plan.get("delegate"):
            unread = situation.unread_host(situation.aliases([node]))
            message = f"Its kubelet could not be restarted, and may act on the state from before {walk.id}."
            yield blocker("agent_not_restarted", message, fix, unread.name if unread else name)


def _missing_servers(situation: Situation) -> Iterator[Finding]:
    plan = _walk_plan(situation)
    excused = map(url_address, plan.get("excused_urls", []))
    yield from members.unaccounted(situation, situation.vouched | {*excused, *plan.get("vouched", [])})


def findings(situation: Situation, answers: dict[str, Json]) -> Iterator[Finding]:
    lead = situation.membership.lead
    if not lead:
        yield blocker("verify_members", "No member has any data.", "Restore a snapshot.")
    unfinished = situation.history.unfinished
    if unfinished and situation.request["runbook"] == "verify":
        yield blocker("operation_open", f"{unfinished.id} has not finished.", "Run its command again, or undo it.")
    for name in orders(situation):
        answer = answers.get(name) or {}
        if "findings" not in answer:
            message = f"It could not be verified: {hosts.last_line(answer.get('msg'))}"
            yield blocker("host_unreadable", message, "Check the host.", name)
        yield from (hosts.on_host(each, each["host"] or name) for each in answer.get("findings", []))
    yield from _missing_servers(situation)
    look = (answers.get(lead.name) or {}).get("look") if lead else None
    if look:
        yield from unfenced(situation, look["probes"])
        yield from _restarts(situation, expected_kubelets(_lead_order(situation), look["nodes"]))
