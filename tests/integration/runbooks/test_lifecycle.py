"""Snapshot, restore, undo and purge from end to end."""

import gzip
import hashlib
import json
import re
import shutil
import stat
from pathlib import Path

import pytest

from tests.support import loopback
from tests.support.loopback import NOW, THEN, broken, fingerprint, keys, status


def config_maps(cluster):
    """From the watch cache, which is what goes stale."""
    listing = json.loads(cluster.kubectl("get", "--raw", "/api/v1/namespaces/default/configmaps?resourceVersion=0"))
    return {item["metadata"]["name"]: item["data"]["v"] for item in listing["items"]}


def names(loss, effect):
    return {(group["kind"], group["namespace"], name) for group in loss[effect]["groups"] for name in group["names"]}


def test_kubernetes_is_restored_undone_and_purged(start):
    cluster, operator = start(apiserver=True, encryption="aescbc")
    for name in ("kept", "deleted"):
        cluster.kubectl("create", "configmap", name, "--from-literal=v=1")
    cluster.kubectl("create", "secret", "generic", "password", "--from-literal=v=1")

    saved = operator.run("snapshot", snapshot_name="before-change").expect("saved").report["saved"]
    assert [each["host"] for each in saved] == ["etcd1", "etcd2", "etcd3"]
    for each in saved:
        file, manifest = Path(each["path"]), Path(each["path"] + ".manifest.json")
        assert {stat.S_IMODE(path.stat().st_mode) for path in (file, manifest)} == {0o600}
        assert sorted(file.parent.iterdir()) == [file, manifest]
        recorded = json.loads(manifest.read_text())
        assert (recorded["format"], recorded["sha256"]) == (1, hashlib.sha256(file.read_bytes()).hexdigest())

    cluster.kubectl("delete", "configmap", "deleted")
    cluster.kubectl("create", "configmap", "added", "--from-literal=v=1")
    cluster.kubectl("patch", "configmap", "kept", "-p", '{"data": {"v": "2"}}')
    before = status(cluster)
    plan = operator.run("restore", snapshot="before-change").expect("planned")
    assert [names(plan.report["loss"], effect) for effect in ("lost", "revived", "changed")] == [
        {("configmaps", "default", name)} for name in ("added", "deleted", "kept")
    ]
    assert len(re.search(r"^PLAN .*?^  ansible-playbook.*?$", plan.output, re.M | re.S)[0].splitlines()) <= 24

    restored = operator.type(plan.printed_command).expect("restored")
    assert config_maps(cluster) == {"kept": "1", "deleted": "1"}
    assert cluster.kubectl("get", "secret", "password", "-o", "name").strip() == "secret/password"
    assert status(cluster)["revision"] > before["revision"]
    assert status(cluster)["cluster_id"] != before["cluster_id"]
    assert hashlib.sha256(Path(saved[0]["path"]).read_bytes()).hexdigest() == saved[0]["sha256"]
    assert Path(restored.report["safety_snapshot"]["path"]).is_file()

    untouched = fingerprint(cluster)
    operator.type(plan.printed_command).expect("unchanged")
    assert fingerprint(cluster) == untouched
    assert operator.run("restore", snapshot="before-change").expect("planned").plan_id != plan.plan_id

    undo = operator.run("undo").expect("planned")
    assert names(undo.report["loss"], "revived") == {("configmaps", "default", "added")}
    began = re.search(rf"^Undoes +{plan.plan_id}, .*\n +which began (\S+) \(.* ago\)$", undo.output, re.M)[1]
    assert restored.report["started"] <= began <= restored.report["finished"]
    operator.type(undo.printed_command).expect("undone")
    assert config_maps(cluster) == {"kept": "2", "added": "1"}
    assert status(cluster)["cluster_id"] == before["cluster_id"]
    assert keys(cluster, prefix="/lifeboat/") == {}

    operator.apply("purge").expect("purged")
    for host in cluster.members:
        assert [path.name for path in host.data_dir.iterdir()] == ["member"]
        assert not list((host.root / "var/lib/lifeboat").rglob("*.db*"))
    assert all(Path(each["path"]).is_file() for each in saved)
    operator.run("undo").expect("blocked", {"undo_unavailable"})
    operator.run("verify").expect("verified")


def test_etcd_3_4_without_tls_warns_that_revisions_go_back(start):
    cluster, operator = start(members=2, etcd_version="3.4", tls=False, etcd_config="flags")
    broken(cluster)
    restored = operator.apply("restore").expect("restored")
    assert "revision_not_bumped" in restored.codes("warning")
    assert [keys(cluster, host.name) for host in cluster.members] == [THEN] * 2
    # The cluster id has changed, but it is still the same cluster, with its history.
    assert operator.run("undo").expect("planned").report["clusters"] == restored.report["clusters"]


