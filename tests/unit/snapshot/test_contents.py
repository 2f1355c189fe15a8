"""Kubernetes objects, encryption and tokens."""

from __future__ import annotations

import hashlib
import json
import random

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._protobuf import encode
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot import kubernetes

from tests.unit.snapshot.builder import sound_snapshot
from tests.unit.snapshot.checks import codes, mutate

CRDS = b"/registry/apiextensions.k8s.io/customresourcedefinitions/"
NODE = {
    "name": "n",
    "uid": "u",
    "roles": ["etcd"],
    "addresses": ["192.0.2.1"],
    "os": "windows",
    "kubelet_version": "v1.34.3",
}
NODE_JSON = json.dumps(
    {
        "kind": "Node",
        "metadata": {"name": "n", "uid": "u", "labels": {"node-role.kubernetes.io/etcd": "true", "other": ""}},
        "status": {
            "addresses": [{"address": "192.0.2.1"}, {"address": "192.0.2.1"}],
            "nodeInfo": {"operatingSystem": "windows", "kubeletVersion": "v1.34.3"},
        },
    }
).encode()


def stored(kind, fields):
    return b"k8s\0" + encode({1: encode({1: b"v1", 2: kind}), 2: encode(fields)})


NODE_PROTOBUF = stored(
    b"Node",
    {
        1: encode({1: b"n", 5: b"u", 11: encode({1: b"node-role.kubernetes.io/etcd"})}),
        3: encode({5: encode({2: b"192.0.2.1"}), 7: encode({7: b"v1.34.3", 9: b"windows"})}),
    },
)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("pods/default/web", ("pods", "default", "web")),
        ("minions/a.example.com", ("nodes", "", "a.example.com")),
        ("services/specs/default/web", ("services", "default", "web")),
        ("services/endpoints/default/web", ("endpoints", "default", "web")),
        ("controllers/default/web", ("replicationcontrollers", "default", "web")),
        ("ingress/default/web", ("ingresses", "default", "web")),
        ("podsecuritypolicy/strict", ("podsecuritypolicies", "", "strict")),
        ("apiregistration.k8s.io/apiservices/v1.", ("apiservices", "", "v1.")),
        ("apiextensions.k8s.io/customresourcedefinitions/a.b.c", ("customresourcedefinitions", "", "a.b.c")),
        ("management.cattle.io/nodes/c-1/m-1", ("nodes.management.cattle.io", "c-1", "m-1")),
        ("example.com/minions/bob", ("minions.example.com", "", "bob")),
        *((path, None) for path in ("masterleases/192.0.2.1", "peerserverleases/a", "ranges/serviceips", "health")),
        *((path, None) for path in ("", "pods/", "pods//a", "pods/a/b/c", "example.com/things", "services/specs")),
    ],
)
@pytest.mark.parametrize("prefix", ["/registry", "/a/b.c", "/"])
def test_classify(prefix, path, expected):
    assert kubernetes.classify(f"{prefix.rstrip('/')}/{path}".encode(), prefix) == expected


def test_classify_wants_the_whole_prefix():
    assert kubernetes.classify(b"/registry2/pods/default/web", "/registry") is None


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([], None),
        ([b"/calico/ipam/v2", b"compact_rev_key", b"/registry/health", b"\xff"], None),
        ([b"/registry/pods/default/web"], "/registry"),
        ([b"/a/namespaces/kube-system", b"/registry/namespaces/kube-system"], "/registry"),
        ([b"/a/b/configmaps/namespaces/default", b"/a/b/namespaces/kube-system"], "/a/b"),
        ([b"/namespaces/kube-system"], "/"),
    ],
)
def test_detect_prefix(keys, expected):
    assert kubernetes.detect_prefix(keys) == kubernetes.detect_prefix(iter(keys)) == expected


@pytest.mark.parametrize("value", [NODE_JSON, NODE_PROTOBUF], ids=["json", "protobuf"])
def test_a_node_in_either_encoding(value):
    assert (kubernetes.parse_node(value), kubernetes.object_uid(value)) == (NODE, "u")
    rng = random.Random(0)
    for _ in range(2000):
        damaged = mutate(rng, value, 16)
        json.dumps([kubernetes.parse_node(damaged), kubernetes.object_uid(damaged), kubernetes.parse_crd(damaged)])


@pytest.mark.parametrize(
    "value",
    [b"", b"k8s:enc:aescbc:v1:k:x", b"k8s\0\xff", b"[]", b"{}", b'{"metadata": {"uid": 1, "name": []}}', b"[" * 99999],
    ids=range(7),
)
def test_unreadable_objects(value):
    assert kubernetes.parse_node(value) is None
    assert kubernetes.object_uid(value) is None


