"""The rancher-backup operator: its Deployment, its log, its Secrets and its objects' conditions."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import time
from dataclasses import dataclass

from ...module_utils._errors import LifeboatError
from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from .._kube.api import Api, ApiError
from .._kube.resources import CRDS, DEPLOYMENTS, PODS, SECRETS, Resource
from .._output.text import printable
from .archive.keys import Keys
from .run import Run

NAMESPACE = "cattle-resources-system"
BACKUPS = Resource("resources.cattle.io", "v1", "backups", "Backup")
RESOURCE_SETS = Resource("resources.cattle.io", "v1", "resourcesets", "ResourceSet")
SAFETY_LABEL = "lifeboat.kube/safety"
VOLUME = "/var/lib/backups"
_LABEL = "resources.cattle.io/operator=backup-restore"
_ENCRYPTION_KEY = "encryption-provider-config.yaml"
_MERGES_SINCE = (9, 0, 2)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_TROUBLE = re.compile(r"\b(ERRO|FATA|PANI)|\b(error|fatal|panic)\b", re.IGNORECASE)
# At these levels it logs keys and whole objects.
_VERBOSE = re.compile(r"^(DEBU|TRAC)|level=(debug|trace)")


@dataclass(frozen=True)
class Operator:
    # Empty if the image's tag is no version.
    version: tuple[int, ...]
    version_text: str
    ready: bool
    # The default storage: a `storageLocation.s3`, or a volume, or neither.
    s3: Json | None
    volume: bool
    # In its development mode it reaches S3 without TLS.
    plain_http: bool = False

    @property
    def merges_crd_versions(self) -> bool:
        return self.version >= _MERGES_SINCE


def secret(api: Api, namespace: str, name: str) -> dict[str, str] | None:
    if not (found := api.get(SECRETS.path(namespace, name))):
        return None
    return {key: base64.b64decode(value).decode(errors="replace") for key, value in (found.get("data") or {}).items()}


def _deployment(api: Api) -> Json | None:
    labelled = next(api.items(DEPLOYMENTS.path(NAMESPACE), labels=_LABEL), None)
    return labelled or api.get(DEPLOYMENTS.path(NAMESPACE, "rancher-backup"))


def _default_s3(api: Api, name: str) -> Json:
    """The chart keeps it in a Secret, as text."""
    location: Json = dict(secret(api, NAMESPACE, name) or {})
    if "insecureTLSSkipVerify" in location:
        location["insecureTLSSkipVerify"] = location["insecureTLSSkipVerify"].lower() == "true"
    with contextlib.suppress(KeyError, ValueError):
        location["clientConfig"] = json.loads(location.pop("clientConfig"))
    return location


def find(api: Api) -> Operator | None:
    if not (deployment := _deployment(api)):
        return None
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    environment = {each["name"]: each.get("value") for each in container.get("env") or []}
    tag = container["image"].partition("@")[0].rpartition("/")[2].partition(":")[2]
    volume = bool(environment.get("DEFAULT_PERSISTENCE_ENABLED"))
    s3_secret = None if volume else environment.get("DEFAULT_S3_BACKUP_STORAGE_LOCATION")
    return Operator(
        version=parse_version(tag),
        version_text=tag or "unknown",
        ready=bool(deployment.get("status", {}).get("readyReplicas")),
        s3=_default_s3(api, s3_secret) if s3_secret else None,
        volume=volume,
        plain_http=bool(environment.get("CATTLE_DEV_MODE")),
    )


def operator_findings(run: Run) -> list[Finding]:
    found = find(run.api)
    if not found or not run.api.get(CRDS.path(name=BACKUPS.name)):
        message = f"The rancher-backup operator, or its CRDs, are not installed in {NAMESPACE}."
        fix = "Install the charts rancher-backup-crd and rancher-backup, or check lifeboat_kubeconfig."
        return [blocker("operator_missing", message, fix)]
    if not found.ready:
        fix = f"See `kubectl -n {NAMESPACE} describe pods`."
        return [blocker("operator_not_running", "The rancher-backup operator has no ready pod.", fix)]
    return []


def pod(api: Api) -> Json | None:
    """The newest of those that run, else of the others."""
    if not (deployment := _deployment(api)):
        return None
    labels = ",".join(
        f"{name}={value}" for name, value in deployment["spec"]["selector"].get("matchLabels", {}).items()
    )
    return max(
        api.items(PODS.path(NAMESPACE), labels=labels),
        key=lambda each: (each.get("status", {}).get("phase") == "Running", each["metadata"]["creationTimestamp"]),
        default=None,
    )


def log_lines(api: Api, since: float | None, limit: int) -> list[str]:
    """Its last errors since that time, else its last lines. A log that cannot be read gives a line that says so."""
    by_hand = f"See `kubectl -n {NAMESPACE} logs deployment/rancher-backup`."
    try:
        if not (found := pod(api)):
            return [f"The operator has no pod. {by_hand}"]
        query = {
            "container": found["spec"]["containers"][0]["name"],
            "tailLines": 5000,
            "sinceSeconds": None if since is None else max(int(time.time() - since), 0) + 1,
        }
        log = api.send("GET", f"{PODS.path_of(found)}/log", query=query, accept="*/*", timeout=0)
    except ApiError as error:
        return [f"The operator's log cannot be read ({error.status or 'no answer'}). {by_hand}"]
    lines = [line for line in _COLOUR.sub("", log.decode(errors="replace")).splitlines() if not _VERBOSE.search(line)]
    # Each retry repeats them, with another time.
    distinct = {re.sub(r"\d[\d/:TZ. -]{14,}", "", line): line for line in list(filter(_TROUBLE.search, lines)) or lines}
    return [printable(line[:600]) for line in distinct.values() if line.strip()][-limit:]


def failure(resource: Json) -> str | None:
    """The operator never gives up: this condition is all that tells a failure from work in progress."""
    for condition in resource.get("status", {}).get("conditions") or []:
        if condition.get("type") == "Reconciling" and condition.get("status") == "False":
            return str(condition.get("message") or condition.get("reason") or "an error")
    return None


def encryption_config(run: Run, secret_name: str) -> str:
    """Secret. Raises LifeboatError unless the operator could use it."""
    data = secret(run.api, NAMESPACE, secret_name)
    if not data or not data.get(_ENCRYPTION_KEY):
        problem = "does not exist" if data is None else f"has no key {_ENCRYPTION_KEY}"
        fix = f"Run `kubectl -n {NAMESPACE} create secret generic {secret_name} --from-file={_ENCRYPTION_KEY}`."
        raise LifeboatError(f"The Secret {NAMESPACE}/{secret_name} {problem}.", fix, "encryption_key_missing")
    Keys(data[_ENCRYPTION_KEY])
    return data[_ENCRYPTION_KEY]


def encryption_findings(run: Run, secret_name: str | None) -> list[Finding]:
    try:
        if secret_name:
            encryption_config(run, secret_name)
    except LifeboatError as error:
        return [blocker(error.code, error.message, error.fix)]
    return []
