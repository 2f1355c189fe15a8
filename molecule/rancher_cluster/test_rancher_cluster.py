"""One story: each test starts from what the one before it left."""

import base64
import json
from types import SimpleNamespace

import pytest

from tests.lab.commands import wait_for
from tests.lab.minio import Minio
from tests.lab.provisioning import names
from tests.lab.tools import require
from tests.lab.windows import WindowsHost
from tests.support.runbooks import Operator

RESTORE = "rancher_cluster_restore"


@pytest.fixture(scope="module")
def minio(lab, rancher, tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio"), True, lab.gateway, lab.in_network()) as server:
        rancher.use_s3(server)
        yield server


@pytest.fixture
def operator(inventory, rancher, tmp_path):
    return Operator(inventory, tmp_path, rancher.environment)


@pytest.fixture(scope="module")
def story():
    return SimpleNamespace()


def causes(run):
    return [cause["id"] for cause in run.report["diagnosis"]["causes"]]


def test_a_snapshot_is_taken_by_rancher_and_verified_on_each_member(cluster, rancher, minio, operator, story):
    cluster.write("before")
    saved = operator.run("rancher_cluster_snapshot").expect("saved").report["saved"]
    assert [each["host"] for each in saved] == cluster.servers
    for each in saved:
        assert cluster.run(each["host"], f"sha256sum {each['path']}").split()[0] == each["sha256"]
        assert each["url"].startswith(f"s3://{minio.bucket}/downstream/on-demand-")
    wait_for("Rancher's records", lambda: len(rancher.snapshots()) == 6, 60)
    story.path, story.local = saved[1]["path"], rancher.snapshots("s2")[0]["metadata"]["name"]
    story.in_s3 = rancher.snapshots(in_s3=True)[0]["metadata"]["name"]
    cluster.write("after")


def test_a_direct_restore_points_to_this_one(operator):
    assert RESTORE in operator.run("restore").expect("blocked", {"rancher_managed"}).output


def test_what_would_leave_rancher_stuck_is_refused_before_it_is_asked(cluster, rancher, operator, story):
    token, running = rancher.token, [cluster.etcd_pids(host) for host in cluster.servers]
    cluster.run("a1", "systemctl stop rancher-system-agent")
    rancher.api.patch(names.STATE, {"stringData": {"serverToken": "another"}})
    rancher.api.patch(names.CAPI_CLUSTER, {"spec": {"paused": True}})
    run = operator.run(RESTORE, snapshot=story.local)
    run.expect("blocked", {"rancher_agent_down", "rancher_paused", "token_mismatch"})
    assert {"rancher_agent_down", "rancher_paused"} <= set(causes(run)), run.output
    assert [each["host"] for each in run.findings("blocker") if each["code"] == "rancher_agent_down"] == ["a1"]
    rancher.api.patch(names.STATE, {"stringData": {"serverToken": token}})
    rancher.api.patch(names.CAPI_CLUSTER, {"spec": {"paused": False}})
    cluster.run("a1", "systemctl start rancher-system-agent")
    assert (rancher.requests, [cluster.etcd_pids(host) for host in cluster.servers]) == (0, running)


def test_a_failure_that_rancher_never_reports_is_found_and_explained(cluster, rancher, minio, operator, story):
    plan = operator.run(RESTORE, snapshot=story.local, rancher_restore_config="all").expect("planned")
    assert "configmaps in default: scenario" in plan.output
    # Damaged after the proof, the file is to Rancher what any unchecked one is.
    process = operator.start_until([*plan.printed_command, "-vvv"], "Step 3, take a safety snapshot")
    cluster.run("s2", f"truncate --size=-4096 {story.path}")
    failed = operator.finish(process).expect("failed", {"rancher_plan_failed"})

    assert (rancher.phase, rancher.message, rancher.paused) == ("Restore", "waiting for etcd restore", True)
    assert cluster.run("s2", f"find {cluster.server_dir} -name '*.wal'") == ""
    assert "s2" in failed.findings("blocker")[0]["message"]
    assert "snapshot" in causes(failed)[0], failed.output
    diagnosed = operator.run("diagnose", rancher_cluster=names.NAME).expect("diagnosed")
    assert causes(diagnosed)[0] == causes(failed)[0]
    assert {"rancher_plan_failed", "rancher_paused"} <= set(causes(diagnosed)), diagnosed.output
    assert "rancher_manual_reset" not in causes(diagnosed)
    for host, folder in failed.report["kept"].items():
        cluster.run(host, f"cd {folder} && ls etcd/member/wal/*.wal tls/server-ca.key cred/passwd token")
    stored = rancher.machine("s2").data["plan"][:90]
    secrets = [rancher.token, minio.access_key, minio.secret_key, stored.decode(), base64.b64encode(stored).decode()]
    assert [each for each in secrets if each in failed.output + json.dumps(failed.report)] == []
    story.safety = failed.report["safety_snapshot"]["path"]


def test_the_safety_snapshot_is_the_way_back(cluster, rancher, operator, story):
    assert story.safety in operator.run("undo").expect("blocked", {"undo_unavailable"}).output
    restored = operator.apply(RESTORE, snapshot=story.safety).expect("restored")
    assert "snapshot_copied" in restored.codes("info")
    assert (cluster.read(), rancher.phase, rancher.paused, rancher.requests) == ("after", "Finished", False, 2)


@pytest.fixture
def windows(cluster, lab, rancher, tmp_path):
    token, ca = (cluster.run("s1", f"cat {cluster.server_dir}/{name}") for name in ("token", "tls/server-ca.crt"))
    config = f"server: https://{lab.addresses['s1']}:9345\r\ntoken: {token}"
    with require(WindowsHost, tmp_path / "windows", "WIN1", lab.kubectl_command("s1"), config, ca) as host:
        (tmp_path / "windows.ini").write_text(f"{host.inventory_line}\n")
        rancher.add_windows(host, ignores_stamp=True)
        yield "-i", str(tmp_path / "windows.ini")


def test_a_restore_from_s3_is_requested_once_and_gets_past_windows(cluster, rancher, windows, operator, story):
    rancher.lag = 4  # Meanwhile the last restore's Finished still shows.
    plan = operator.run(RESTORE, *windows, snapshot=story.in_s3, timeout=40).expect("planned")
    operator.kill_at(plan.printed_command, "controller: phase ")
    assert operator.run(RESTORE, *windows).expect("planned").plan_id == plan.plan_id

    restored = operator.type(plan.printed_command).expect("restored")
    assert "attaching to the request" in restored.output
    assert [each["host"] for each in restored.findings("warning") if "windows" in each["code"]] == ["WIN1"]
    assert [cluster.read(host) for host in cluster.servers] == ["before"] * 3
    assert (rancher.requests, rancher.status["etcdSnapshotRestore"]["name"]) == (3, story.in_s3)
