"""What is asked of Rancher before the hosts are looked at."""

from __future__ import annotations

import posixpath

from ...module_utils._errors import LifeboatError, failure
from ...module_utils._node.offsite import SCHEME
from ...module_utils._types import Json
from .._kube.api import Api
from . import credentials, records, state
from .resources import SETTINGS


def _source(api: Api, cluster: Json, record: Json) -> tuple[str, Json | None]:
    """Return the value of lifeboat_snapshot that finds the record's file, and its S3 settings."""
    if record["s3"]:
        settings = credentials.bucket(api, cluster, record["s3"])
        return SCHEME + posixpath.join(settings["bucket"], settings["prefix"].strip("/"), record["file"]), settings
    # If its machine has gone, a copy may be elsewhere.
    return record["location"] if record["machine"] and record["location"].startswith("/") else record["file"], None


def _for_restore(api: Api, cluster: Json, wanted: str | None, secrets: Json) -> Json:
    secrets["token"] = credentials.token(api, cluster)
    if not (record := records.choose(api, cluster, wanted)):
        return {}
    source, secrets["s3"] = _source(api, cluster, record)
    spec = records.saved_spec(record.pop("metadata")) or {}
    return {"record": {**record, "s3": bool(record["s3"]), "version": spec.get("kubernetesVersion")}, "source": source}


def gather(api: Api, options: Json, *, restores: bool) -> tuple[Json, Json]:
    """Return the evidence, and apart from it the secrets. Raises LifeboatError."""
    cluster = state.read(api, options["rancher_cluster"])
    del cluster["conditions"]
    cluster["version"] = (api.get(SETTINGS.path(name="server-version")) or {}).get("value")
    evidence = {**cluster, "record": None, "source": options["snapshot"], "problem": None}
    secrets: Json = {}
    try:
        if restores:
            evidence.update(_for_restore(api, cluster, options["snapshot"], secrets))
        else:
            secrets["token"] = credentials.token(api, cluster)
    except LifeboatError as error:
        # It must not keep a run from attaching to the restore in progress.
        evidence["problem"] = failure(error)
    return evidence, secrets
