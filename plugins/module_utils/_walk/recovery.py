"""Step 7: from the first start of etcd until the control plane answers again."""

from __future__ import annotations

from collections.abc import Callable

from .._errors import LifeboatError
from .._etcd.index import CANARY_PREFIX
from .._findings import warning
from .._host import systemd
from .._host.waiting import retry
from .._node import kubectl
from .._types import Json
from .context import Context


def rejoin(context: Context) -> Json:
    # One that had joined before an interruption may be needed for the seed's quorum.
    if not context.joins or context.seeding.has_data():
        context.distribution.rejoin(context.inputs.get("own_token"), alone=context.is_seed)
    return {}


def _tidy(context: Context) -> None:
    etcd, plan = context.etcd, context.plan
    # A snapshot carries its alarms, under member ids that no longer exist, and they would block every write.
    if plan["runbook"] != "undo":
        etcd.disarm_alarms()
    # This plan's own canary stays, if it is there: the verification must see it.
    for key in etcd.index(CANARY_PREFIX):
        if key != CANARY_PREFIX + plan["id"].encode():
            etcd.delete(key)
    # Not through the API, which may need the very host that is being turned away.
    for key in map(str.encode, plan.get("stale_passwords", {}).values()):
        created = etcd.index(key).get(key)
        if created and created[0] <= plan["snapshot"]["revision"]:
            etcd.delete(key)


def quorum(context: Context) -> Json:
    if context.part["role"] == "member" and context.joins:
        return {}
    context.progress("waiting for etcd's quorum")
    _await(context, context.etcd.require_quorum, "etcd to form a quorum", "etcd")
    _await(context, lambda: _tidy(context), "etcd to take a write", "etcd")
    return {"serves": True}


def attach(context: Context) -> Json:
    """A server with no etcd. It is not waited for: an etcd-only server is not ready without it, nor it without one."""
    context.seeding.join(context.plan["id"], context.inputs["own_token"], context.inputs["cluster"])
    return {}


def join(context: Context) -> Json:
    if not context.joins:
        return {}
    cluster = context.inputs["cluster"]
    context.progress(f"joining {cluster['url']}")
    context.seeding.join(context.plan["id"], context.inputs["own_token"], cluster)

    def votes() -> None:
        status = context.etcd.status()
        if status["cluster_id"] != cluster["cluster_id"]:
            raise LifeboatError(f"It serves cluster {status['cluster_id']}, not {cluster['cluster_id']}.")
        context.etcd.require_quorum()
        if any(each["is_learner"] for each in context.etcd.members() if each["id"] == status["member_id"]):
            raise LifeboatError("It is still a learner.")

    _await(context, votes, "this server to become a voting member", "etcd")
    return {}


def unfence(context: Context) -> Json:
    context.progress("waiting for the control plane")
    context.distribution.unfence(context.timeout)
    if kubelet := context.layout["kubelet"]:
        systemd.unfence(kubelet["unit"])
    context.journal.data["retired_by"] = None
    apiserver = context.layout["apiserver"]
    if not apiserver:
        return {}

    def ready() -> None:
        if not kubectl.problem(apiserver):
            kubectl.get(apiserver, "/readyz", timeout=5)
        elif not all(service["running"] for service in context.distribution.services()):
            raise LifeboatError("It does not run.")

    _await(context, ready, "the API server to be ready", "kube-apiserver")
    return {}


def prune(context: Context) -> Json:
    """A Node that stays is untidy, and no reason to stop the walk."""
    names = context.plan["delete_nodes"]
    try:
        kubectl.delete_nodes(context.layout["apiserver"], names)
    except LifeboatError as error:
        message = f"It could not be deleted: {error.message}"
        return {"findings": [warning("node_gone", message, "Delete it with kubectl.", name) for name in names]}
    return {}


def _await(context: Context, attempt: Callable[[], object], what: str, component: str) -> None:
    try:
        retry(attempt, timeout=context.timeout, what=what, fix=context.inspected.log_advice(component), pause=0.3)
    except LifeboatError as error:
        complaint = context.seeding.complaint() if context.is_seeding else ""
        raise LifeboatError(f"{error.message} {complaint}".strip(), error.fix) from None
