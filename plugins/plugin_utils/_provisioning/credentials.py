"""The token and the S3 settings with which Rancher would restore. Secret."""

from __future__ import annotations

import base64

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json
from .._evidence import s3
from .._kube.api import Api
from .._kube.resources import SECRETS
from .resources import CLUSTERS

# Each setting's field in a record, and its default's in a cloud credential.
_FIELDS = {
    "bucket": ("bucket", "defaultBucket"),
    "endpoint": ("endpoint", "defaultEndpoint"),
    "endpoint-ca": ("endpointCA", "defaultEndpointCA"),
    "folder": ("folder", "defaultFolder"),
    "region": ("region", "defaultRegion"),
    "access-key": ("", "accessKey"),
    "secret-key": ("", "secretKey"),
}


def _entries(api: Api, namespace: str, name: str) -> dict[str, str] | None:
    secret = api.get(SECRETS.path(namespace, name))
    stored = (secret or {}).get("data") or {}
    return {key: base64.b64decode(value).decode(errors="replace") for key, value in stored.items()} if secret else None


def token(api: Api, cluster: Json) -> str:
    name = f"{cluster['name']}-rke-state"
    if found := (_entries(api, cluster["namespace"], name) or {}).get("serverToken"):
        return found
    message = f"The Secret {cluster['namespace']}/{name} has no serverToken, so Rancher would make up a new one."
    raise LifeboatError(message, "Put the cluster's server token back into it.", "token_mismatch")


def _credential(api: Api, cluster: Json, name: str | None) -> dict[str, str]:
    if not name:
        spec = api.request("GET", CLUSTERS.path(cluster["namespace"], cluster["name"]))["spec"]["rkeConfig"]
        name = ((spec.get("etcd") or {}).get("s3") or {}).get("cloudCredentialName")
    if not name:
        return {}
    namespace, _, own = name.rpartition(":")
    if (entries := _entries(api, namespace or cluster["namespace"], own)) is None:
        fix = "Create it again, or restore a local snapshot."
        raise LifeboatError(f"The cloud credential {name} does not exist.", fix, "s3_settings_invalid")
    return {key.rpartition("-")[2]: value for key, value in entries.items()}


def bucket(api: Api, cluster: Json, recorded: Json) -> Json:
    """recorded is a record's `s3`. The cluster's own settings of today count only for the credential's name."""
    credential = _credential(api, cluster, recorded.get("cloudCredentialName"))
    values = {name: recorded.get(field) or credential.get(default, "") for name, (field, default) in _FIELDS.items()}
    skips = recorded.get("skipSSLVerify") or credential.get("defaultSkipSSLVerify") == "true"
    return s3.from_secret(
        {f"etcd-s3-{name}": value for name, value in {**values, "skip-ssl-verify": str(skips)}.items()}
    )
