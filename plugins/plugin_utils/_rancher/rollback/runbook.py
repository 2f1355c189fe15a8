"""The steps of a rollback. Each may be repeated."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ....module_utils._errors import LifeboatError
from ....module_utils._findings import blocker, warning
from ....module_utils._types import Json
from ..._codes import is_accepted
from ..._kube.resources import DEPLOYMENTS
from ..._output.text import some
from .. import backups, storage
from ..archive.reader import Archive
from ..crds import migration
from ..run import Operation, Run, Runbook, Step
from . import keys, planning, pruning, restores
from .helm import Helm
from .server import Server

# The operator leaves some objects out on purpose, but never these.
_ESSENTIAL = (
    *(f"{kind}.management.cattle.io" for kind in ("clusters", "projects", "settings", "users")),
    *("clusters.provisioning.cattle.io", "clusters.cluster.x-k8s.io", "machines.cluster.x-k8s.io"),
    "customresourcedefinitions.apiextensions.k8s.io",
)


def _server(run: Run, operation: Operation) -> Server:
    return Server(run, operation.plan["namespace"], operation.plan["release"])


def _own_name(operation: Operation) -> str:
    return f"lifeboat-{operation.plan['id']}"


def _archive(run: Run, operation: Operation) -> Archive | None:
    """None if the plan was confirmed without it."""
    planned = operation.plan["backup"]
    if not planned["sha256"]:
        return None
    found = planning.source(run, planned["reference"])
    if not found.archive or found.archive.info["sha256"] != planned["sha256"] or not found.archive.info["valid"]:
        reasons = " ".join(each["message"] for each in found.findings if each["severity"] == "blocker")
        message = f"{planned['reference']} has changed since the plan, or cannot be read. {reasons}"
        raise LifeboatError(message.strip(), "Give the same variables as before, or make a new plan.")
    return found.archive


def _is_restored(operation: Operation) -> bool:
    return "restore" in operation.results


def _quiet(run: Run, operation: Operation) -> Json:
    if not _is_restored(operation):
        keys.put_back(run.api)
        _archive(run, operation)
        others = [name for name in restores.unfinished(run.api) if name != _own_name(operation)]
        if unplanned := sorted(set(others) - set(operation.plan["ends"])):
            message = f"The Restore {unplanned[0]} was made since the plan, and would run before or after ours."
            raise LifeboatError(message, f"Run `kubectl delete restore {unplanned[0]}`, or let it finish.", "locked")
        restores.end(run, others, own=_own_name(operation))
    return {}


def _earlier_safety(run: Run, operation: Operation) -> Json | None:
    """It holds for as long as Rancher has stayed stopped. What a restore has left half done is not worth saving."""
    deployment = _server(run, operation).deployment()
    if deployment and not deployment["spec"]["replicas"]:
        for walk in filter(None, (operation, run.unfinished)):
            if "stop" in walk.results and (report := walk.results.get("safety", {}).get("report")):
                return dict(report)
    return None


def _safety(run: Run, operation: Operation) -> Json:
    if not operation.plan["in_place"] or _is_restored(operation):
        return {}
    if earlier := _earlier_safety(run, operation):
        return {"report": earlier}
    number = operation.results.get("safety", {}).get("taken", 0) + 1
    # It holds the keys of the other backups, so it is never less protected than the one that is restored.
    run.options = {**run.options, "backup_encryption_secret": operation.plan["backup"]["encryption_secret"]}
    try:
        taken = backups.take(run, f"{_own_name(operation)}-{number}-safety", safety=True)
        return {"taken": number, "report": {"safety_backup": taken}}
    except LifeboatError as error:
        if not is_accepted("safety_snapshot_failed", "", run.options["accept"]):
            fix = f"{error.fix} Or accept safety_snapshot_failed, and go on with no way back."
            raise LifeboatError(error.message, fix, "safety_snapshot_failed") from None
        run.findings.append(warning("safety_snapshot_failed", error.message, "There is no way back."))
        return {}


def _stop(run: Run, operation: Operation) -> Json:
    server = _server(run, operation)
    if _is_restored(operation) or not (deployment := server.deployment()):
        return {}
    if "stop" not in operation.results:
        earlier = run.unfinished.results.get("stop", {}) if run.unfinished else {}
        operation.results["stop"] = {"replicas": deployment["spec"]["replicas"] or earlier.get("replicas")}
        operation.save()
    server.stop()
    return {}


def _migrate(run: Run, operation: Operation) -> Json:
    names = [each["name"] for each in operation.plan["migrations"]]
    if _is_restored(operation) or not names or not (archive := _archive(run, operation)):
        return {}
    definitions = [each for each in archive.crds if each["metadata"]["name"] in names]
    # A run may be resumed from another controller, which lacks the first one's folders.
    given = run.options["export_dir"] or operation.plan["export_dir"]
    folder = os.path.join(run.working_dir, os.path.expanduser(given), operation.plan["id"])
    result = migration.migrate(run.api, definitions, folder, check_mode=False, say=run.say)
    run.findings += result["findings"]
    # A resumed run finds nothing left to migrate, so only a failure makes the list shorter.
    has_failed = any(each["severity"] == "blocker" for each in result["findings"])
    migrated = [each["name"] for each in result["migrated"]] if has_failed else names
    return {"report": {"migrated": migrated, "export_dir": folder}}


def _restore(run: Run, operation: Operation) -> Json:
    backup = operation.plan["backup"]
    spec = {"backupFilename": backup["filename"], "prune": operation.plan["in_place"]}
    if backup["location"]:
        spec["storageLocation"] = {"s3": backup["location"]}
    if backup["encryption_secret"]:
        spec["encryptionConfigSecretName"] = backup["encryption_secret"]
    keys.keep(run.api, keys.needed(run.api, [backup["location"], storage.location(run)]))
    try:
        restores.carry_out(run, _own_name(operation), spec)
    finally:
        (keys.put_back if restores.unfinished(run.api) else keys.release)(run.api)
    return {"report": {"backup": {name: backup[name] for name in ("filename", "reference", "sha256")}}}


def _compare(run: Run, operation: Operation) -> Json:
    """Before Rancher starts and changes things. "Completed" does not mean that everything is there."""
    if not (archive := _archive(run, operation)):
        return {}
    absent = pruning.difference(archive.names, pruning.present(run.api, archive.names))
    # The plan has named those that the operator leaves out for want of an owner. Helm makes the Deployments.
    absent = [each for each in absent if each not in archive.orphans and each[0] != DEPLOYMENTS.name]
    live = pruning.selected(run.api, archive.filters) if operation.plan["in_place"] else {}
    extra = [each for each in pruning.difference(live, archive.names) if each[0] in _ESSENTIAL[:-1]]
    for objects, problem in ((absent, "of the backup were not restored"), (extra, "newer than the backup remain")):
        if objects:
            ordered = sorted(objects, key=lambda each: each[0] not in _ESSENTIAL)
            names = ["/".join(filter(None, each)) for each in ordered]
            report = blocker if ordered[0][0] in _ESSENTIAL else warning
            fix = "Read the operator's log. If you can do without them, accept this."
            run.findings.append(report("verify_content", f"{len(names)} objects {problem}: {some(names, 5)}.", fix))
    return {}


def _helm(run: Run, operation: Operation) -> Json:
    plan = operation.plan
    helm = Helm(run, plan["namespace"], plan["release"])
    if plan["helm"]["chart"]:
        helm.install(plan["helm"]["chart"])
    elif plan["helm"]["revision"]:
        helm.roll_back(plan["helm"]["revision"])
    # A Deployment that was already at zero, as a failed restore leaves it, says nothing about the right count.
    return {
        "replicas": operation.results.get("stop", {}).get("replicas")
        or (helm.deployment() or {"spec": {}})["spec"].get("replicas")
        or 1
    }


def _start(run: Run, operation: Operation) -> Json:
    server, replicas = _server(run, operation), operation.results["helm"]["replicas"]
    server.scale(replicas)
    server.await_version(operation.plan["helm"]["version"], replicas)
    return {"report": {"rancher_version": operation.plan["helm"]["version"], "replicas": replicas}}


def _closing(operation: Operation) -> Iterator[str]:
    plan = operation.plan
    yield f"RESTORED and verified: {plan['id']}. Rancher {plan['helm']['version']} is ready."
    if safety := operation.results["safety"].get("report"):
        yield f"To go back, run it with lifeboat_backup={safety['safety_backup']['reference']}"
    if not plan["in_place"]:
        yield "Point Rancher's host name at this cluster, and keep the old Rancher stopped."


RUNBOOK = Runbook(
    propose=planning.propose,
    describe=planning.describe,
    steps=[
        Step("quiet", "Step 1, end other restores", _quiet, repeats=True),
        Step("safety", "Step 2, take a safety backup", _safety, repeats=True),
        Step("stop", "Step 3, stop Rancher", _stop, repeats=True),
        Step("migrate", "Step 4, migrate the CRDs", _migrate, repeats=True),
        Step("restore", "Step 5, restore", _restore),
        Step("compare", "Step 6, compare with the backup", _compare),
        Step("helm", "Step 7, roll the Helm release back", _helm),
        Step("start", "Step 8, start Rancher, and verify it", _start),
    ],
    success="restored",
    closing=_closing,
    pinned=lambda plan: {"lifeboat_backup": plan["backup"]["reference"]},
)
