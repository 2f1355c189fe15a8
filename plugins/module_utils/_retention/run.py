"""Retention on one member: its snapshot folder and, if that falls to it, the bucket."""

from __future__ import annotations

import os

from .._errors import LifeboatError, failure
from .._etcd.client import Etcd
from .._snapshot.kubernetes import object_uid
from .._types import Json, Progress
from .._walk import jobs, journal
from .._walk.workspace import Workspace
from . import proof
from .folder import Folder
from .policy import Policy
from .pruning import Pruning, Terms
from .remote import Remote


def open_sources(document: Json) -> list[Json]:
    """The snapshots that a journal's open plans restore."""
    plans = [each["plan"] for each in document["operations"] if each["state"] == "open" and each["plan"]["snapshot"]]
    return [
        {
            "plan": plan["id"],
            "names": [os.path.basename(plan["snapshot"].get(key) or "") for key in ("path", "reference")],
            "sha256": plan["snapshot"].get("sha256"),
        }
        for plan in plans
    ]


def _as_if_saved(layout: Json, prefix: str) -> Json:
    etcd = Etcd(layout["etcd"]["endpoint"])
    uid = object_uid(etcd.get(f"{prefix}/namespaces/kube-system".encode()) or b"")
    return {"cluster_uid": uid, "members": etcd.members(), "key_count": len(etcd.index())}


def _terms(order: Json) -> Terms:
    layout = order["layout"]
    saved = order["saved"] or _as_if_saved(layout, order["prefix"])
    cluster = {"name": order["cluster"], "uid": saved["cluster_uid"], "key_count": saved["key_count"]}
    return Terms(
        policy=Policy(**order["policy"]),
        label=order["label"],
        cluster={**cluster, "marks": proof.member_marks(saved["members"])},
        run=order["time"],
        # A restore may have begun since the hosts were read.
        sources=[*order["sources"], *open_sources(journal.read(Workspace(layout["state_dir"])))],
        wary=order["wary"],
        check_mode=order["check_mode"],
    )


def _prune_bucket(order: Json, terms: Terms, new_name: str | None, progress: Progress) -> Json:
    try:
        remote = Remote(order["s3"], terms.label, order["layout"]["state_dir"], progress)
    except LifeboatError as error:
        return {"where": "S3", "going": [], "held": [], "failed": [{"name": None, **failure(error)}]}
    outcome = Pruning(remote, terms, progress).run(new_name)
    if not terms.check_mode:
        remote.remember()
    return {**outcome, "keeps_versions": remote.keeps_versions}


def prune(order: Json, progress: Progress) -> Json:
    terms, new_name = _terms(order), os.path.basename(order["saved"]["path"]) if order["saved"] else None
    folder = Folder(order["folder"], order["layout"]["etcd"]["name"], order["peers"], progress)
    places = [Pruning(folder, terms, progress).run(new_name)]
    if order["s3"] is not None:
        places.append(_prune_bucket(order, terms, new_name, progress))
    return {"places": places}


def run(order: Json) -> Json:
    if order["check_mode"]:
        # A job would write its status.
        return {"result": prune(order, lambda text: None)}
    return jobs.run(
        Workspace(order["layout"]["state_dir"]),
        f"{order['run']}-prune",
        lambda progress: prune(order, progress),
        lock="save",
        timeout=order["timeout"],
        patience=order["patience"],
    )
