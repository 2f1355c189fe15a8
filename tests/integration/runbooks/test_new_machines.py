"""Plain etcd and its API server, wiped and brought back from a snapshot and its recovery bundle."""

import shutil

from tests.support import bundles
from tests.support.loopback import THEN, fingerprint, keys, put

WIPED = ("etc/etcd", "etc/ssl", "etc/kubernetes", "var/lib/etcd", "var/lib/lifeboat", "var/backups/lifeboat")


def wipe(host):
    host.systemctl("stop", "etcd" if host.peer_url else "kube-apiserver")
    for folder in WIPED:
        shutil.rmtree(host.root / folder, ignore_errors=True)


def test_blank_hosts_come_back(start, tmp_path):
    cluster, operator = start(members=1, apiserver=True, encryption="aescbc", etcd_config="yaml")
    member, api, key = cluster.hosts["etcd1"], cluster.hosts["api1"], tmp_path / "key.txt"
    put(cluster, kept=1, deleted=1)
    cluster.kubectl("create", "secret", "generic", "precious", "--from-literal=value=before")
    secret = (api.root / "etc/kubernetes/pki/ca.key").read_text()

    saved = operator.run("snapshot", "-vvv", bundle_recipients=bundles.new_key(key)).expect("saved")
    snapshot = shutil.copy(saved.report["saved"][0]["path"], tmp_path / "kept.db")
    bundle = shutil.copy(saved.report["bundles"][0]["path"], tmp_path / "kept.db.bundle.age")
    manifest = bundles.unpack(bundle, key, tmp_path / "by-hand")
    assert (manifest["format"], manifest["snapshot"]["sha256"]) == (1, saved.report["saved"][0]["sha256"])
    assert (tmp_path / f"by-hand/servers/api1{api.root}/etc/kubernetes/pki/ca.key").read_text() == secret

    given = [*bundles.variables(tmp_path / "given.json", bundle_identity=key.read_text()), "-vvv"]
    wanted = {"new": "etcd1,api1", "snapshot": f"controller:{snapshot}"}
    wipe(api)
    refused = operator.run("preflight", *given, **wanted).expect("blocked", ["host_not_blank"])
    assert [each["host"] for each in refused.findings("blocker")] == ["etcd1"]

    wipe(member)
    before = fingerprint(cluster)
    plan = operator.run("restore", *given, **wanted).expect("planned")
    assert fingerprint(cluster) == before

    # Killed before any journal holds the plan, and resumed when the window has closed.
    operator.kill_at(plan.printed_command, "Plan on the hosts as they are")
    assert (api.root / "etc/kubernetes/pki/ca.key").read_text() == secret
    assert not (member.data_dir / "member").exists()
    closed = bundles.variables(tmp_path / "window.json", window="2020-01-01 01:00-05:00")
    restored = operator.type([*plan.printed_command, *closed, "-vvv"]).expect("restored")
    assert restored.plan_id == plan.plan_id
    assert keys(cluster) == THEN
    assert cluster.kubectl("get", "secret", "precious", "-o", "jsonpath={.data.value}") == "YmVmb3Jl"
    for run in (saved, plan, restored):
        assert secret.splitlines()[1] not in run.output
        assert "AGE-SECRET-KEY" not in run.output
