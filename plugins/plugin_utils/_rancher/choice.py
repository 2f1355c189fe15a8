"""Which file `lifeboat_backup` means, and where the operator has it."""

from __future__ import annotations

import os
from dataclasses import dataclass

from ...module_utils._errors import LifeboatError
from ...module_utils._s3.bucket import Bucket
from ...module_utils._types import Json
from .._options import suggestion
from . import locations, operator
from .archive import filenames
from .archive.sources import split_url
from .run import Run

_LIST = "See `kubectl get backups.resources.cattle.io`, or set lifeboat_backup to a file's name or s3://BUCKET/KEY."


@dataclass(frozen=True)
class Choice:
    filename: str
    # None for the operator's volume.
    place: Json | None
    backup: Json | None = None
    local_path: str | None = None


def _missing(message: str, fix: str = _LIST) -> LifeboatError:
    return LifeboatError(message, fix, "archive_missing")


def _filename(backup: Json) -> str:
    return str(backup.get("status", {}).get("filename") or "")


def place_of(backup: Json | None, default: Json | None) -> Json | None:
    spec, status = (backup or {}).get("spec", {}), (backup or {}).get("status", {})
    own: Json | None = (spec.get("storageLocation") or {}).get("s3")
    return own or (None if status.get("storageLocation") == "PV" else default)


def _maker(backups: list[Json], filename: str) -> Json | None:
    """A recurring Backup names only its last file."""
    parts = filenames.parse(filename)
    named = (each for each in backups if parts and each["metadata"]["name"] == parts.backup)
    return next((each for each in backups if _filename(each) == filename), None) or next(named, None)


def _newest_in_bucket(run: Run, place: Json | None, backups: list[Json]) -> str:
    """For a cluster that has no Backup objects, as after a migration."""
    settings = locations.settings(run, place) if place is not None else None
    names = [each["name"] for each in Bucket(settings).list() if "/" not in each["name"]] if settings else []
    safe = {each["metadata"]["name"] for each in backups if _is_safety(each)}
    found = {
        name: parts
        for name in names
        if (parts := filenames.parse(name)) and parts.backup not in safe and not parts.backup.endswith("-safety")
    }
    if not found:
        raise _missing("There is no finished backup, other than safety backups.")
    newest: str = max(found, key=lambda name: found[name].taken)
    if len({parts.cluster_uid for parts in found.values()}) > 1:
        fix = f"Set lifeboat_backup to a file's name. The newest is {newest}."
        raise LifeboatError("The bucket's folder has backups of several clusters.", fix, "archive_ambiguous")
    return newest


def _is_safety(backup: Json) -> bool:
    return bool((backup["metadata"].get("labels") or {}).get(operator.SAFETY_LABEL) == "true")


def _latest(run: Run, backups: list[Json], default: Json | None) -> str:
    given = locations.given(run)
    done = [each for each in backups if _filename(each) and not _is_safety(each)]
    if given:
        here = locations.url(given, "")
        done = [each for each in done if locations.url(place_of(each, default) or {}, "") == here]
    if not done:
        return _newest_in_bucket(run, given or default, backups)
    return _filename(max(done, key=lambda each: (each["status"].get("lastSnapshotTs") or "", _filename(each))))


def _named(wanted: str, backups: list[Json]) -> str:
    by_name = {each["metadata"]["name"]: each for each in backups}
    if wanted in by_name:
        if filename := _filename(by_name[wanted]):
            return filename
        raise _missing(
            f"The Backup {wanted} has no file: {operator.failure(by_name[wanted]) or 'it has not finished'}."
        )
    if "/" in wanted:
        raise _missing(f"{wanted} is a path.", "Write controller:PATH, s3://BUCKET/KEY, or the file's name alone.")
    if not wanted.endswith((".gz", ".tgz", ".enc")):
        raise _missing(f"There is no Backup {wanted}.", suggestion(wanted, by_name) or _LIST)
    return wanted


def choose(run: Run, wanted: str, default: Json | None) -> Choice:
    """default is the operator's own S3 location. Raises LifeboatError."""
    backups, local_path, moved = list(run.api.items(operator.BACKUPS.path())), None, None
    if wanted.startswith("s3://"):
        bucket, key = split_url(wanted)
        folder, _, filename = key.rpartition("/")
        moved = {"bucketName": bucket, "folder": folder}
    elif wanted.startswith("controller:"):
        local_path = os.path.join(run.working_dir, os.path.expanduser(wanted.removeprefix("controller:")))
        filename = os.path.basename(local_path)
    else:
        filename = _latest(run, backups, default) if wanted == "latest" else _named(wanted, backups)
    backup = _maker(backups, filename)
    place = locations.given(run) or place_of(backup, default)
    if moved:
        if not (place := place or default):
            fix = "Set lifeboat_backup_storage, with endpoint and the credentials' Secret."
            raise LifeboatError(f"The operator has no S3 settings for {wanted}.", fix, "backup_storage_invalid")
        place = place if locations.url(place, filename) == wanted else {**place, **moved}
    return Choice(filename, place, backup, local_path)
