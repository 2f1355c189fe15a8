"""Keys as people give them, and the bundle's format, held to the real `age`."""

import json
import random
import sys
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._recovery import marker
from ansible_collections.lifeboat.kube.plugins.plugin_utils._recovery import archive, keys
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from tests.lab import tools
from tests.lab.commands import run
from tests.support import bundles

SAMPLES = Path(__file__).with_name("bundle-1")


def sample(name):
    return archive.unpack(keys.decrypt((SAMPLES / f"{name}.bundle.age").read_bytes(), "sample.key", str(SAMPLES)))


def ssh_key(path, key):
    pem, openssh = serialization.Encoding.PEM, serialization.Encoding.OpenSSH
    path.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()))
    return key.public_key().public_bytes(openssh, serialization.PublicFormat.OpenSSH).decode() + " me@laptop"


def refusal(function, *arguments):
    with pytest.raises(LifeboatError) as raised:
        function(*arguments)
    return f"{raised.value.code}: {raised.value.message} {raised.value.fix}"


def test_stored_bundles_open():
    rke2, kubeadm = sample("rke2"), sample("kubeadm")
    assert [server["name"] for server in rke2["servers"]] == ["s1", "s2", "s3"]
    assert rke2["extras"]["token"].startswith("K10")
    assert "/srv/rke2/server/tls/server-ca.key" in [entry["path"] for entry in rke2["servers"][0]["files"]]
    texts = {entry["path"]: archive.text_of(entry) for entry in kubeadm["servers"][0]["files"]}
    assert "aescbc" in texts["/etc/kubernetes/enc/enc.yaml"]


def test_a_stored_marker_opens_and_a_later_one_is_refused(tmp_path):
    assert marker.read(str(SAMPLES)) == json.loads((SAMPLES / "furnished.json").read_text())
    (tmp_path / "furnished.json").write_text('{"format": 2}')
    assert "later release" in refusal(marker.read, str(tmp_path))
    (tmp_path / "furnished.json").write_text("[")
    assert "damaged" in refusal(marker.read, str(tmp_path))


def test_age_and_tar_open_it_with_each_kind_of_key_and_the_reverse(tmp_path):
    public = [
        bundles.new_key(tmp_path / "age"),
        ssh_key(tmp_path / "ed25519", ed25519.Ed25519PrivateKey.generate()),
        ssh_key(tmp_path / "rsa", rsa.generate_private_key(65537, 2048)),
    ]
    (tmp_path / "team").write_bytes(f"\ufeff# the team\r\n{public[1]}\r\n\r\n{public[2]}\r\n".encode())
    bundle = sample("rke2")
    recipients = keys.recipients([public[0].upper(), "team"], str(tmp_path))
    (tmp_path / "ours").write_bytes(keys.encrypt(archive.pack(bundle), recipients))
    (tmp_path / "plain").write_text("theirs")
    for name, recipient in zip(("age", "ed25519", "rsa"), public):
        assert bundles.unpack(tmp_path / "ours", tmp_path / name, tmp_path / f"{name}.out")["format"] == 1
        token = tmp_path / f"{name}.out/token"
        assert (token.read_text(), token.stat().st_mode & 0o777) == (bundle["extras"]["token"], 0o600)
        run(tools.age_bin() / "age", "-r", recipient, "-o", tmp_path / f"{name}.age", tmp_path / "plain")
        text = "\ufeff" + (tmp_path / name).read_text().replace("\n", "\r\n")
        for identity in (name, text):
            assert keys.decrypt((tmp_path / f"{name}.age").read_bytes(), identity, str(tmp_path)) == b"theirs"


def test_a_private_key_is_refused_as_a_recipient_and_not_repeated(tmp_path):
    public = bundles.new_key(tmp_path / "age")
    ssh_key(tmp_path / "ssh", ed25519.Ed25519PrivateKey.generate())
    for name in ("age", "ssh"):
        lines = (tmp_path / name).read_text().splitlines()
        for values in ([name], sorted([public, *lines])):
            said = refusal(keys.recipients, values, str(tmp_path))
            assert "holds a private key" in said
            assert not [line for line in lines if line in said]
    for wrong in (public[:-1], "missing-file", "ssh-dss AAAA", "a\0b"):
        assert "neither a key" in refusal(keys.recipients, [wrong], str(tmp_path))
    assert "holds no key" in refusal(keys.recipients, ["# nobody"], str(tmp_path))


def test_each_wrong_identity_has_its_own_cause(tmp_path):
    public, sealed = bundles.new_key(tmp_path / "other"), (SAMPLES / "rke2.bundle.age").read_bytes()
    for identity, cause in {
        "other": "does not open",
        public: "is a public key",
        "missing": "neither a private key",
        "AGE-SECRET-KEY-1QQQQ": "is damaged",
        None: "no key opens it",
    }.items():
        said = refusal(keys.decrypt, sealed, identity, str(tmp_path))
        assert said.startswith("bundle_unreadable") and cause in said and "QQQQ" not in said
    for damaged in (sealed[:-1], sealed[:-50] + bytes(50), b"", b"not age"):
        assert "bundle is damaged" in refusal(keys.decrypt, damaged, "sample.key", str(SAMPLES))


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrage", None)
    assert "pip install pyrage" in refusal(keys.recipients, ["age1x"], "/")


def test_a_later_format_and_a_path_that_climbs_are_refused():
    bundle = sample("rke2")
    assert "later release" in refusal(archive.unpack, archive.pack({**bundle, "format": 2}))
    for path in ("/etc/../root/x", "relative"):
        bundle["servers"][0]["files"][0]["path"] = path
        assert "no whole recovery bundle" in refusal(archive.unpack, archive.pack(bundle))


def test_a_damaged_archive_opens_or_is_refused():
    plain, chance, refused = archive.pack(sample("rke2")), random.Random(6), 0
    for _ in range(60):
        damaged = bytearray(plain[: chance.choice([len(plain), chance.randrange(1, len(plain))])])
        damaged[chance.randrange(min(len(damaged), 8000))] = chance.randrange(256)
        try:
            assert archive.unpack(bytes(damaged))["servers"]
        except LifeboatError as error:
            refused += error.code == "bundle_unreadable"
    assert refused > 20
