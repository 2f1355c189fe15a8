"""Having the operator take a backup, and proving that it is one."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ...module_utils._errors import LifeboatError
from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._types import Json
from .._codes import blockers, settle
from .._kube.api import ApiError
from .._kube.resources import CRDS, Resource
from . import locations, operator, storage
from .archive.contents import MACHINES, SETTINGS
from .archive.gaps import MACHINES_FIX
from .archive.reader import Archive
from .choice import Choice, place_of
from .operator import BACKUPS, RESOURCE_SETS
from .run import Run

# The second is the only one before operator v7.
_FULL_SETS = ("rancher-resource-set-full", "rancher-resource-set")
_BASIC_SET = "rancher-resource-set-basic"
_ESSENTIAL = (SETTINGS, "clusters.management.cattle.io", "clusters.provisioning.cattle.io", MACHINES)
_UNUSABLE = ("archive_missing", "archive_corrupt", "archive_repacked", "archive_too_large", "encryption_key_missing")
_LOG_LINES = 8
_REPEAT_AFTER = 15


def resource_set(run: Run) -> str:
    present = sorted(each["metadata"]["name"] for each in run.api.items(RESOURCE_SETS.path(), metadata_only=True))
    wanted = [run.options["backup_resource_set"]] if run.options["backup_resource_set"] else _FULL_SETS
    if chosen := next((name for name in wanted if name in present), None):
        return str(chosen)
    fix = f"Set lifeboat_backup_resource_set to one of {', '.join(present)}." if present else "Install rancher-backup."
    raise LifeboatError(f"There is no ResourceSet {wanted[0]}.", fix, "backup_resource_set_missing")


def _set_findings(run: Run) -> Iterator[Finding]:
    try:
        chosen = resource_set(run)
    except LifeboatError as error:
        yield blocker(error.code, error.message, error.fix)
        return
    if chosen == _BASIC_SET:
        message = f"{chosen} holds no Secrets, so a restore brings back no cluster's token or plan."
        yield warning("backup_without_secrets", message, "Unset lifeboat_backup_resource_set.")
    elif not run.options["backup_encryption_secret"]:
        message = "The archive will hold Rancher's Secrets in the clear."
        yield info("backup_unencrypted", message, "Set lifeboat_backup_encryption_secret.")


def checks(run: Run) -> list[Finding]:
    found = operator.operator_findings(run)
    if any(each["code"] == "operator_missing" for each in found):
        return found
    found += [*_set_findings(run), *operator.encryption_findings(run, run.options["backup_encryption_secret"])]
    return found + storage.location_findings(run, storage.location(run))


def _create(run: Run, name: str, safety: bool) -> None:
    spec: Json = {"resourceSetName": resource_set(run)}
    if given := locations.given(run):
        spec["storageLocation"] = {"s3": given}
    if secret := run.options["backup_encryption_secret"]:
        spec["encryptionConfigSecretName"] = secret
    metadata = {"name": name, "labels": {operator.SAFETY_LABEL: "true"} if safety else {}}
    body = {"apiVersion": BACKUPS.api_version, "kind": BACKUPS.kind, "metadata": metadata, "spec": spec}
    try:
        run.api.request("POST", BACKUPS.path(), body)
    except ApiError as error:
        if error.status != 409:
            raise


def _abandon(run: Run, name: str, problem: str, fix: str, since: float) -> LifeboatError:
    lines = operator.log_lines(run.api, since, _LOG_LINES)
    run.api.delete(BACKUPS.path(name=name))
    message = "\n".join([f"{problem}. The Backup {name} is deleted, to end its retries.", *lines])
    return LifeboatError(message, fix, "backup_failed")


def _wait(run: Run, name: str) -> Json:
    since = time.time() - 60
    began = said = time.monotonic()
    while backup := run.api.get(BACKUPS.path(name=name)):
        if problem := operator.failure(backup):
            raise _abandon(run, name, f"The operator reports: {problem}", "Correct that, and run this again.", since)
        if backup.get("status", {}).get("filename") and backup["status"].get("lastSnapshotTs"):
            return backup
        if time.monotonic() - began > run.timeout:
            problem = f"The operator has not finished within {run.timeout} s"
            raise _abandon(run, name, problem, "Check its pod, or raise lifeboat_timeout.", since)
        if time.monotonic() - said >= _REPEAT_AFTER:
            said = time.monotonic()
            run.say(f"waiting for the operator ({said - began:.0f} s)")
        time.sleep(0.3)
    raise LifeboatError(f"Someone has deleted the Backup {name}.", "Find out why, and run this again.", "backup_failed")


def _existed(run: Run, resource: str, moment: str) -> bool:
    crd = run.api.get(CRDS.path(name=resource))
    served = [each for each in crd["spec"]["versions"] if each["served"]] if crd else []
    if not served:
        return False
    plural, _, group = resource.partition(".")
    # The storage version needs no conversion webhook.
    version = max(served, key=lambda each: each["storage"])["name"]
    live = run.api.items(Resource(group, version, plural).path(), metadata_only=True)
    return any(each["metadata"]["creationTimestamp"] <= moment for each in live)


def _omissions(run: Run, archive: Archive, backup: Json) -> Iterator[Finding]:
    """The operator passes over a selector whose API version is not served, and still reports success."""
    for resource in _ESSENTIAL:
        if resource not in archive.names and _existed(run, resource, backup["metadata"]["creationTimestamp"]):
            fix = (
                MACHINES_FIX if resource == MACHINES else f"Check the ResourceSet {backup['spec']['resourceSetName']}."
            )
            yield blocker("archive_incomplete", f"The cluster has {resource}, and the new backup has none.", fix)


def _judged(source: storage.Source, safety: bool) -> Iterator[Finding]:
    """A file that is out of reach, or hard to restore elsewhere, is still a backup. A way back must be proven."""
    for finding in source.findings:
        is_mild = finding["code"] == "archive_crd_invalid" or not (safety or source.archive)
        yield warning(finding["code"], finding["message"], finding["fix"]) if is_mild else finding


def take(run: Run, name: str, *, safety: bool) -> Json:
    """A Backup of that name is adopted. Raises LifeboatError if there is no usable file in the end."""
    if not run.api.get(BACKUPS.path(name=name)):
        _create(run, name, safety)
    backup, found = _wait(run, name), operator.find(run.api)
    choice = Choice(backup["status"]["filename"], place_of(backup, found.s3 if found else None))
    source = storage.examine(run, choice, backup["spec"].get("encryptionConfigSecretName") or None)
    if bad := next((each for each in source.findings if each["code"] in _UNUSABLE), None):
        # Otherwise `latest` would mean it, and a resumed run would adopt it.
        run.api.delete(BACKUPS.path(name=name))
        message = f"The operator reports success, but {source.reference} is of no use. {bad['message']}"
        fix = bad["fix"] if bad["code"] == "archive_too_large" else "Check the storage, and run this again."
        raise LifeboatError(message, fix, bad["code"])
    archive = source.archive
    problems = [*_judged(source, safety), *(_omissions(run, archive, backup) if archive else [])]
    run.findings += problems
    if blockers(settle(problems, run.options["accept"])):
        run.api.delete(BACKUPS.path(name=name))
    return {
        "name": name,
        "filename": source.filename,
        "reference": source.reference,
        "sha256": archive.info["sha256"] if archive else None,
        "verified": bool(archive) and all(each["severity"] != "blocker" for each in problems),
        "rancher_version": archive.info["rancher_version"] if archive else None,
    }
