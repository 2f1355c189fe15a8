"""Comparing the live CRDs with older definitions. Only reads."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from ....module_utils._findings import Finding, blocker, warning
from ....module_utils._types import Json
from ..._kube.api import Api, ApiError, in_parallel
from ..._kube.resources import CRDS
from . import fields, versions

_FIELDS_NAMED = 20


@dataclass
class Conflict:
    """hidden: the status lists nothing wrong, but was edited by hand. source is the version that shows every field."""

    live: Json
    older: Json
    missing: list[str]
    hidden: bool
    target: str | None
    source: str | None
    objects: int | None = None
    sample: Json | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.live["metadata"]["name"])

    def describe(self) -> Json:
        return {
            "name": self.name,
            "stored": versions.stored(self.live),
            "missing": self.missing,
            "hidden": self.hidden,
            "objects": self.objects,
            "target": self.target,
            "dropped": dict(sorted(self.dropped.items())),
        }


def _compare(live: Json, older: Json) -> Conflict | None:
    kept = versions.by_name(older)
    # The storage version counts even if a patch has taken it out of the status.
    in_use = dict.fromkeys([*versions.stored(live), versions.storage(live)])
    missing = [name for name in in_use if name and name not in kept]
    hidden = not missing
    if hidden and versions.status_editor(live):
        missing = [name for name in versions.by_name(live) if name not in kept]
    if not missing:
        return None
    target, served = versions.common(live, older), versions.served(live)
    choices = [*reversed(missing), versions.storage(live), target, *served]
    return Conflict(live, older, missing, hidden, target, next((name for name in choices if name in served), None))


def _read(api: Api, conflict: Conflict, source: str) -> None:
    live, target = conflict.live, conflict.target
    newer = versions.resource(live, source)
    conflict.objects = None
    items = list(api.items(newer.path()))
    conflict.objects, conflict.sample = len(items), next(iter(items), None)
    converted: dict[str, Json] = {}
    if conflict.sample and versions.has_webhook(live):
        # A list may come from a cache that was filled while the webhook ran. One object comes from etcd.
        for version in versions.served(live):
            api.get(versions.resource(live, version).path_of(conflict.sample))
        if target and target in versions.served(live):
            converted = {each["metadata"]["uid"]: each for each in api.items(versions.resource(live, target).path())}
    if target:
        # The live schema prunes during the rewrite, and the older one after the rollback.
        schemas = [each for crd in (live, conflict.older) if (each := versions.pruning_schema(crd, target))]
        for item in items:
            conflict.dropped.update(fields.dropped(item, schemas, converted.get(item["metadata"]["uid"])))


def unusable(name: str, error: ApiError) -> Finding:
    """Why a CRD's objects cannot be read or written."""
    if "conversion webhook" in error.message:
        fix = f"Start the service in `kubectl get crd {name} -o jsonpath={{.spec.conversion}}`, and run this again."
        return blocker("crd_webhook_down", f"The conversion webhook of {name} is down: {error.message}", fix)
    if "invalid group/version" in error.message:
        message = f"{name} has objects in a version that was taken out of it, so they are unreadable: {error.message}"
        return blocker("crd_status_patched", message, "Apply the newer CRD again, and then run crd_migrate.")
    fix = "Correct the object, or the webhook or policy that refuses it, and run this again."
    return blocker("crd_migration_failed", f"{name} cannot be migrated: {error.message}", fix)


def _headline(conflict: Conflict) -> Finding:
    missing = ", ".join(conflict.missing)
    count = "its" if conflict.objects is None else f"its {conflict.objects}"
    if conflict.hidden:
        editor = versions.status_editor(conflict.live)
        message = f"{editor} edited the storedVersions of {conflict.name}: {count} objects may still be in {missing}."
        return warning("crd_status_patched", message, "Run lifeboat.kube.crd_migrate, which rewrites them.")
    message = f"{conflict.name} may store {count} objects as {missing}, which the older definition lacks."
    return blocker("crd_stored_version", message, "Run lifeboat.kube.crd_migrate first. Do not just patch the status.")


def _loss(conflict: Conflict) -> Finding:
    named = [f"{path} ({count})" for path, count in sorted(conflict.dropped.items())]
    rest = f" and {len(named) - _FIELDS_NAMED} more" if len(named) > _FIELDS_NAMED else ""
    listing = ", ".join(named[:_FIELDS_NAMED]) + rest
    message = f"As {conflict.target}, objects of {conflict.name} lose these fields: {listing}."
    return warning("crd_fields_dropped", message, "Keep the export that crd_migrate writes: it holds their values.")


def _examine(api: Api, conflict: Conflict) -> list[Finding]:
    found = []
    if not conflict.target:
        live, older = (", ".join(versions.by_name(crd)) for crd in (conflict.live, conflict.older))
        message = f"{conflict.name} has {live} and its older definition {older}: there is no version to migrate to."
        fix = "Go back through a release whose CRD has both, or export the objects and delete the CRD yourself."
        found.append(blocker("crd_no_common_version", message, fix))
    if not conflict.source:
        message = f"{conflict.name} serves no version, so its objects cannot be read."
        found.append(blocker("crd_migration_failed", message, f"Set `served: true` on {conflict.missing[-1]}."))
    else:
        try:
            _read(api, conflict, conflict.source)
        except ApiError as error:
            if error.code != "step_failed" and "conversion webhook" not in error.message:
                raise
            found.append(unusable(conflict.name, error))
    return [_headline(conflict), *found, *([_loss(conflict)] if conflict.dropped else [])]


def _stranded(api: Api, live: Json) -> list[Finding]:
    """After an edited status, the newer version may already have left the CRD."""
    try:
        for version in versions.served(live)[:1] if versions.status_editor(live) else ():
            list(api.items(versions.resource(live, version).path(), metadata_only=True))
    except ApiError as error:
        if "invalid group/version" in error.message:
            return [unusable(live["metadata"]["name"], error)]
        if "conversion webhook" not in error.message:
            raise
    return []


def survey(api: Api, definitions: list[Json]) -> tuple[list[Conflict], list[Finding]]:
    older = {each["metadata"]["name"]: each for each in definitions}
    conflicts, findings = [], []
    for live in filter(None, in_parallel(lambda name: api.get(CRDS.path(name=name)), sorted(older))):
        if conflict := _compare(live, older[live["metadata"]["name"]]):
            conflict.findings = _examine(api, conflict)
            conflicts.append(conflict)
        findings += conflict.findings if conflict else _stranded(api, live)
    return conflicts, findings


def find(api: Api, definitions: list[Json]) -> tuple[list[Json], list[Finding]]:
    """Return what needs a migration. `objects` is None if they cannot be listed. Raises ApiError."""
    conflicts, findings = survey(api, definitions)
    return [each.describe() for each in conflicts], findings
