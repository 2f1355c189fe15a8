"""Where backups are kept, and reading the one that a run means."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._errors import LifeboatError
from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._host import files
from ...module_utils._types import Json
from .._output.text import some
from . import locations, operator, volume
from .archive import definitions, sources
from .archive.reader import Archive, as_finding, read
from .choice import Choice, choose
from .run import Run


@dataclass
class Source:
    # Empty if none was found.
    filename: str = ""
    # For a Restore's `storageLocation.s3`. None for the operator's default.
    location: Json | None = None
    encryption_secret: str | None = None
    # A value of lifeboat_backup that keeps meaning this file.
    reference: str = ""
    # None if it cannot be reached from here.
    archive: Archive | None = None
    # With the archive's own.
    findings: list[Finding] = field(default_factory=list)


def location(run: Run) -> Json | None:
    found = operator.find(run.api)
    return locations.given(run) or (found.s3 if found else None)


def location_findings(run: Run, location: Json | None) -> list[Finding]:
    return locations.findings(run, location)


def _fetch(run: Run, choice: Choice, path: str) -> None:
    limit = run.options["max_unpacked_size"]
    if choice.place is None:
        if problems := locations.findings(run, None):
            raise LifeboatError(problems[0]["message"], problems[0]["fix"], problems[0]["code"])
        volume.copy(run.api, choice.filename, path, limit)
    elif settings := locations.settings(run, choice.place):
        try:
            sources.download(settings, locations.key(choice.place, choice.filename), path, limit)
        except LifeboatError as error:
            if not error.code.startswith("s3_"):
                raise
            fix = f"Check the backups' S3 location and its Secret. {locations.OWN_WAY}"
            raise LifeboatError(error.message, fix, error.code) from None
    else:
        fix = "Unset lifeboat_s3, or accept archive_unverified."
        raise LifeboatError("lifeboat_s3 is false, so the file in the bucket is not read.", fix, "archive_unverified")


def _read(run: Run, choice: Choice, source: Source, key: str | None) -> None:
    def parse(path: str) -> Archive:
        return read(path, encryption_config=key, max_unpacked_size=run.options["max_unpacked_size"])

    source.archive = parse(choice.local_path) if choice.local_path else None
    if source.archive and not source.archive.info["valid"]:
        return
    with sources.scratch(choice.filename) as path:
        try:
            _fetch(run, choice, path)
        except LifeboatError as error:
            if source.archive and choice.place is None and error.code == "archive_unverified":
                fix = "The copy was read instead. Be sure that it is the same file."
                source.findings.append(warning(error.code, error.message, fix))
            else:
                source.findings.append(as_finding(error))
            return
        if not source.archive:
            source.archive = parse(path)
        elif files.sha256(path) != source.archive.info["sha256"]:
            message = f"{choice.local_path} is not the {choice.filename} that the operator would restore."
            source.findings.append(blocker("archive_differs", message, "Upload this copy, or name the operator's."))


def _restorable(source: Source, found: operator.Operator | None) -> list[Finding]:
    archive, problems = source.archive, []
    if not source.encryption_secret and (archive.info["encrypted"] if archive else source.filename.endswith(".enc")):
        fix = f"Set lifeboat_backup_encryption_secret to the Secret in {operator.NAMESPACE} that has its configuration."
        problems.append(blocker("encryption_key_missing", f"{source.filename} is encrypted.", fix))
    is_old = found and () < found.version < definitions.REPAIRED_SINCE
    if archive and is_old and (names := definitions.needing_repair(archive.crds)):
        message = f"This operator is too old to repair preserveUnknownFields in {some(names, 3)}."
        problems.append(blocker("archive_crd_invalid", message, "Upgrade the rancher-backup charts."))
    return problems


def examine(run: Run, choice: Choice, encryption_secret: str | None) -> Source:
    found, place = operator.find(run.api), choice.place
    stored = locations.url(place, choice.filename) if place else choice.filename
    source = Source(
        filename=choice.filename,
        location=None if found and place == found.s3 else place,
        encryption_secret=encryption_secret,
        reference=f"controller:{choice.local_path}" if choice.local_path else stored,
        findings=operator.encryption_findings(run, encryption_secret),
    )
    key = operator.encryption_config(run, encryption_secret) if encryption_secret and not source.findings else None
    _read(run, choice, source, key)
    own = source.archive.findings if source.archive else []
    source.findings += [*(each for each in own if each["code"] != "archive_encrypted"), *_restorable(source, found)]
    return source


def resolve(run: Run, wanted: str) -> Source:
    """wanted is a value of lifeboat_backup."""
    found = operator.find(run.api)
    try:
        choice = choose(run, wanted, found.s3 if found else None)
    except LifeboatError as error:
        return Source(findings=[as_finding(error)])
    own = (choice.backup or {}).get("spec", {}).get("encryptionConfigSecretName")
    return examine(run, choice, run.options["backup_encryption_secret"] or own or None)
