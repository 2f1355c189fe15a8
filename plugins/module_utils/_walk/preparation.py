"""Steps 2 and 3: everything that can be done while the cluster still serves."""

from __future__ import annotations

import contextlib
import hashlib
import os

from .._distributions.rke1 import archive
from .._errors import LifeboatError
from .._etcd import data_dir, index
from .._etcd.grpc import EtcdError
from .._host import files
from .._node.saving import read_sound, save_verified
from .._snapshot.archive import unpack
from .._snapshot.bootstrap import fitting_password, split_token
from .._types import Json
from .context import Context


def _remember_content(context: Context, content: index.Index) -> None:
    files.make_folder(context.workspace.operation(context.plan["id"]))
    files.write_atomically(context.workspace.expected_index(context.plan["id"]), index.pack(content))


def expect_own_data(context: Context, database: str, wal_dir: str) -> Json:
    """For an undo or a cluster reset: check the old data, and note what the verification must find."""
    context.progress("checking the old data")
    fix = f"Plan the undo again, with {context.host} in lifeboat_removed."
    try:
        old = read_sound(database, context.plan["max_unpacked_size"])
    except LifeboatError as error:
        raise LifeboatError(error.message, fix, error.code) from None
    identity = data_dir.identity(wal_dir)
    if not identity:
        raise LifeboatError(f"{wal_dir} holds no log.", fix)
    _remember_content(context, old.index)
    return {"cluster_id": identity["cluster_id"], "revision": old.info["revision"]}


def _stage_state(context: Context, source: str) -> None:
    """Kept here, it outlives the controller's folder, and `rke`, which overwrites the file there."""
    wanted = context.plan["rke"]["state"]
    text = (archive.describe(source)["state"] if wanted["source"] == "snapshot" else context.inputs["rke_state"]) or ""
    if hashlib.sha256(text.encode()).hexdigest() != wanted["sha256"]:
        raise LifeboatError("The state file has changed since the plan.", "Make a new plan.", "rke_state_unusable")
    files.write_atomically(context.workspace.staged_state(context.plan["id"]), text.encode())


def _stage_snapshot(context: Context) -> Json:
    plan, wanted = context.plan, context.plan["snapshot"]
    handed_over = context.workspace.handover(plan["id"])
    source = wanted["path"] if wanted["host"] == context.host else handed_over
    staging = files.make_folder(context.workspace.staging(plan["id"]))
    staged = context.workspace.staged_snapshot(plan["id"])
    files.remove(staged)
    context.progress("copying the snapshot")
    unpack(source, staged, plan["max_unpacked_size"])
    context.progress("checking the copy")
    copy = read_sound(staged, plan["max_unpacked_size"])
    if (copy.info["sha256"] if wanted["compression"] == "none" else files.sha256(source)) != wanted["sha256"]:
        raise LifeboatError(
            f"{wanted['path']} has changed since it was planned.", "Make a new plan.", "snapshot_corrupt"
        )
    if plan.get("rke"):
        _stage_state(context, source)
    files.remove(os.path.dirname(handed_over))
    _remember_content(context, copy.index)
    if context.is_seeding:
        stage_token(context)
    if context.is_seeding or plan.get("delegate"):
        return {name: copy.info[name] for name in ("revision", "size")}
    context.progress("building the new data beside the old")
    # The tool reports no progress. Allow it 10 MB a second.
    return {"expected": context.building.prepare(plan, staged, staging, context.timeout + copy.info["size"] / 1e7)}


def stage_token(context: Context) -> None:
    """The reset would find out only after it has replaced the data."""
    token = context.inputs.get("token") or ""
    fitting = fitting_password(token, context.plan["token_hashes"]) if token else None
    if not fitting:
        raise LifeboatError("No token at hand opens the data.", "Set lifeboat_token as before.", "token_mismatch")
    # The password alone: the CA that a full token names may be about to be replaced.
    password = fitting[0] or split_token(token)[1]
    files.write_atomically(context.workspace.staged_token(context.plan["id"]), password.encode() + b"\n")


def stage(context: Context) -> Json:
    source = context.part["source"]
    if source["kind"] in ("snapshot", "survivor"):
        return _stage_snapshot(context)
    if source["kind"] == "aside":
        paths = context.distribution.aside(source["operation"])
        return {"expected": expect_own_data(context, paths["database"], paths["wal_dir"])}
    return {}


def safety(context: Context) -> Json:
    try:
        context.etcd.status()
    except EtcdError:
        return {"note": "etcd does not serve, so there is no safety snapshot."}
    plan = context.plan
    path = context.workspace.safety_snapshot(plan["id"])
    files.make_folder(os.path.dirname(path))
    result: Json = {"path": path, "canary": False}
    if context.inputs.get("again") and os.path.exists(path):
        files.rename(path, context.workspace.spare_snapshot(plan["id"]))
    try:
        if not os.path.exists(path):
            save_verified(context.layout, path, {"cluster": plan["cluster"]}, context.progress)
    except (LifeboatError, OSError) as error:
        if not context.inputs.get("optional"):
            fix = "Correct that, or add safety_snapshot_failed to lifeboat_accept: the old data is set aside anyway."
            raise LifeboatError(f"The safety snapshot failed: {error}", fix, "safety_snapshot_failed") from None
        result = {"note": f"The safety snapshot failed, as accepted: {error}", "canary": False}
    if plan["canary"]:
        # A cluster without a quorum, or out of space, takes no writes.
        with contextlib.suppress(EtcdError):
            context.etcd.require_quorum()
            context.etcd.put(index.CANARY_PREFIX + plan["id"].encode(), b"written before the fence")
            result["canary"] = True
    return result
