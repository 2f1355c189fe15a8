"""Moving objects to a version that the older CRD has. It keeps no state: until the last write, the conflict shows."""

from __future__ import annotations

import os
from collections.abc import Callable

from ....module_utils._errors import LifeboatError
from ....module_utils._findings import Finding, blocker
from ....module_utils._types import Json
from ..._kube.api import MERGE_PATCH, Api, ApiError
from . import conflicts, export, rewrite, storage, versions
from .conflicts import Conflict


def _rehearse(api: Api, conflict: Conflict) -> list[Finding]:
    """A dry run on one object shows a dead admission webhook, or a lack of rights."""
    if not conflict.sample or not conflict.source or any(e["code"] == "crd_webhook_down" for e in conflict.findings):
        return []
    is_served = conflict.target in versions.served(conflict.live)
    resource = versions.resource(conflict.live, conflict.target if conflict.target and is_served else conflict.source)
    try:
        api.send("PATCH", resource.path_of(conflict.sample), {}, query={"dryRun": "All"}, content_type=MERGE_PATCH)
    except ApiError as error:
        if error.status != 404 and "does not support dry run" not in error.message:
            return [_failure(conflict, error)]
    return []


def _failure(conflict: Conflict, error: LifeboatError) -> Finding:
    if isinstance(error, ApiError) and error.code != "api_unreachable":
        finding = conflicts.unusable(conflict.name, error)
    else:
        finding = blocker("crd_migration_failed", f"{conflict.name} cannot be migrated: {error.message}", error.fix)
    return {**finding, "message": f"{finding['message'].rstrip('.')}. Its status is left alone."}


def _check(api: Api, found: list[Conflict], surveyed: list[Finding], accept_field_loss: bool) -> list[Finding]:
    findings = [each for each in surveyed if each["code"] != "crd_stored_version"]
    for finding in findings:
        if finding["code"] == "crd_fields_dropped" and not accept_field_loss:
            finding["severity"], finding["fix"] = "blocker", "Remove those fields, or set accept_field_loss: true."
    return findings + [finding for conflict in found for finding in _rehearse(api, conflict)]


def _move(api: Api, conflict: Conflict, target: str, copy: export.Export, say: Callable[[str], None]) -> None:
    resource = versions.resource(conflict.live, target)
    leaving = [name for name in versions.by_name(conflict.live) if name not in versions.by_name(conflict.older)]
    alone = storage.has_one_server(api)
    crd = storage.switch(api, conflict.live, target)
    storage.await_switch(api, crd, resource, storage.SETTLE_ALONE if alone else storage.SETTLE_SEVERAL)
    earliest = rewrite.rewrite_all(api, resource, leaving, copy.catch_up, say)
    rewrite.prove(api, resource, leaving, earliest if alone else None)
    if versions.status_editor(crd) and versions.stored(crd) == [target]:
        # Only a change takes the field over from its editor, which is how the next run knows that this is done.
        storage.record(api, crd, [target, *conflict.missing])
    storage.record(api, crd, [target])


def migrate(
    api: Api,
    definitions: list[Json],
    backup_dir: str,
    *,
    check_mode: bool,
    say: Callable[[str], None],
    accept_field_loss: bool = True,
) -> Json:
    """A blocker among the findings means that it stopped. Raises LifeboatError only before any change."""
    folder = os.path.abspath(os.path.expanduser(backup_dir))
    found, surveyed = conflicts.survey(api, definitions)
    findings = _check(api, found, surveyed, accept_field_loss)
    result: Json = {"migrated": [], "findings": findings, "changed": False}
    if not found or any(each["severity"] == "blocker" for each in findings):
        return result
    export.check_folder(folder)
    for finding in findings:
        say(finding["message"])
    if check_mode:
        return {**result, "migrated": [{**each.describe(), "exports": []} for each in found], "changed": True}
    for conflict in found:
        # Without either, there was a blocker.
        source, target = str(conflict.source), str(conflict.target)
        copy = export.Export(api, versions.resource(conflict.live, source), folder)
        try:
            copy.save_all(conflict.live)
            result["changed"] = True
            say(f"{conflict.name}: {conflict.objects} objects are exported to {folder}; rewriting them as {target}")
            _move(api, conflict, target, copy, say)
        except LifeboatError as error:
            findings.append(_failure(conflict, error))
            break
        result["migrated"].append({**conflict.describe(), "exports": copy.paths})
    return result
