"""Asking Rancher for a snapshot or a restore. Any difference from its echo starts that over, so it is asked once."""

from __future__ import annotations

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json
from .._kube.api import Api
from .resources import CLUSTERS
from .state import FIELDS, normal


def next_generation(operation: Json) -> int:
    return int(max((operation[side] or {}).get("generation", 0) for side in ("request", "echo"))) + 1


def changed(operation: str, found: Json | None) -> LifeboatError:
    message = f"Someone else has changed {FIELDS[operation]} in Rancher, to {found or 'nothing'}."
    fix = "Find out who: a colleague, Terraform or Fleet. Then run again without lifeboat_confirm."
    return LifeboatError(message, fix, "rancher_request_changed")


def submit(api: Api, operation: str, order: Json) -> bool:
    """order names the cluster, and has the `request` and the one `before`. Returns whether it was new."""
    is_new = False

    def change(cluster: Json) -> Json | None:
        nonlocal is_new
        config = cluster["spec"]["rkeConfig"]
        current = normal(config.get(FIELDS[operation]))
        if current == order["request"]:
            return None
        if current != order["before"] or cluster["metadata"]["uid"] != order["uid"]:
            raise changed(operation, current)
        is_new, config[FIELDS[operation]] = True, order["request"]
        return cluster

    if not api.update(CLUSTERS.path(order["namespace"], order["name"]), change):
        raise LifeboatError(f"Rancher no longer has the cluster {order['name']}.", "", "rancher_cluster_unknown")
    return is_new
