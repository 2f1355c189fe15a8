"""Real faults, and the findings that they give."""

import base64
import json
import os
import re
import shutil
from datetime import datetime

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import loopback
from tests.support.loopback import THEN, broken, fingerprint, keys


def script(path, text):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def found(run):
    return {(each["code"], each["severity"], each["host"]) for each in run.report["findings"]}


def test_one_run_lists_every_problem_on_every_host_and_changes_nothing(start):
    other, _ = start(members=1, apiserver=True, encryption="aescbc")
    other.kubectl("create", "secret", "generic", "password", "--from-literal=v=1")
    foreign = loopback.snapshot(other)
    for host in other.hosts.values():
        host.power_off()
    cluster, operator = start(etcd_version="3.4", apiserver=True, encryption="aescbc")
    first, second, third = cluster.members
    (first.root / "var/backups/lifeboat").symlink_to(first.root / "var/log")
    (second.root / "var/backups/lifeboat").symlink_to("/mnt/not-mounted")
    (third.root / "var/backups").rmdir()
    loopback.set_etcd_variable(first, "ETCD_FORCE_NEW_CLUSTER", "true")
    loopback.set_etcd_variable(second, "ETCD_DATA_DIR", second.root / "elsewhere")
    loopback.set_etcd_variable(third, "ETCD_KEY_FILE", third.root / "lost.key")
    loopback.set_etcd_variable(third, "ETCD_INITIAL_ADVERTISE_PEER_URLS", "https://192.0.2.11:2380")
    (cluster.hosts["api1"].root / "etc/kubernetes/admin.conf").unlink()
    before = fingerprint(cluster)

    run = operator.run("preflight", snapshot=f"controller:{foreign}", snapshto="x")

    assert found(run) == {
        ("snapshot_foreign", "blocker", ""),
        ("pki_mismatch", "blocker", "api1"),
        ("encryption_key_missing", "blocker", "api1"),
        ("kubectl_missing", "blocker", "api1"),
        *(("version_skew", "blocker", host.name) for host in cluster.members),
        ("force_new_cluster", "blocker", "etcd1"),
        ("config_drift", "blocker", "etcd2"),
        ("pki_missing", "blocker", "etcd3"),
        ("peer_url_invalid", "blocker", "etcd3"),
        ("snapshot_dir_symlink", "info", "etcd1"),
        ("snapshot_dir_missing", "warning", "etcd2"),
        ("snapshot_dir_missing", "warning", "etcd3"),
        ("member_former", "info", "etcd1"),
        ("revision_not_bumped", "warning", ""),
        ("variable_unknown", "warning", ""),
    }, run.output
    assert all(each["fix"] for each in run.report["findings"])
    assert run.code != 0
    assert fingerprint(cluster) == before


@pytest.mark.parametrize("provider", ["aesgcm", "secretbox"])
def test_a_key_is_proven_by_decrypting_and_not_by_its_name(start, provider):
    cluster, operator = start(members=1, apiserver=True, encryption=provider)
    cluster.kubectl("create", "secret", "generic", "password", "--from-literal=v=1")
    loopback.snapshot(cluster)
    operator.run("preflight").expect("passed")
    (config,) = cluster.hosts["api1"].root.rglob("enc*.yaml")
    config.write_text(re.sub(r"[A-Za-z0-9+/]{43}=", base64.b64encode(os.urandom(32)).decode(), config.read_text()))
    operator.run("preflight").expect("blocked", {"encryption_key_missing"})


def test_api_servers_must_be_in_the_play_to_be_fenced(start):
    cluster, operator = start(members=2, apiserver=True)
    loopback.snapshot(cluster)
    cluster.hosts["etcd2"].power_off()
    operator.run("restore", hosts="etcd1", powered_off="etcd2").expect("blocked", {"member_unaccounted"})


def test_the_tools_of_each_release(start):
    """No 3.6 can be installed here. Its etcdctl is stood in for: as upstream's, it cannot restore."""
    cluster, operator = start(members=1)
    broken(cluster)
    folder = cluster.hosts["etcd1"].root / "bin"
    real = {name: (folder / name).resolve() for name in ("etcdctl", "etcdutl")}
    script(
        folder / "etcdctl",
        '[ "$1" = version ] && echo "etcdctl version: 3.6.4" && exit; echo "Error: unknown flag" >&2; exit 1',
    )
    operator.apply("restore").expect("restored")

    (folder / "etcdutl").unlink()
    assert not shutil.which("etcdutl"), "this test needs a machine without etcdutl"
    operator.run("restore").expect("blocked", {"etcd_tool_missing"})

    script(folder / "etcdctl", f'exec {real["etcdctl"]} "$@"')
    loopback.put(cluster, added=1)
    operator.apply("restore").expect("restored")
    assert keys(cluster) == THEN


def test_many_clusters_are_saved_together_and_never_restored_together(start):
    (one, operator), (two, _) = start(members=1), start(members=1, tls=False)
    operator.inventory = operator.folder / "both.ini"

    def combine():
        operator.inventory.write_text(
            one.inventory.read_text() + two.inventory.read_text().replace("etcd1 ", "other ", 1)
        )

    combine()
    saved = operator.run("snapshot").expect("saved").report["saved"]
    assert len({each["cluster"] for each in saved}) == 2
    operator.run("restore").expect("blocked", {"multiple_clusters"})
    operator.run(
        "restore", hosts="etcd1", snapshot=saved[0]["path"] if saved[0]["host"] == "other" else saved[1]["path"]
    ).expect("blocked", {"snapshot_foreign"})

    two.hosts["etcd1"].power_off()
    combine()
    partly = operator.run("snapshot").expect("failed", {"host_unreachable"})
    assert [each["host"] for each in partly.report["saved"]] == ["etcd1"]


