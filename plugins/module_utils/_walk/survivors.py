"""The steps that only a cluster reset has: finding the most advanced data, and making a snapshot of it."""

from __future__ import annotations

from .._errors import LifeboatError
from .._etcd import data_dir
from .._host import files
from .._node.saving import read_sound
from .._types import Json
from .context import Context
from .preparation import expect_own_data, stage_token


def equip(context: Context) -> Json:
    staging = files.make_folder(context.workspace.staging(context.plan["id"]))
    if context.is_seeding:
        stage_token(context)
    else:
        context.building.equip(staging, context.timeout)
    return {}


def _paths(context: Context) -> Json:
    holder = context.part["source"]["operation"]
    paths = context.distribution.aside(holder) if holder else data_dir.live_paths(context.layout["etcd"])
    return {name: paths[name] for name in ("database", "wal_dir")}


def elect(context: Context) -> Json:
    """Give this member's `position`, by which the controller picks the seed. Only now does it stand still."""
    context.distribution.require_fenced()
    source = context.part["source"]
    if not source["has_data"]:
        return {"position": None, "problem": "It has none of this cluster's data."}
    if not source["operation"] and context.journal.data["live"] != source["generation"]:
        return {"position": None, "problem": "Its data has moved since the plan was made."}
    paths = _paths(context)
    try:
        revision = expect_own_data(context, **paths)["revision"]
    except LifeboatError as error:
        return {"position": None, "problem": error.message}
    size = files.tree_size(paths["database"])
    return {"position": [data_dir.committed(paths["wal_dir"]), revision], "revision": revision, "size": size}


def capture(context: Context) -> Json:
    if not context.is_seed:
        return {}
    context.distribution.require_fenced()
    plan = context.plan
    path = context.workspace.captured_snapshot(plan["id"])
    context.progress("copying this member's data")
    timeout = context.timeout + context.result("elect")["size"] / 1e7
    context.building.capture(_paths(context), context.workspace.staging(plan["id"]), path, timeout)
    info = read_sound(path, plan["max_unpacked_size"]).info
    facts = ("sha256", "size", "unpacked_size", "compression", "has_checksum", "revision")
    return {"snapshot": {"host": context.host, "path": path, **{name: info[name] for name in facts}}}
