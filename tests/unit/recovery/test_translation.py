"""From the servers in a real bundle to the files of new hosts."""

import random
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils._recovery import (
    archive,
    keys,
    succession,
    supervised,
    upstream,
)
from cryptography import x509

SAMPLES = Path(__file__).with_name("bundle-1")


def sample(name):
    return archive.unpack(keys.decrypt((SAMPLES / f"{name}.bundle.age").read_bytes(), "sample.key", str(SAMPLES)))


def host(hostname, *addresses, login="", default=None):
    return {"hostname": hostname, "addresses": list(addresses), "login": login, "default_address": default}


def pairs(bundle, hosts, *words):
    heirs = succession.match(list(words), hosts, bundle["servers"])
    return {name: (heir.old["name"], heir.address) for name, heir in heirs.items()}


def test_hosts_are_paired_by_word_name_address_and_host_name():
    bundle = sample("rke2")
    old = [server["address"] for server in bundle["servers"]]
    hosts = {"S1": host("x", "192.0.2.1"), "b": host("y", "192.0.2.9", old[1]), "c": host("S3", "192.0.2.3")}
    assert pairs(bundle, hosts) == {"S1": ("s1", "192.0.2.1"), "b": ("s2", old[1]), "c": ("s3", "192.0.2.3")}
    assert pairs(bundle, hosts, "s1=S3", f"c={old[0]}", "b=s2@192.0.2.9") == {
        "S1": ("s3", "192.0.2.1"),
        "b": ("s2", "192.0.2.9"),
        "c": ("s1", "192.0.2.3"),
    }
    assert pairs(bundle, {"s1": host("s1", "192.0.2.1", "192.0.2.2", login="192.0.2.2")})["s1"][1] == "192.0.2.2"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "lifeboat_replaces=a=s1,b=s2"),
        (["a"], "Write NEW=OLD"),
        (["z=s1"], "lifeboat_new lacks it"),
        (["a=s9"], "Its servers are s1, s2, s3"),
        (["a=s1", "b=s1"], "to two hosts"),
        (["a=s1@192.0.2.7"], "has no address"),
        (["a=s1", "b=s2"], "b=s2@ADDRESS"),
    ],
)
def test_a_pairing_that_is_not_clear_is_refused(words, said):
    with pytest.raises(LifeboatError) as raised:
        pairs(sample("rke2"), {"a": host("a", "192.0.2.1"), "b": host("b", "192.0.2.2", "192.0.2.3")}, *words)
    assert said in raised.value.message + raised.value.fix


def test_only_whole_addresses_are_replaced_and_two_may_swap():
    chance = random.Random(6)
    pool = ["10.0.0.1", "10.0.0.11", "110.0.0.1", "10.0.0.111", "10.0.0.2"]
    for _ in range(200):
        moves = dict(zip(chance.sample(pool, 3), chance.sample(pool, 3)))
        heirs = [succession.Heir("h", "h", new, {"address": old, "hostname": "h"}) for old, new in moves.items()]
        used = chance.choices(pool, k=4)
        text = "--a={}\nhttps://{}:2380,x={}, at {}."
        assert succession.Substitution(heirs).apply(text.format(*used)) == text.format(*map(moves.get, used, used))


def test_a_name_is_replaced_only_in_urls():
    renamed = succession.Substitution([succession.Heir("h", "new", None, {"address": None, "hostname": "etcd"})])
    assert (
        renamed.apply("etcd /var/etcd/ https://ETCD:1 https://etcd2") == "etcd /var/etcd/ https://new:1 https://etcd2"
    )


def test_supervisors_get_the_token_their_own_address_and_a_server_that_comes_back():
    bundle = sample("rke2")
    kept = bundle["servers"][1]["address"]
    bundle["servers"][2]["settings"].update({"node-external-ip": ["203.0.113.3"], "node-name": ["s3"]})
    hosts = {"s2": host("s2", kept), "new": host("new", "192.0.2.3")}
    heirs = sorted(succession.match(["new=s3"], hosts, bundle["servers"]).values(), key=lambda heir: heir.old["name"])
    first, second = (supervised.settings_for(heir, heirs, bundle, hosts[heir.name]["addresses"]) for heir in heirs)
    common = {"data-dir": ["/srv/rke2"], "profile": ["cis"], "token": [bundle["extras"]["token"].strip()]}
    assert first == {**common, "node-ip": [kept]}
    assert second == {**common, "node-ip": ["192.0.2.3"], "server": [f"https://{kept}:9345"]}


def files_of(bundle, hosts, *words):
    heirs = succession.match(list(words), hosts, bundle["servers"])
    return {entry["path"]: entry for entry in upstream.files_for(heirs["cp1"], list(heirs.values()), bundle)}


def certificate(entry):
    return x509.load_pem_x509_certificate(archive.text_of(entry).encode())


def test_a_moved_control_plane_gets_new_leaves_from_the_same_authorities():
    bundle = sample("kubeadm")
    old = {entry["path"]: entry for entry in bundle["servers"][0]["files"]}
    new = files_of(bundle, {"cp1": host("fresh", "192.0.2.1")})
    assert not [path for path in new if path.startswith("/etc/kubernetes/manifests/")]
    assert "--listen-peer-urls=https://192.0.2.1:2380" in archive.text_of(
        new["/etc/kubernetes/lifeboat-fenced/etcd.yaml"]
    )
    for leaf, authority in (("apiserver", "ca"), ("etcd/peer", "etcd/ca"), ("etcd/server", "etcd/ca")):
        path, ca = (f"/etc/kubernetes/pki/{name}.crt" for name in (leaf, authority))
        issued = certificate(new[path])
        assert new[ca] == old[ca]
        issued.verify_directly_issued_by(certificate(old[ca]))
        assert issued.public_key() == certificate(old[path]).public_key()
        names = {
            str(name.value) for name in issued.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        }
        assert {"192.0.2.1", "fresh"} <= names and bundle["servers"][0]["address"] not in names
    kubelet = new["/var/lib/kubelet/pki/kubelet-client-current.pem"]
    assert "CN=system:node:fresh" in certificate(new[kubelet["link"]]).subject.rfc4514_string()


def test_without_the_authoritys_key_a_host_can_stay_but_not_move():
    bundle = sample("kubeadm")
    for server in bundle["servers"]:
        server["files"] = [entry for entry in server["files"] if not entry["path"].endswith("/etcd/ca.key")]
    path, first = "/etc/kubernetes/pki/etcd/peer.crt", bundle["servers"][0]
    assert files_of(bundle, {"cp1": host("cp1", first["address"])})[path] in first["files"]
    with pytest.raises(LifeboatError, match="lacks the key of its CA"):
        files_of(bundle, {"cp1": host("cp1", "192.0.2.1")})
