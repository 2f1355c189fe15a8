"""Where a drill runs, with which keys, and what it says that it has not shown."""

import base64
import json
from types import SimpleNamespace

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils._drill import keys, outcome, sites
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence.host import Host
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence.selection import Selection
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

GIB = 1 << 30
KEY, RIGHT, WRONG = b"/registry/secrets/default/a", b"r" * 32, b"w" * 32
SEALED = b"k8s:enc:aesgcm:v1:key1:" + bytes(12) + AESGCM(RIGHT).encrypt(bytes(12), b"k8s\0", KEY)


def host(name, distribution="kubeadm", leads=False):
    layout = {"distribution": distribution, "apiserver": {"encryption_file": "/enc.yaml"}, "rke1": {"prefix": "/"}}
    status = {"leader": "1", "member_id": "1" if leads else "2"}
    evidence = {"layout": layout, "storage": {"clock": 0}, "state": {"etcd": {"status": status}}}
    return Host(name, name, {"private": evidence})


def situation(hosts, surveys, surveyed=None, drill_host=None):
    return SimpleNamespace(
        all_hosts=hosts,
        cluster=SimpleNamespace(servers=hosts, api_hosts=hosts, is_seeding=False),
        settings={"drill_host": drill_host},
        surveys=surveys,
        surveyed=lambda part: surveyed,
        snapshot={"size": GIB, "unpacked_size": GIB, "key_count": 1000, "resources": {"namespaces": 4}},
    )


def site(name, free=9 * GIB, **changes):
    disk = {"path": "/var/lib/lifeboat", "device": 1, "free": free, "writable": True}
    found = {"error": None, "etcd": "etcd", "kube-apiserver": "api", "memory": 8 * GIB, "disk": disk}
    return {"host": name, "site": found | changes}


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ({}, "a"),
        ({"free": 2 * GIB}, "c"),
        ({"memory": GIB}, "c"),
        ({"kube-apiserver": None}, "c"),
        ({"etcd": None}, "c"),
    ],
)
def test_it_runs_where_the_file_is_unless_that_host_cannot_and_then_not_on_the_leader(first, expected):
    found = situation([host("a"), host("b", leads=True), host("c")], [site("a", **first), site("b"), site("c")])
    assert sites.choose(found, Selection("a"))[0][0].name == expected


@pytest.mark.parametrize(
    ("lack", "words"), [({"etcd": None}, "K3s"), ({"free": GIB}, "free"), ({"memory": 0}, "memory")]
)
def test_a_host_that_cannot_drill_says_why_and_points_elsewhere(lack, words):
    placed, (finding,) = sites.choose(situation([host("a", "k3s")], [site("a", **lack)]), Selection("a"))
    assert (placed, finding["code"], finding["severity"]) == (None, "drill_unavailable", "blocker")
    assert words in finding["message"]
    assert "lifeboat_drill_host" in finding["fix"]


def test_a_drill_host_is_found_in_any_letter_case_and_must_be_in_the_play():
    assert sites.wrong_host(situation([host("a")], [], drill_host="A")) == []
    assert "is b, which" in sites.wrong_host(situation([host("a")], [], drill_host="b"))[0]["message"]


def configuration(secret):
    own = {"aesgcm": {"keys": [{"name": "key1", "secret": base64.b64encode(secret).decode()}]}}
    kms = {"kms": {"name": "vault", "endpoint": "unix:///production.sock"}}
    entries = [{"resources": ["secrets"], "providers": [kms, own]}, {"resources": ["configmaps"], "providers": [kms]}]
    return json.dumps({"kind": "EncryptionConfiguration", "resources": entries})


def chosen(secrets, value=SEALED, **more):
    surveyed = {"samples": [[base64.b64encode(each) for each in (KEY, value)]], **more}
    surveys = [{"host": name, "encryption_text": configuration(secret)} for name, secret in secrets.items()]
    return keys.choose(situation([host(name) for name in secrets], surveys, surveyed), None)


def test_one_api_server_with_a_wrong_key_fails_even_a_drill_that_has_none():
    assert chosen({"a": RIGHT, "b": RIGHT}).problem is None
    problem = chosen({"a": RIGHT, "b": WRONG}).problem
    assert "/enc.yaml on b has another key" in problem
    assert outcome.error_of({"key_problem": problem}, {"error": None})["code"] == "drill_failed"


def test_the_keys_in_an_rke_zip_count_after_a_rotation():
    state = json.dumps({"desiredState": {"encryptionConfig": configuration(RIGHT)}})
    assert chosen({"a": WRONG}, rke_archive={"state": state}).problem is None
    assert chosen({"a": WRONG}, rke_archive={"state": "damaged"}).problem


def test_a_kms_is_never_called_and_is_said_to_be_unproven():
    found = chosen({"a": RIGHT}, b"k8s:enc:kms:v2:vault:data")
    assert (found.problem, found.unopened) == (None, ["k8s:enc:kms:"])
    providers = [[next(iter(each)) for each in entry["providers"]] for entry in json.loads(found.text)["resources"]]
    assert providers == [["aesgcm"], ["identity"]]
    drill = {"host": "a", "label": "prod", "keys": found.tried, "order": {"keys": found.text}}
    (finding,) = outcome.findings(drill, {"api": {"needs_webhook": [], "not_served": [], "needs_key": ["secrets"]}})
    assert (finding["code"], finding["severity"]) == ("encryption_key_unproven", "warning")
