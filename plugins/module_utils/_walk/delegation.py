"""The steps around a restore that Rancher or `rke` carries out. Both destroy first, so the data is copied before."""

from __future__ import annotations

import contextlib
import os

from .._errors import LifeboatError
from .._etcd.client import Etcd
from .._etcd.grpc import EtcdError
from .._host import files
from .._host.waiting import retry
from .._node.saving import save_verified
from .._types import Json
from .context import Context

_COPY_ATTEMPTS = 3


def _save_again(context: Context) -> None:
    """`rke` failed late, and starts over on a cluster that may have taken writes since."""
    with contextlib.suppress(EtcdError):
        context.etcd.require_quorum()
        path = context.workspace.spare_snapshot(context.plan["id"])
        save_verified(context.layout, path, {"cluster": context.plan["cluster"]}, context.progress)


def place(context: Context) -> Json:
    steps = context.operation["steps"]
    if context.inputs.get("is_under_way") or "adopt" in steps:
        return {}
    if "cede" in steps and context.plan["delegate"] == "rke":
        _save_again(context)
    context.progress("putting the verified copy in place")
    context.delegating.place(context.plan, context.host, context.workspace.staged_snapshot(context.plan["id"]))
    return {}


def _copy(source: str, destination: str) -> None:
    """A running etcd deletes old log files meanwhile."""
    for attempts_left in reversed(range(_COPY_ATTEMPTS)):
        files.remove(destination)
        try:
            return files.copy_tree(source, destination)
        except OSError as error:
            if not attempts_left:
                raise LifeboatError(f"Cannot copy {source}: {str(error)[:300]}", "Check the disk.") from None
    return None


def keep(context: Context) -> Json:
    if "place" in context.operation["steps"]:
        context.delegating.check_placed(context.plan, context.host)
    folder = files.make_folder(context.workspace.kept(context.plan["id"]))
    for name, path in context.delegating.at_risk().items():
        if os.path.exists(path):
            context.progress(f"copying {path}")
            _copy(path, os.path.join(folder, name))
    if state := context.inputs.get("rke_state"):
        files.write_atomically(os.path.join(folder, "cluster.rkestate"), state.encode())
    return {"path": folder}


def cede(context: Context) -> Json:
    """Its entry in the journal says that from now on the other tool may have stopped anything."""
    return {}


def adopt(context: Context) -> Json:
    """Note what the verification must find."""
    # `rke` has made a new container, perhaps at another address.
    etcd = Etcd((context.layout.get("rke1", {}).get("next_etcd") or context.layout["etcd"])["endpoint"])
    fix = context.inspected.log_advice("etcd")
    retry(etcd.require_quorum, timeout=context.timeout, what="etcd to form a quorum", fix=fix, pause=0.3)
    revision = context.result("stage")["revision"]
    return {"expected": {"cluster_id": etcd.status()["cluster_id"], "revision": revision}}
