"""A `storageLocation.s3`: whether the operator can use it, and the controller's own way to it."""

from __future__ import annotations

import base64
import contextlib

from ...module_utils._errors import LifeboatError
from ...module_utils._findings import Finding, blocker
from ...module_utils._s3.check import check
from ...module_utils._types import Json
from .._evidence.s3 import overridden
from .._options import suggestion
from . import operator
from .run import Run

_FIELDS: dict[str, type] = {
    **dict.fromkeys(("endpoint", "bucketName", "region", "folder", "endpointCA"), str),
    **dict.fromkeys(("credentialSecretName", "credentialSecretNamespace"), str),
    "insecureTLSSkipVerify": bool,
    "clientConfig": dict,
}
_TYPE_NAMES = {str: "text", bool: "true or false", dict: "a mapping"}
_WHERE = "Correct lifeboat_backup_storage, or the s3 values of the rancher-backup chart."
OWN_WAY = "If only the controller's way there differs, give that in lifeboat_s3."


def _invalid(problem: str, fix: str = _WHERE) -> LifeboatError:
    return LifeboatError(f"The backups' S3 location {problem}.", fix, "backup_storage_invalid")


def given(run: Run) -> Json | None:
    """lifeboat_backup_storage, also as it stands in a Backup, under `s3`."""
    value: Json | None = run.options["backup_storage"] or None
    return value["s3"] if value and list(value) == ["s3"] and isinstance(value["s3"], dict) else value


def folder(location: Json) -> str:
    return str(location.get("folder") or "").strip("/")


def key(location: Json, filename: str) -> str:
    return f"{folder(location)}/{filename}".lstrip("/")


def url(location: Json, filename: str) -> str:
    return f"s3://{location.get('bucketName')}/{key(location, filename)}"


def validate(location: Json) -> None:
    for name, value in location.items():
        if name not in _FIELDS:
            # A typo can run a key and its value together.
            shown = name if name.replace("_", "").isalpha() and len(name) < 30 else "a field"
            raise _invalid(
                f"has {shown}, which means nothing", suggestion(name, _FIELDS) or f"It takes {', '.join(_FIELDS)}."
            )
        if value is not None and not isinstance(value, _FIELDS[name]):
            raise _invalid(f"needs {_TYPE_NAMES[_FIELDS[name]]} as {name}")
    needed = [
        "endpoint",
        "bucketName",
        *(["credentialSecretNamespace"] if location.get("credentialSecretName") else []),
    ]
    if absent := [name for name in needed if not location.get(name)]:
        raise _invalid(f"lacks {' and '.join(absent)}")
    if set("/@") & set(location["endpoint"]):
        raise _invalid("has a URL as endpoint, and the operator takes only HOST or HOST:PORT")


def _keys(run: Run, location: Json) -> Json:
    if not (name := location.get("credentialSecretName")):
        return {}
    namespace = location["credentialSecretNamespace"]
    data = operator.secret(run.api, namespace, name)
    if absent := [each for each in ("accessKey", "secretKey") if not (data or {}).get(each)]:
        problem = "does not exist" if data is None else f"lacks {' and '.join(absent)}"
        raise _invalid(
            f"names the Secret {namespace}/{name}, which {problem}", "Create it with accessKey and secretKey."
        )
    return {"access_key": data["accessKey"], "secret_key": data["secretKey"]} if data else {}


def _authority(location: Json) -> str:
    """Anything but base64 is a path in the operator's pod."""
    with contextlib.suppress(ValueError):
        if "-----BEGIN" in (text := base64.b64decode(location.get("endpointCA") or "").decode()):
            return text
    return ""


def settings(run: Run, location: Json) -> Json | None:
    """s3_info's options, with secrets. None if lifeboat_s3 is false. Raises LifeboatError."""
    validate(location)
    found = operator.find(run.api)
    own = {
        "endpoint_url": location["endpoint"],
        "aws_ca_bundle": _authority(location),
        "validate_certs": not location.get("insecureTLSSkipVerify"),
        "insecure": bool(found and found.plain_http),
        "bucket_lookup": (location.get("clientConfig") or {}).get("bucketLookup") or "auto",
        **_keys(run, location),
    }
    # One that names another bucket is there for etcd's snapshots.
    is_foreign = isinstance(run.s3, dict) and run.s3.get("bucket", location["bucketName"]) != location["bucketName"]
    if (merged := overridden(own, None if is_foreign else run.s3)) is None:
        return None
    usual = {"region": location.get("region"), "timeout": min(run.timeout, 60)}
    return {**usual, **merged, "bucket": location["bucketName"], "prefix": folder(location)}


def findings(run: Run, location: Json | None) -> list[Finding]:
    """None stands for the operator's volume."""
    if location is None:
        found = operator.find(run.api)
        if not found or found.volume:
            return []
        message = "The operator has no default storage."
        return [blocker("backup_storage_invalid", message, "Set lifeboat_backup_storage to an S3 location.")]
    try:
        own = settings(run, location)
    except LifeboatError as error:
        return [blocker(error.code, error.message, error.fix)]
    problems: list[Finding] = check(own, write=False)["findings"] if own else []
    return [{**each, "fix": f"{_WHERE} {OWN_WAY}"} for each in problems]
