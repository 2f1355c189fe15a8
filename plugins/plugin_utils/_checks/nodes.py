"""Checks of the Nodes: which differ between the restored data and today, and whose kubelet cannot be restarted."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._findings import Finding, info, warning
from ...module_utils._types import Json
from .._evidence.situation import Situation, node_names
from .members import is_control_plane


def _is_worker(node: Json) -> bool:
    return not is_control_plane(node) and "etcd" not in node["roles"]


def workers(situation: Situation) -> set[str]:
    return {name for node in filter(_is_worker, situation.nodes) for name in node_names(node)}


def gone(situation: Situation) -> list[str]:
    today = {node["name"] for node in situation.nodes} - situation.cluster.replaced_nodes
    then = situation.snapshot.get("nodes", [])
    return [node["name"] for node in then if node["name"] not in today and not situation.host_of_node(node)]


def differences(situation: Situation, deleted: list[str]) -> Iterator[Finding]:
    then = {node["name"]: node for node in situation.snapshot["nodes"]}
    for name in gone(situation):
        if name in deleted:
            yield info("node_gone", "This Node no longer exists, and is deleted again.", "Check the plan's list.", name)
        else:
            message = "This Node no longer exists, and comes back."
            yield warning("node_gone", message, "Delete it afterwards with kubectl.", name)
    for node in situation.present.get("nodes", []):
        if node["name"] not in then:
            message = "This Node joined later. Its kubelet registers again, without labels or taints added since."
            yield warning("node_new", message, "Label and taint it again afterwards.", node["name"])
        elif node["uid"] != then[node["name"]]["uid"]:
            message = "This Node was registered anew since, and gets back its old labels, taints and pod CIDR."
            yield warning("node_replaced", message, "Check its pod network afterwards.", node["name"])


def unreachable_agents(situation: Situation, excused: list[str]) -> Iterator[Finding]:
    for node in situation.nodes:
        if node["name"] not in excused and _is_worker(node) and not situation.host_of_node(node):
            host = situation.unread_host(node_names(node))
            message = (
                "Its kubelet cannot be restarted from this play. The servers go ahead, and the run fails at the end."
            )
            fix = "Bring it into the play, or name it in lifeboat_powered_off if it is off."
            yield warning("agent_unreachable", message, fix, host.name if host else node["name"])
