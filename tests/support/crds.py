"""CRDs and their objects on a real API server, for the migration's tests and benchmark."""

import copy
import json

from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.api import in_parallel
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.resources import CRDS, Resource
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.crds import storage, versions

from tests.lab.commands import wait_for

FIELDS = {"v1": ["size"], "v2": ["size", "colour"]}


def definition(group, *names):
    """The last version is the storage version. Only v2 has spec.colour."""

    def version(name):
        spec = {"type": "object", "properties": {field: {"type": "string"} for field in FIELDS[name]}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        return {"name": name, "served": True, "storage": name == names[-1], "schema": schema}

    kind = {"kind": "Widget", "plural": "widgets"}
    return {
        "apiVersion": CRDS.api_version,
        "kind": CRDS.kind,
        "metadata": {"name": f"widgets.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": kind, "versions": list(map(version, names))},
    }


def apply(api, crd):
    """Create it or replace its spec, as a restore does, and wait until it is in force."""
    if not (live := api.update(CRDS.path_of(crd), lambda current: {**current, "spec": copy.deepcopy(crd["spec"])})):
        live = api.request("POST", CRDS.path(), crd)
    resource = versions.resource(live, versions.storage(live))
    wait_for("the CRD to be served", lambda: api.get(f"/apis/{resource.api_version}"), 60, 0.05)
    storage.await_switch(api, live, resource, 0)
    return resource


def create(api, resource, names, spec):
    def post(name):
        item = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": name}, "spec": spec}
        return api.request("POST", resource.path("default"), item)

    return in_parallel(post, names)


def widgets(group, version):
    return Resource(group, version, "widgets", "Widget", True)


def in_etcd(cluster, resource):
    """The stored bytes, which for custom resources are JSON."""
    text = cluster.etcdctl("get", "--prefix", "--print-value-only", f"/registry/{resource.group}/{resource.plural}/")
    return [json.loads(line) for line in text.splitlines() if line]


def encodings(cluster, resource):
    return {each["apiVersion"].partition("/")[2] for each in in_etcd(cluster, resource)}
