"""What a real kube-apiserver stores, with kubectl as the oracle."""

from __future__ import annotations

import hashlib
import json
import ssl

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.kubernetes import classify, parse_node
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_snapshot

from tests.lab import tools
from tests.lab.commands import wait_for
from tests.lab.loopback import LoopbackCluster
from tests.lab.pki import Authority
from tests.unit.snapshot.checks import codes

ROOT_CAS = [Authority(name).own.cert for name in ("old", "new")]


def item(api, kind, name, namespace=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


def node(name, address, system, *roles):
    status = {
        "addresses": [{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": name}],
        "nodeInfo": {"operatingSystem": system, "kubeletVersion": "v1.34.3"},
    }
    return item("v1", "Node", name, labels={f"node-role.kubernetes.io/{role}": "" for role in roles}, status=status)


def crd(kind, scope):
    schema = {"openAPIV3Schema": {"type": "object"}}
    versions = [{"name": name, "served": True, "storage": name == "v1", "schema": schema} for name in ("v1", "v2")]
    plural = kind.lower() + "s"
    spec = {"group": "example.com", "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions}
    return item("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.example.com", spec=spec)


def create(cluster, *items):
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    cluster.kubectl("create", "--validate=false", "-f", "-", input=manifest)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("kubernetes")
    pod = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web"}]}}
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    kubeadm = {"ClusterConfiguration": "kind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n"}
    with tools.require(LoopbackCluster, root, members=1, etcd_version="3.5", encryption="aescbc") as cluster:
        create(
            cluster,
            node("win1", "192.0.2.2", "windows"),
            node("cp1", "192.0.2.1", "linux", "etcd", "control-plane"),
            crd("Widget", "Namespaced"),
            crd("Minion", "Cluster"),
            item("v1", "ConfigMap", "kube-root-ca.crt", "kube-system", data={"ca.crt": "".join(ROOT_CAS)}),
            item("v1", "ConfigMap", "kubeadm-config", "kube-system", data=kubeadm),
            item("v1", "Secret", "large", "default", stringData={"a": "x" * 5000}),
            item("v1", "Secret", "small", "default", stringData={"a": "x"}),
            item("v1", "Service", "web", "default", spec={"ports": [{"port": 80}]}),
            item("v1", "Endpoints", "web", "default"),
            item("v1", "ReplicationController", "web", "default", spec={"template": pod}),
            item("networking.k8s.io/v1", "Ingress", "web", "default", spec={"defaultBackend": backend}),
        )
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        create(cluster, item("example.com/v1", "Widget", "one", "default"), item("example.com/v1", "Minion", "bob"))
        switch = [{"op": "replace", "path": f"/spec/versions/{at}/storage", "value": bool(at)} for at in (0, 1)]
        cluster.kubectl("patch", "crd", "widgets.example.com", "--type=json", "-p", json.dumps(switch))
        wait_for("the client CA", lambda: get(cluster, "-n=kube-system", "cm/extension-apiserver-authentication"), 60)
        yield cluster


def get(cluster, *args):
    return json.loads(cluster.kubectl("get", *args, "-o", "json"))


@pytest.fixture(scope="module")
def snapshot(cluster):
    cluster.etcdctl("snapshot", "save", cluster.root / "snapshot.db")
    snapshot = read_snapshot(str(cluster.root / "snapshot.db"))
    assert codes(snapshot) == []
    return snapshot


def test_identity(cluster, snapshot):
    info = snapshot.info
    cas = [*ROOT_CAS, (cluster.hosts["api1"].root / "etc/kubernetes/pki/ca.crt").read_text()]
    assert (info["prefix"], info["kubernetes_version"]) == ("/registry", "v1.34.3")
    assert info["cluster_uid"] == get(cluster, "namespace/kube-system")["metadata"]["uid"]
    assert info["ca_fingerprints"] == sorted(hashlib.sha256(ssl.PEM_cert_to_DER_cert(ca)).hexdigest() for ca in cas)


def test_nodes(cluster, snapshot):
    nodes = snapshot.info["nodes"]
    assert [
        (node["name"], node["roles"], node["addresses"], node["os"], node["kubelet_version"]) for node in nodes
    ] == [
        ("cp1", ["control-plane", "etcd"], ["192.0.2.1", "cp1"], "linux", "v1.34.3"),
        ("win1", [], ["192.0.2.2", "win1"], "windows", "v1.34.3"),
    ]
    assert nodes == [parse_node(json.dumps(node).encode()) for node in get(cluster, "nodes")["items"]]


def test_crds(snapshot):
    assert snapshot.info["crds"] == [
        {"name": "minions.example.com", "stored_versions": ["v1"], "versions": ["v1", "v2"]},
        {"name": "widgets.example.com", "stored_versions": ["v1", "v2"], "versions": ["v1", "v2"]},
    ]


def test_every_object_is_counted_under_a_name_that_kubectl_knows(cluster, snapshot):
    resources = snapshot.info["resources"]
    assert {"nodes", "services", "endpoints", "ingresses", "replicationcontrollers"} < set(resources)
    assert resources["widgets.example.com"] == resources["minions.example.com"] == 1
    found = [identity for key in snapshot.index if (identity := classify(key, "/registry"))]
    assert len(found) == sum(resources.values())
    # The API server is still writing its own objects, so it may know more by now.
    listed = [entry["metadata"] for entry in get(cluster, ",".join(resources), "--all-namespaces")["items"]]
    assert {identity[1:] for identity in found} <= {(entry.get("namespace", ""), entry["name"]) for entry in listed}
    skipped = {key.split(b"/")[2] for key in snapshot.index if key.count(b"/") > 1 and not classify(key, "/registry")}
    assert skipped <= {b"ranges", b"masterleases", b"peerserverleases", b"health"}


def test_encryption(cluster, snapshot):
    assert snapshot.info["encryption"] == [{"provider": "aescbc", "key_name": "key1", "count": 2}]
    key = "/registry/secrets/default/small"
    value = cluster.etcdctl("get", key, "--print-value-only").encode(errors="surrogateescape")[:-1]
    assert snapshot.samples == [(key.encode(), value)]
