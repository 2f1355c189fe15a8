"""A plan as one screen of text."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._distributions.registry import SEEDING
from ...module_utils._types import Json
from ...module_utils._units import duration_text, size_text, time_text
from .loss import loss_lines
from .text import HOSTS, rows, some

_ACTIONS = {
    "restore": {"member": "stop, set the data aside, restore the snapshot"},
    "undo": {"member": "stop, set the data aside, put the old data back"},
    "cluster_reset": {"member": "stop, set the data aside, start again from the most advanced member's"},
}
_SOURCES: dict[str | None, str] = {
    "in_place": "stop, and start again on the old data",
    "join": "stop, set the data aside, join the restored server",
}
_ROLES = {
    "control_plane": "stop the control plane, and start it again afterwards",
    "removed": "stop and disable for good; the data stays",
    "agent": "enable again",
    "untouched": "release the lock; nothing stops",
}


def _snapshot_rows(snapshot: Json, now: float) -> list[str]:
    facts = f"revision {snapshot['revision']}, {snapshot['key_count']} keys, {size_text(snapshot['size'])}"
    taken = (
        f"taken {time_text(snapshot['created'])} ({duration_text(now - snapshot['created'])} ago), "
        if snapshot["created"]
        else ""
    )
    is_object = not snapshot["reference"].startswith(("/", "controller:"))
    checked = "checksum and structure verified" if snapshot["has_checksum"] else "structure verified"
    return [
        snapshot["reference"] if is_object else f"{snapshot['host'] or 'controller'}:{snapshot['path']}",
        f"{taken}{facts}",
        f"sha256 {snapshot['sha256'][:16]}, {checked}",
    ]


def _recovery_lines(recovery: Json) -> Iterator[str]:
    bundle = recovery["bundle"]
    yield from rows("Bundle", [bundle["place"], f"made {bundle['created']}, decrypted, and tried on the snapshot"])
    texts = []
    for name, heir in sorted(recovery["heirs"].items()):
        paths, where = recovery["files"].get(name, []), f", at {heir['address']}" if heir["address"] else ""
        # Every folder is named, since whoever can write to the bucket can make a bundle.
        folders = {posixpath.dirname(path) for path in paths}
        tops = sorted(each for each in folders if not any(each.startswith(f"{other}/") for other in folders))
        texts.append(f"{name} replaces {heir['replaces']}{where}: write {len(paths)} file(s) under {', '.join(tops)}")
    yield from rows("New", texts)


def _host_rows(plan: Json, agents: list[str]) -> list[str]:
    actions = {**_ROLES, **_ACTIONS.get(plan["runbook"], {})}
    grouped = defaultdict(list)
    for name, part in sorted(plan["parts"].items()):
        kind = part.get("source", {}).get("kind") if part["role"] == "member" else None
        action = _SOURCES.get(kind) or actions[part["role"]]
        grouped[action.removeprefix("stop, set the data aside, ") if plan.get("recovery") else action].append(name)
    if others := [name for name in agents if name not in plan["parts"]]:
        grouped["restart the agent" if plan["distribution"] in SEEDING else "restart the kubelet"] = others
    return [f"{some(names, HOSTS + 1)}: {action}" for action, names in grouped.items()]


def _survivor_rows(plan: Json) -> list[str]:
    names = [name for name, part in sorted(plan["parts"].items()) if part.get("source", {}).get("has_data")]
    when = f" from before {plan['resets_from']}" if plan["resets_from"] else ""
    return [
        f"a copy of the most advanced data{when} on {', '.join(names)}, chosen behind the fence",
        "writes that only other members had committed are lost",
    ]


def _undone_rows(plan: Json, now: float) -> list[str]:
    """A restore that died while it planned leaves no trace, so the last one on record may be an old one."""
    began = plan.get("undoes_began")
    when = [f"which began {time_text(began)} ({duration_text(now - began)} ago)"] if began else []
    return [f"{plan['undoes']}, back to the data from just before it", *when]


def _node_rows(plan: Json) -> list[str]:
    """Every one is named, since confirming the plan is what allows it."""
    changes = {"delete": plan.get("delete_nodes"), "forget the old node password of": plan.get("stale_passwords")}
    return [f"{change} {', '.join(names)}" for change, names in changes.items() if names]


def _purge_lines(plan: Json) -> Iterator[str]:
    entries = [(name, entry) for name, part in sorted(plan["parts"].items()) for entry in part["delete"]]
    yield from rows("Delete", [f"{name}:{entry['path']} ({size_text(entry['size'])})" for name, entry in entries])
    total = size_text(sum(entry["size"] for _, entry in entries))
    yield from rows("Undo", [f"None. This frees {total}, and no earlier restore can be undone afterwards."])


def _delegated_lines(plan: Json, loss: Json | None) -> Iterator[str]:
    tool, holders = "rke", [name for name, part in plan["parts"].items() if part.get("source") == {"kind": "snapshot"}]
    if rancher := plan.get("rancher"):
        tool, request = "Rancher", rancher["request"]
        also = f", and the cluster's configuration ({mode})" if (mode := request.get("restoreRKEConfig")) else ""
        asked = f"restore {request['name']}{also}, as generation {request['generation']}"
        yield from rows("Rancher", [f"{rancher['namespace']}/{rancher['name']}: {asked}"])
    elif state := plan["rke"]["state"]:
        yield from rows(
            "State", ["the snapshot's own .rkestate" if state["source"] == "snapshot" else "today's .rkestate"]
        )
    by_role = {role: [name for name, part in sorted(plan["parts"].items()) if part["role"] == role] for role in _ROLES}
    servers = sorted(set(plan["parts"]) - set(by_role["removed"]))
    actions = [f"{some(servers, HOSTS + 1)}: copy the data and the credentials, then let {tool} wipe and restore"]
    if plan["copy"]:
        actions.append(f"{some(holders, HOSTS + 1)}: put a verified copy in the snapshot folder, as {plan['copy']}")
    for name, target in sorted(plan.get("bind_mounts", {}).items()):
        actions.append(f"{name}: replace the folder's link with a bind mount of {target}, in /etc/fstab too")
    if by_role["removed"]:
        actions.append(f"{some(by_role['removed'], HOSTS + 1)}: {_ROLES['removed']}")
    yield from rows("Hosts", actions)
    yield from loss_lines(loss) if loss else ()
    yield from rows("Outage", [f"{tool} stops Kubernetes on every Linux node, workers too, and restarts the pods."])
    yield from rows(
        "Undo", [f"Only by restoring the safety snapshot, if etcd still serves: {tool} deletes today's data."]
    )


def plan_lines(decision: Json, now: float) -> Iterator[str]:
    plan = decision["plan"]
    note = (
        " (open: this resumes it)"
        if decision["resumed"]
        else f" (supersedes {plan['supersedes']})"
        if plan["supersedes"]
        else ""
    )
    yield f"PLAN {plan['id']}{note}"
    yield from rows("Cluster", [f"{plan['cluster']} ({plan['distribution']})"])
    if plan["runbook"] == "purge":
        yield from _purge_lines(plan)
        return
    if plan["snapshot"]:
        yield from rows("Snapshot", _snapshot_rows(plan["snapshot"], now))
    elif plan["runbook"] == "cluster_reset":
        yield from rows("Source", _survivor_rows(plan))
    else:
        yield from rows("Undoes", _undone_rows(plan, now))
    if plan.get("delegate"):
        yield from _delegated_lines(plan, decision["loss"])
        return
    if plan.get("recovery"):
        yield from _recovery_lines(plan["recovery"])
    yield from rows("Hosts", _host_rows(plan, decision["agents"]))
    if changes := _node_rows(plan):
        yield from rows("Nodes", changes)
    if decision["loss"]:
        yield from loss_lines(decision["loss"])
    if plan.get("recovery"):
        yield from rows("Undo", ["None: the hosts are blank. To start again, wipe them."])
    elif plan["outage"]:
        pods = "Pods on the servers are killed." if plan["distribution"] == "rke2" else "Running pods keep running."
        yield from rows("Outage", [f"etcd and the API stop until the data is in place. {pods}"])
        yield from rows("Undo", ["Today's data is kept: lifeboat.kube.undo brings it back until you purge it."])