def test_another_kind_is_no_node():
    assert kubernetes.parse_node(stored(b"Pod", {1: encode({1: b"web"})})) is None


def test_only_live_objects_count(read):
    config = {1: b"ClusterConfiguration", 2: b"kind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n"}
    info = read(
        sound_snapshot(
            (b"/registry/namespaces/kube-system", b'{"metadata": {"uid": "old"}}'),
            (b"/registry/namespaces/kube-system", b'{"metadata": {"uid": "new\\ud800"}}'),
            (b"/registry/configmaps/kube-system/kubeadm-config", stored(b"ConfigMap", {2: encode(config)})),
            (b"/registry/minions/gone", NODE_JSON),
            (b"/registry/minions/n", NODE_PROTOBUF),
            (b"/registry/minions/gone", None),
            (b"/registry/minions/hidden", b"k8s:enc:kms:v2:vault:x"),
            (CRDS + b"a.b.c", b'{"spec": {"version": "v1"}, "status": {"storedVersions": ["v1"]}}'),
            (CRDS + b"d.b.c", stored(b"CustomResourceDefinition", {2: encode({7: encode({1: b"v2"})})})),
        )
    ).info
    hidden = {"name": "hidden", "uid": "", "roles": [], "addresses": [], "os": "", "kubelet_version": ""}
    assert (info["cluster_uid"], info["kubernetes_version"], info["nodes"]) == ("new?", "v1.34.3", [hidden, NODE])
    assert info["resources"] == {"configmaps": 1, "customresourcedefinitions": 2, "namespaces": 1, "nodes": 2}
    assert info["crds"] == [
        {"name": "a.b.c", "stored_versions": ["v1"], "versions": ["v1"]},
        {"name": "d.b.c", "stored_versions": [], "versions": ["v2"]},
    ]


def test_encryption_keys_that_live_values_need(read):
    snapshot = read(
        sound_snapshot(
            (b"rotated", b"k8s:enc:aescbc:v1:old:x"),
            (b"deleted", b"k8s:enc:aesgcm:v1:old:x"),
            (b"decrypted", b"k8s:enc:secretbox:v1:old:x"),
            (b"rotated", b"k8s:enc:aescbc:v1:new:a longer one"),
            (b"small", b"k8s:enc:aescbc:v1:new:CIPHER:"),
            (b"kms", b"k8s:enc:kms:v2:vault:x"),
            (b"deleted", None),
            (b"decrypted", b"plain k8s:enc:aescbc:v1:quoted:x"),
        )
    )
    assert snapshot.info["encryption"] == [
        {"provider": "aescbc", "key_name": "new", "count": 2},
        {"provider": "kms", "key_name": "vault", "count": 1},
    ]
    assert snapshot.samples == [(b"small", b"k8s:enc:aescbc:v1:new:CIPHER:"), (b"kms", b"k8s:enc:kms:v2:vault:x")]
    assert "CIPHER" not in repr(snapshot)


def bootstrap_key(password):
    return b"/bootstrap/" + hashlib.sha256(password.encode()).hexdigest()[:12].encode()


FULL = "K10" + "a" * 64 + "::server:pass:word"


@pytest.mark.parametrize(
    ("keyed_by", "token", "fits"),
    [
        *(("pass:word", token, True) for token in ("pass:word", FULL, "K10::server:pass:word")),
        *(("pass:word", token, True) for token in (FULL + "\n", FULL + "\r\n", "\ufeff" + FULL + "\r\n")),
        *(
            ("pass:word", token, False)
            for token in ("word", "rotated-out", "K10abc::server:pass:word", "K10", "\udcff")
        ),
        *(("pass:word", token, None) for token in (None, "", "\n")),
        (FULL, FULL, True),
        ("", "anything", True),
    ],
    ids=lambda value: ascii(value)[-24:],
)
def test_tokens(read, keyed_by, token, fits):
    old, key = bootstrap_key("rotated-out"), bootstrap_key(keyed_by)
    snapshot = read(sound_snapshot((old, b"salt:data"), (key, b"salt:data"), (old, None)), token=token)
    assert codes(snapshot) == (["token_mismatch"] if fits is False else [])
    assert snapshot.info["token_fits"] is fits
    assert snapshot.info["token_hashes"] == [key[-12:].decode()]
    assert "pass:word" not in repr(snapshot)


def test_a_snapshot_without_bootstrap_data_needs_no_token(read):
    snapshot = read(sound_snapshot(), token="anything")
    assert (codes(snapshot), snapshot.info["token_fits"], snapshot.info["prefix"]) == ([], None, None)
