"""Steps 4 to 6: from the fence until the new data is in place."""

from __future__ import annotations

from .._errors import LifeboatError
from .._etcd import data_dir
from .._types import Json
from .context import Context
from .preparation import expect_own_data


def fence(context: Context) -> Json:
    if {"rejoin", "attach", "unfence"} & set(context.operation["steps"]):
        return {}  # Resuming: the fence has done its work, and has been lifted.
    context.progress("stopping etcd and the control plane")
    context.distribution.fence()
    if context.part["role"] == "removed":
        context.distribution.retire()
        context.journal.data["retired_by"] = context.journal.data["retired_by"] or context.plan["id"]
    return {}


def set_aside(context: Context) -> Json:
    context.distribution.require_fenced()
    journal, plan_id = context.journal, context.plan["id"]
    if context.part["source"]["kind"] != "in_place" and plan_id not in journal.data["aside"]:
        moves = context.distribution.set_aside(plan_id)
        kept = {plan_id: journal.data["live"] or f"before-{plan_id}"} if moves else {}
        journal.move(moves, live=None, aside={**journal.data["aside"], **kept})
    is_kept = context.layout["etcd"] and plan_id in journal.data["aside"]
    return {"path": context.distribution.aside(plan_id)["data_dir"] if is_kept else None}


def _found(context: Context) -> None:
    """The staged copy and the old data stay as they are, so an attempt that was cut off starts again from them."""
    plan, workspace = context.plan, context.workspace
    context.seeding.clear(plan["id"])
    if not context.is_seed:
        return
    context.progress("resetting the cluster")
    log, token = workspace.reset_log(plan["id"]), workspace.staged_token(plan["id"])
    # The reset reports no progress. Allow it 10 MB a second.
    timeout = context.timeout + _prepared(context)["size"] / 1e7
    if plan["snapshot"]:
        context.seeding.found_from_snapshot(plan["id"], workspace.staged_snapshot(plan["id"]), token, log, timeout)
    else:
        holder = context.part["source"]["operation"] or plan["id"]
        context.seeding.found_from_data(plan["id"], holder, token, log, timeout)
    if not context.seeding.has_data():
        raise LifeboatError("The reset reported success, but left no data.", f"Read {log}.", "reset_failed")


def _prepared(context: Context) -> Json:
    return context.result("stage" if context.plan["snapshot"] else "elect")


def restore(context: Context) -> Json:
    context.distribution.require_fenced()
    journal, source, plan_id = context.journal, context.part["source"], context.plan["id"]
    if source["kind"] == "in_place":
        if journal.data["live"] != source["generation"]:
            raise LifeboatError("The data has moved since the undo was planned.", "Plan the undo again.")
        return {"expected": expect_own_data(context, **data_dir.live_paths(context.layout["etcd"]))}
    aside = dict(journal.data["aside"])
    if journal.data["live"] is not None:
        pass  # Resuming: the rename was completed by the claim.
    elif source["kind"] == "aside":
        generation = aside.pop(source["operation"])
        journal.move(context.distribution.put_back(source["operation"]), live=generation, aside=aside)
    elif context.is_seeding:
        _found(context)
        journal.move([], live=plan_id, aside=aside)
    else:
        journal.move(context.building.restore(plan_id), live=plan_id, aside=aside)
    if context.is_seeding and context.is_seed:
        identity = data_dir.identity(data_dir.live_paths(context.layout["etcd"])["wal_dir"]) or {}
        return {"expected": {"cluster_id": identity["cluster_id"], "revision": _prepared(context)["revision"]}}
    return {}
