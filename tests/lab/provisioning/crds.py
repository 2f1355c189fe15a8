"""Rancher's and Cluster API's real CRDs where they are at hand, and ones without a schema otherwise."""

from __future__ import annotations

import os
from pathlib import Path

import yaml

from tests.lab.provisioning.names import CAPI, PROVISIONING, RKE
from tests.lab.rancher.api import Json
from tests.lab.rancher.objects import crd

_KINDS = {PROVISIONING: ("Cluster",), RKE: ("RKEControlPlane", "ETCDSnapshot"), CAPI: ("Cluster", "Machine")}
_FILES = (
    "provisioning.cattle.io_clusters",
    "rke.cattle.io_rkecontrolplanes",
    "rke.cattle.io_etcdsnapshots",
    "capi-rancher-v2.6.4",
)


def definitions() -> list[Json]:
    plain = [crd("management.cattle.io", "Setting", False, {"v3": None})]
    for api_version, kinds in _KINDS.items():
        group, version = api_version.split("/")
        plain += [crd(group, kind, True, {version: None}, status=True) for kind in kinds]
    real = {each["metadata"]["name"]: each for each in _real()}
    return [real.get(each["metadata"]["name"], each) for each in plain]


def _real() -> list[Json]:
    if not (fixtures := os.environ.get("LIFEBOAT_PUBLIC_FIXTURES")):
        return []
    texts = (Path(fixtures, f"crds/{name}.yaml").read_text() for name in _FILES)
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [document for text in texts for document in yaml.load_all(text, loader) if document]
