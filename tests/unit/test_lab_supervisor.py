"""The parts of the RKE2 and K3s stand-in that need no host."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import zipfile

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tests.lab.supervisor import admin, bootstrap, config, credentials, passwords, reset, server, tokens
from tests.lab.supervisor.gates import Release
from tests.lab.supervisor.log import Fatal
from tests.lab.supervisor.node import Node, write

RKE2, K3S = "v1.34.3+rke2r1", "v1.34.3+k3s1"
RESET = "--cluster-reset"
PATH = "--cluster-reset-restore-path"


@pytest.fixture
def make(tmp_path):
    def node(*arguments, text="", env=None, version=RKE2, command="server"):
        release = Release("rke2" if "rke2" in version else "k3s", version)
        file = write(tmp_path / "config.yaml", text)
        fixed = [f"--config={file}", f"--data-dir={tmp_path}/data"]
        return Node(release, config.load(command, [*fixed, *arguments], env or {}, release))

    return node


def test_drop_ins_apply_in_order_of_name(make, tmp_path):
    write(tmp_path / "config.yaml.d/20.YML", '{"node-name": "Last", "tls-san+": "c", "etcd-arg": "z=1"}')
    write(tmp_path / "config.yaml.d/10.yaml", "node-name: middle\ntls-san+: [b]\netcd-arg+: y=1")
    write(tmp_path / "config.yaml.d/30.yaml.bak", "node-name: ignored")
    node = make(text="node-name: first\ntls-san: a\netcd-arg: x=1")
    assert node.name == "last"
    assert node.settings.items("tls-san") == ["a", "b", "c"]
    assert node.settings.items("etcd-arg") == ["z=1"]


def test_values_are_yaml_1_1(make):
    settings = make(text="etcd-s3: yes\nwrite-kubeconfig-mode: 0644\nserver:\ntoken: ' t '").settings
    assert [settings[name] for name in ("etcd-s3", "write-kubeconfig-mode", "server", "token")] == [
        "true",
        "420",
        "",
        "t",
    ]


@pytest.mark.parametrize(
    ("arguments", "text", "expected"),
    [((), "", "env"), ((), "server: file", "file"), (("--server", "cli"), "server: file", "cli")]
    + [(("--server=",), text, "") for text in ("", "server: file")],
)
def test_command_line_beats_file_beats_environment(make, arguments, text, expected):
    assert make(*arguments, text=text, env={"RKE2_URL": "env"}).settings["server"] == expected


def test_a_boolean_needs_the_equals_sign(make):
    assert not make("--etcd-s3=false", text="etcd-s3: true").settings.on("etcd-s3")
    assert make("--etcd-s3", "false").settings.on("etcd-s3")


def test_the_variable_names_the_file_over_the_flag(make, tmp_path):
    other = write(tmp_path / "other.yaml", "token: other")
    assert make(text="token: flag", env={"RKE2_CONFIG_FILE": str(other)}).token == "other"


def test_token_file_beats_a_typed_token(make, tmp_path):
    file = write(tmp_path / "token", "filed\n")
    assert make("--token=typed", text=f"token-file: {file}").token == "filed"


def test_two_spellings_of_a_flag_are_refused(make):
    with pytest.raises(Fatal, match="Cannot use two forms of the same flag"):
        make("--s3", text="etcd-s3: true", command="etcd-snapshot")


def test_an_unknown_key_is_skipped_and_an_unknown_flag_refused(make, capsys):
    make(text="cluster-init: true")
    assert "Unknown flag --cluster-init found in config.yaml, skipping" in capsys.readouterr().err
    with pytest.raises(Fatal, match="flag provided but not defined: -cluster-init"):
        make("--cluster-init")


@pytest.mark.parametrize(
    ("gate", "before", "first"),
    [
        ("reset refuses server", "v1.28.2+rke2r1", "v1.28.3+rke2r1"),
        ("reset refuses server", "v1.24.17+k3s1", "v1.29.0+k3s1"),
        ("s3 retention flag", "v1.32.7+rke2r1", "v1.32.8+rke2r1"),
        ("shutdown logs an error", "v1.34.1+k3s1", "v1.34.2+k3s1"),
        ("tombstone is fatal", "v1.34.3+rke2r3", "v1.34.4+rke2r1"),
        ("zip restore is broken", "v1.32.13+rke2r1", "v1.32.13+rke2r2"),
    ],
)
def test_gates(gate, before, first):
    assert not Release("", before).has(gate)
    assert Release("", first).has(gate)


@pytest.mark.parametrize(
    ("version", "arguments", "kept"),
    [
        ("v1.32.7+rke2r1", (), "0"),
        (RKE2, (), "5"),
        (RKE2, ("--etcd-s3-retention=0",), "0"),
        ("v1.34.6+rke2r1", (), "0"),
        ("v1.34.6+rke2r1", ("--etcd-s3-retention=2",), "2"),
    ],
)
def test_which_releases_prune_s3_on_save(make, version, arguments, kept):
    assert admin.s3_retention(make(*arguments, version=version, command="etcd-snapshot")) == kept


@pytest.mark.parametrize(
    ("text", "password"), [("a:b::c", "a:b::c"), (f"K10{'0' * 64}::server:a:b", "a:b"), ("K10::node:x", "x")]
)
def test_token_to_password(text, password):
    assert tokens.parse(text).password == password


@pytest.mark.parametrize("text", ["K10abc::server:x", "K10::server:", "abcdef.0123456789abcdef"])
def test_bad_tokens(text):
    with pytest.raises(Fatal):
        tokens.parse(text)


@pytest.fixture
def founded(make):
    node = make("--token=secret", "--node-ip=192.0.2.1")
    credentials.ensure(node)
    return node, bootstrap.from_disk(bootstrap.paths(node.server, encrypts=True))


def test_the_record_opens_by_the_published_recipe(founded):
    node, record = founded
    salt, encoded = bootstrap.seal("secret", record).split(b":")
    raw = base64.b64decode(encoded)
    opened = json.loads(
        AESGCM(hashlib.pbkdf2_hmac("sha1", b"secret", salt, 4096, 32)).decrypt(raw[:12], raw[12:], None)
    )
    assert bootstrap.key("secret") == "/bootstrap/2bb80d537b1d"
    assert (len(salt), len(opened)) == (16, 15)
    assert base64.b64decode(opened["ETCDPeerCAKey"]["Content"]) == (node.tls / "etcd/peer-ca.key").read_bytes()


def test_only_the_right_token_finds_the_record(founded):
    stored = {bootstrap.key("secret"): bootstrap.seal("secret", founded[1])}
    assert bootstrap.find("secret", stored) == founded[1]
    assert bootstrap.find("other", {}) is None
    with pytest.raises(Fatal, match="encrypted with different token"):
        bootstrap.find("other", stored)


@pytest.mark.parametrize(("age", "resets", "fatal"), [(2, False, False), (3, False, True), (3, True, False)])
def test_a_newer_file_is_fatal_outside_a_reset(founded, age, resets, fatal):
    node, record = founded
    file = node.server / "cred/passwd"
    original, stamp = file.read_bytes(), int(file.stat().st_mtime)
    os.utime(write(file, "changed"), (stamp + age, stamp + age))
    if fatal:
        with pytest.raises(Fatal, match="passwd newer than datastore"):
            bootstrap.reconcile(record, node.server, True, resets)
    else:
        bootstrap.reconcile(record, node.server, True, resets)
        assert (file.read_bytes(), int(file.stat().st_mtime)) == (original, stamp)
    assert bool(list(node.server.glob("tls-*"))) == resets


def test_node_password_hash():
    stored = passwords.make_hash("word", bytes(8))
    assert stored.startswith("$1:0000000000000000:15:8:1:")
    assert passwords.matches(stored, "word")
    assert not passwords.matches(stored, "other")


def test_refusals_come_in_upstreams_order(make, tmp_path):
    """Each step mends one fault, and meets the next."""
    tombstone = write(tmp_path / "data/server/db/etcd/tombstone", "")
    arguments = [f"{PATH}={tmp_path}/absent", "--disable-etcd", "--etcd-s3", "--etcd-s3-config-secret=s"]
    for mend, message in [
        ((), "--cluster-reset required"),
        ((RESET,), "--server is required with --disable-etcd"),
        (("--server=https://192.0.2.1:6443", "--disable-etcd=false"), "while server URL is set"),
        (("--server=", f"--token-file={write(tmp_path / 'token', 't')}"), "please pass --token"),
        (("--token=t",), "tombstone file has been detected"),
        ((), "cannot use S3 config secret"),
        (("--etcd-s3-config-secret=",), "s3 configuration was not set"),
        (("--etcd-s3-folder=f",), "s3 bucket name was not set"),
        (("--etcd-s3=false",), "snapshot path does not exist"),
        ((f"{PATH}={tmp_path}",), "must be a file, not a directory"),
    ]:
        arguments += mend
        node = make(*arguments, version="v1.34.4+k3s1")
        with pytest.raises(Fatal, match=message):
            reset.check_flags(node)
            reset.find_snapshot(node)
        if "tombstone" in message:
            tombstone.unlink()


def test_the_reset_flag_stops_only_a_plain_reset(make):
    flag = write(make().reset_flag, "")
    assert reset.find_snapshot(make(RESET, f"{PATH}={flag}")) == flag
    with pytest.raises(Fatal, match="previously reset"):
        reset.find_snapshot(make(RESET))


def test_a_zip_is_unpacked_until_the_release_that_breaks_it(make, tmp_path):
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as archive:
        archive.writestr("one", "data")
    arguments = (RESET, f"{PATH}={tmp_path}/one.zip")
    assert reset.find_snapshot(make(*arguments)) == tmp_path / "data/server/one"
    with pytest.raises(Fatal, match=f"db/snapshots{tmp_path}/one.zip: no such file"):
        reset.find_snapshot(make(*arguments, version="v1.34.6+rke2r1"))


@pytest.mark.parametrize(
    ("version", "arguments", "etcd"),
    [
        (RKE2, (), True),
        (RKE2, ("--disable-etcd",), False),
        (K3S, (), False),
        (K3S, ("--cluster-init",), True),
        (K3S, ("--server=url",), False),
        (K3S, ("--server=url", "--token=t"), True),
    ],
)
def test_without_a_wal_some_settings_select_sqlite(make, version, arguments, etcd):
    assert server.uses_etcd(make(*arguments, version=version)) == etcd