def test_mistakes_in_the_variables(start):
    cluster, operator = start(members=1)
    loopback.snapshot(cluster)
    assert "saved.db" in operator.run("restore", snapshot="svaed").expect("blocked", {"snapshot_missing"}).output
    unitless = operator.run("restore", etcd_service="etcd9", config_file=cluster.members[0].root / "etc/etcd.env")
    assert "fence_impossible" in unitless.codes()
    nobody = operator.run("snapshot", hosts="etdc")
    assert (nobody.code != 0, 'No host matches "etdc"' in nobody.output) == (True, True)
    cluster.inventory.write_text(cluster.inventory.read_text() + "[all:vars]\nlifeboat_hosts=etcd1\n")
    operator.run("preflight").expect("blocked", {"variable_invalid"})


def test_etcd_that_refuses_our_certificate_blocks_before_it_is_stopped(start):
    cluster, operator = start(members=1)
    loopback.snapshot(cluster)
    cluster.etcdctl("user", "add", "root:secret")
    cluster.etcdctl("user", "grant-role", "root", "root")
    cluster.etcdctl("auth", "enable")
    operator.run("restore").expect("blocked", {"etcd_unreadable"})


def create_node(cluster, name, version="v1.34.3", role=None):
    labels = {f"node-role.kubernetes.io/{role}": ""} if role else {}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}
    cluster.kubectl(
        "create", "-f", "-", input=json.dumps({**node, "status": {"nodeInfo": {"kubeletVersion": version}}})
    )


def expired_certificate():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "old")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2021, 1, 1))
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def test_nodes_api_servers_certificates_and_keys_that_changed_since_the_snapshot(start):
    cluster, operator = start(members=1, apiserver=True, encryption="aescbc")
    member, api = cluster.hosts["etcd1"], cluster.hosts["api1"]
    for name in ("gone", "rebuilt"):
        create_node(cluster, name, version="v1.35.0")
    cluster.etcdctl("put", "/registry/example.com/things/a", "k8s:enc:kms:v2:vault:ciphertext")
    cluster.etcdctl("put", "/registry/example.com/things/b", "k8s:enc:aescbc:v1:rotated-out:ciphertext")
    snapshot = loopback.snapshot(cluster)
    manifest = {"format": 1, "created": "2026-01-01T00:00:00Z", "sha256": "0" * 64}
    snapshot.with_name("saved.db.manifest.json").write_text(
        json.dumps(manifest, indent=1).replace("\n", "\r\n"), "utf-8-sig"
    )

    cluster.kubectl("delete", "node", "gone", "rebuilt")
    create_node(cluster, "rebuilt")
    create_node(cluster, "hidden", role="control-plane")
    cluster.etcdctl("put", "/registry/masterleases/192.0.2.7", "x")
    (member.root / "old.pem").write_bytes(expired_certificate())
    loopback.set_etcd_variable(member, "ETCD_CERT_FILE", member.root / "old.pem")
    (config,) = api.root.rglob("enc*.yaml")
    settings = yaml.safe_load(config.read_text())
    settings["resources"][0]["providers"].append({"kms": {"name": "vault"}})
    config.write_text(yaml.safe_dump(settings))
    lines = cluster.inventory.read_text()
    cluster.inventory.write_text(lines + lines.splitlines()[1].replace("api1 ", "twin ", 1))

    run = operator.run("preflight")
    assert found(run) - {(code, "blocker", "twin") for code in run.codes() - {"member_duplicate"}} == {
        ("node_gone", "warning", "gone"),
        ("node_replaced", "warning", "rebuilt"),
        ("node_new", "warning", "hidden"),
        ("agent_unreachable", "warning", "rebuilt"),
        ("member_unaccounted", "blocker", "hidden"),
        ("member_unaccounted", "blocker", "192.0.2.7"),
        ("member_duplicate", "blocker", "twin"),
        ("pki_expired", "blocker", "etcd1"),
        ("snapshot_manifest", "blocker", ""),
        ("version_skew", "blocker", "api1"),
        ("encryption_key_missing", "blocker", "api1"),
        ("encryption_key_unproven", "blocker", "api1"),
    }, run.output


def test_snapshots_follow_a_link_and_one_hosts_bad_folder_does_not_stop_the_others(start):
    cluster, operator = start(members=2)
    linked, dangling = cluster.members
    (linked.root / "nfs").mkdir()
    (linked.root / "var/backups/lifeboat").symlink_to(linked.root / "nfs")
    (dangling.root / "var/backups/lifeboat").symlink_to(dangling.root / "not-mounted")
    operator.run("snapshot").expect("failed", {"snapshot_dir_missing"})
    (saved,) = (linked.root / "nfs").glob("*.db")
    assert not (dangling.root / "not-mounted").exists()

    half = saved.with_name("later.db.part")
    half.write_bytes(saved.read_bytes()[: saved.stat().st_size // 2])
    assert operator.run("restore").expect("planned").report["snapshot"]["path"].endswith(saved.name)
    assert saved.name in operator.run("restore", snapshot=half.name).expect("blocked", {"snapshot_corrupt"}).output

    dangling.systemctl("stop", "etcd")
    operator.run("snapshot").expect("blocked", {"quorum_lost"})
