"""A small Helm chart with the names, labels and versions of Rancher's."""

from __future__ import annotations

import json
from pathlib import Path

import yaml

from tests.lab.files import write
from tests.lab.rancher.api import Json
from tests.lab.rancher.objects import REGISTRY, binding, new

HOSTNAME = "rancher.example.invalid"
_LABELS = {
    "app": "rancher",
    "chart": "rancher-{{ .Chart.Version }}",
    "heritage": "{{ .Release.Service }}",
    "release": "{{ .Release.Name }}",
}


def write_chart(folder: Path, version: str) -> Path:
    about = {"apiVersion": "v2", "name": "rancher", "version": version.removeprefix("v"), "appVersion": version}
    write(folder / "Chart.yaml", yaml.safe_dump(about))
    write(folder / "values.yaml", yaml.safe_dump({"hostname": HOSTNAME, "replicas": 3}))
    for body in _templates():
        text = json.dumps(body, indent=2).replace('"REPLICAS"', "{{ .Values.replicas }}")
        write(folder / "templates" / f"{body['kind'].lower()}.yaml", text + "\n")
    return folder


def _templates() -> list[Json]:
    container = {"name": "rancher", "image": REGISTRY + "/rancher/rancher:{{ .Chart.AppVersion }}"}
    deployment = {
        "replicas": "REPLICAS",
        "selector": {"matchLabels": {"app": "rancher"}},
        "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}},
        "template": {
            "metadata": {"labels": {"app": "rancher", "release": _LABELS["release"]}},
            "spec": {"serviceAccountName": "rancher", "containers": [container]},
        },
    }
    account = {"kind": "ServiceAccount", "name": "rancher", "namespace": "{{ .Release.Namespace }}"}
    service = {"selector": {"app": "rancher"}, "ports": [{"name": "http", "port": 80}]}
    route = {"pathType": "ImplementationSpecific", "backend": {"service": {"name": "rancher", "port": {"number": 80}}}}
    ingress = {"rules": [{"host": "{{ .Values.hostname }}", "http": {"paths": [route]}}]}
    return [
        new("v1", "ServiceAccount", "rancher", labels=_LABELS),
        binding("rancher", "cluster-admin", account, labels=_LABELS),
        new("apps/v1", "Deployment", "rancher", labels=_LABELS, spec=deployment),
        new("v1", "Service", "rancher", labels=_LABELS, spec=service),
        new("networking.k8s.io/v1", "Ingress", "rancher", labels=_LABELS, spec=ingress),
    ]