def test_separate_log_folder_and_an_archive_on_the_controller(start):
    cluster, operator = start(members=1, etcd_config="yaml", etcd_settings={"wal-dir": "{root}/var/lib/wal"})
    archive = operator.folder / "last {{ 7 * 7 }} night's.bin"
    archive.write_bytes(gzip.compress(broken(cluster).read_bytes()))
    (operator.folder / "vars.yml").write_text(f'lifeboat_snapshot: !unsafe "controller:{archive.name}"')
    cluster.etcdctl("put", "/app/{{ 6 * 7 }}\x1b[2J", "1")

    plan = operator.run("restore", "-e", "@vars.yml").expect("planned")
    assert "/app/{{ 6 * 7 }}\\x1b[2J" in plan.output
    operator.type(plan.printed_command).expect("restored")
    assert keys(cluster) == THEN
    operator.apply("undo").expect("undone")
    assert keys(cluster).items() > NOW.items()


def test_every_data_directory_is_lost(start):
    cluster, operator = start(members=2)
    broken(cluster)
    for host in cluster.members:
        host.systemctl("stop", "etcd")
        shutil.rmtree(host.data_dir)
    restored = operator.apply("restore").expect("restored")
    assert {"quorum_lost", "loss_unknown"} <= restored.codes("warning")
    assert loopback.member_names(cluster) == ["etcd1", "etcd2"]
    assert keys(cluster) == THEN
    operator.run("undo").expect("blocked", {"undo_unavailable"})


def test_a_stopped_cluster_shows_its_loss_from_disk_and_takes_a_bare_database(start):
    cluster, operator = start(members=1)
    host = cluster.hosts["etcd1"]
    loopback.put(cluster, kept=1)
    host.systemctl("stop", "etcd")
    bare = shutil.copy(host.data_dir / "member/snap/db", host.root / "db")
    host.systemctl("start", "etcd")
    loopback.put(cluster, added=1)
    host.systemctl("stop", "etcd")

    operator.run("restore", snapshot=bare).expect("blocked", {"snapshot_no_checksum"})
    restored = operator.apply("restore", snapshot=bare, accept="snapshot_no_checksum:etcd1").expect("restored")
    assert names(restored.report["loss"], "lost") == {("keys", "/app", "/app/added")}
    assert [each["code"] for each in restored.report["findings"] if each.get("accepted")] == ["snapshot_no_checksum"]
    assert keys(cluster) == {"/app/kept": "1"}


def test_a_full_database_is_refused_until_the_quota_is_raised_and_its_alarm_is_cleared(start):
    cluster, operator = start(members=1, etcd_settings={"quota-backend-bytes": 1 << 20})
    for number in range(40):
        cluster.etcdctl("put", f"/big/{number}", input="x" * 100_000, check=False)
    assert "NOSPACE" in cluster.etcdctl("alarm", "list")
    loopback.snapshot(cluster)

    refused = operator.run("restore").expect("blocked", {"quota_exceeded"})
    assert {"etcd_alarm", "quota_near"} <= refused.codes("warning")
    loopback.set_etcd_variable(cluster.hosts["etcd1"], "ETCD_QUOTA_BACKEND_BYTES", 1 << 30)
    operator.apply("restore").expect("restored")
    loopback.put(cluster, writable=1)
    assert cluster.etcdctl("alarm", "list") == ""


def test_a_bump_passes_a_revision_that_was_bumped_before(start):
    cluster, operator = start(members=1)
    broken(cluster)
    operator.apply("restore").expect("restored")
    # Idle since the restore, so its last key is far behind its revision.
    idle, first = loopback.snapshot(cluster, "idle.db"), status(cluster)["revision"]
    operator.apply("restore", snapshot=idle.name).expect("restored")
    assert status(cluster)["revision"] == first + 1_000_000_000


@pytest.mark.parametrize("runbook", ["snapshot", "restore"])
def test_check_mode_writes_nothing_even_when_confirmed(start, runbook):
    cluster, operator = start(members=1)
    broken(cluster)
    command = operator.run("restore").printed_command if runbook == "restore" else operator.command(runbook)
    before = fingerprint(cluster)
    checked = operator.type([*command, "--check"])
    assert checked.code == 0, checked.output
    assert re.search("To apply this plan|without --check", checked.output)
    assert (fingerprint(cluster), checked.report, keys(cluster)) == (before, {}, NOW)
