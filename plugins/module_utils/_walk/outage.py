"""Steps 4 to 7: from the fence until the control plane answers again."""

from __future__ import annotations

from .._errors import LifeboatError
from .._etcd import data_dir
from .._etcd.index import CANARY_PREFIX
from .._host import systemd
from .._host.waiting import retry
from .._node import kubectl
from .._types import Json
from .context import Context
from .preparation import expect_own_data


def fence(context: Context) -> Json:
    if {"rejoin", "unfence"} & set(context.operation["steps"]):
        return {}  # Resuming: the fence has done its work, and has been lifted.
    context.progress("stopping etcd and the control plane")
    context.distribution.fence()
    if context.part["role"] == "removed":
        if kubelet := context.layout["kubelet"]:
            systemd.fence(kubelet["unit"])
            systemd.stop(kubelet["unit"], grace=2)
        context.journal.data["retired_by"] = context.journal.data["retired_by"] or context.plan["id"]
    return {}


def set_aside(context: Context) -> Json:
    context.distribution.require_fenced()
    journal, plan_id = context.journal, context.plan["id"]
    if context.part["source"]["kind"] != "in_place" and plan_id not in journal.data["aside"]:
        moves = context.distribution.set_aside(plan_id)
        kept = {plan_id: journal.data["live"] or f"before-{plan_id}"} if moves else {}
        journal.move(moves, live=None, aside={**journal.data["aside"], **kept})
    return {"path": context.distribution.aside(plan_id)["data_dir"] if plan_id in journal.data["aside"] else None}


def restore(context: Context) -> Json:
    context.distribution.require_fenced()
    journal, source = context.journal, context.part["source"]
    if source["kind"] == "in_place":
        if journal.data["live"] != source["generation"]:
            raise LifeboatError("The data has moved since the undo was planned.", "Plan the undo again.")
        return {"expected": expect_own_data(context, **data_dir.live_paths(context.layout["etcd"]))}
    if journal.data["live"] is not None:
        return {}  # Resuming: the rename was completed by the claim.
    aside = dict(journal.data["aside"])
    if source["kind"] == "snapshot":
        journal.move(context.distribution.restore(context.plan["id"]), live=context.plan["id"], aside=aside)
    else:
        generation = aside.pop(source["operation"])
        journal.move(context.distribution.put_back(source["operation"]), live=generation, aside=aside)
    return {}


def rejoin(context: Context) -> Json:
    context.distribution.rejoin()
    return {}


def quorum(context: Context) -> Json:
    etcd = context.etcd
    context.progress("waiting for etcd's quorum")
    retry(etcd.require_quorum, timeout=context.timeout, what="etcd to form a quorum", fix=_read_logs(context, "etcd"))

    def tidy() -> None:
        # A snapshot carries its alarms, under member ids that no longer exist, and they would block every write.
        if context.plan["snapshot"]:
            etcd.disarm_alarms()
        # This plan's own canary stays, if it is there: the verification must see it.
        for key in etcd.index(CANARY_PREFIX):
            if key != CANARY_PREFIX + context.plan["id"].encode():
                etcd.delete(key)

    retry(tidy, timeout=context.timeout, what="etcd to take a write", fix=_read_logs(context, "etcd"))
    return {}


def unfence(context: Context) -> Json:
    context.distribution.unfence()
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

    context.progress("waiting for the API server")
    fix = _read_logs(context, "kube-apiserver")
    retry(ready, timeout=context.timeout, what="the API server to be ready", fix=fix, pause=0.5)
    return {}


def _read_logs(context: Context, component: str) -> str:
    service = next(each for each in context.layout["services"] if each["component"] == component)
    if "unit" in service:
        return f"Read `journalctl -u {service['unit']}` on this host."
    return f"Read `journalctl -u kubelet` and /var/log/pods/kube-system_{component}-*/{component}/ on this host."
