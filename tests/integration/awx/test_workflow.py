"""The example project on one cluster, each job through ansible-runner. The tests build on each other."""

import json
import re
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from tests.integration.awx.controller import DATA, Controller
from tests.lab.loopback import LoopbackCluster
from tests.lab.minio import Minio
from tests.lab.tools import require
from tests.support import loopback

TOKEN = "a-token-from-the-credential"


def window(opens, closes):
    """In minutes from now."""
    start, end = (datetime.now(timezone.utc) + timedelta(minutes=minutes) for minutes in (opens, closes))
    return f"{start:%Y-%m-%d %H:%M} - {end:%Y-%m-%d %H:%M} UTC"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("awx")
    cluster = require(LoopbackCluster, root / "cluster", members=1, etcd_version="3.5", apiserver=False)
    with cluster, Minio(root / "minio") as minio:
        awx, keys = Controller(root, f"[prod]\n{cluster.inventory.read_text()}"), minio.temporary_keys()
        awx.variables["lifeboat_s3"] = {"endpoint_url": minio.endpoint, "bucket": minio.bucket}
        awx.recovery["token"] = TOKEN
        awx.environment = {
            "AWS_ACCESS_KEY_ID": keys["access_key"],
            "AWS_SECRET_ACCESS_KEY": keys["secret_key"],
            **dict.fromkeys(("AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"), keys["session_token"]),
        }
        loopback.put(cluster, value="then")
        yield SimpleNamespace(awx=awx, cluster=cluster, minio=minio, secrets=[TOKEN, *keys.values()])


def scheduled(site, name):
    return site.awx.launch(next(each["job_template"] for each in DATA["schedules"] if each["name"] == name))


def test_the_nightly_snapshot_reaches_the_bucket_with_the_credential_s_keys(site):
    job = scheduled(site, "Nightly snapshot").expect("saved")
    stored = site.minio.client().list_objects_v2(Bucket=site.minio.bucket, Delimiter="/")["Contents"]
    assert [f"s3://{site.minio.bucket}/{each['Key']}" in job.summary for each in stored] == [True]


def test_a_failed_job_publishes_its_summary_too(site, monkeypatch):
    monkeypatch.setitem(site.awx.variables, "lifeboat_report_dir", "reports")
    monkeypatch.setitem(site.awx.environment, "AWS_SECRET_ACCESS_KEY", "not-the-secret-key")
    scheduled(site, "Nightly snapshot").expect("failed", "s3_denied", "job_files_lost")


@pytest.mark.parametrize(("schedule", "outcome"), [("Weekly drill", "drilled"), ("Nightly audit", "audited")])
def test_the_other_schedules(site, schedule, outcome):
    scheduled(site, schedule).expect(outcome)


def test_outside_the_window_the_plan_is_shown(site):
    # Its name is in the summary, which the next job gets as a variable.
    site.planned = loopback.snapshot(site.cluster, "{{ 6 * 7 }}.db")
    loopback.put(site.cluster, value="now")
    site.awx.variables["lifeboat_window"] = window(120, 240)
    site.plan, site.approve = site.awx.workflow("Lifeboat restore", lifeboat_hosts="prod")
    site.plan.expect("planned", f"PLAN {site.plan.artifacts['lifeboat_plan_id']}", "The change window is closed.")
    assert "/job-" not in site.plan.summary
    assert site.plan.artifacts["lifeboat_plan_snapshot"] == str(site.planned)
    loopback.snapshot(site.cluster, "taken-during-the-approval.db")


@pytest.mark.parametrize(
    ("minutes", "has_artifacts", "words"),
    [
        ((120, 240), True, ["change_window", "is closed"]),
        ((-60, 10), True, ["change_window", "30 min must be left"]),
        ((-60, 240), False, ["confirm_stale"]),
    ],
)
def test_an_apply_job_is_refused_and_changes_nothing(site, minutes, has_artifacts, words):
    site.awx.variables["lifeboat_window"] = window(*minutes)
    before = loopback.fingerprint(site.cluster)
    site.approve(site.plan.artifacts if has_artifacts else {}).expect("blocked", "BLOCKED by 1 ", *words)
    assert loopback.fingerprint(site.cluster) == before


def test_a_cancelled_apply_job_is_resumed_by_the_workflow_whatever_the_window(site):
    site.awx.variables["lifeboat_window"] = window(-60, 240)
    assert site.approve(cancel_at="Step 5, set").status == "canceled"
    assert site.cluster.members[0].systemctl("is-active", "etcd", check=False).strip() != "active"

    site.awx.variables["lifeboat_window"] = "Caturday"
    plan, approve = site.awx.workflow("Lifeboat restore", lifeboat_hosts="prod", snapshot_to_restore=str(site.planned))
    assert plan.expect("planned").artifacts["lifeboat_plan_id"] == site.plan.artifacts["lifeboat_plan_id"]
    site.restored = approve().expect("restored")
    assert loopback.keys(site.cluster) == {"/app/value": "then"}


def test_the_safety_snapshot_is_not_held_back_as_it_is_the_only_undo_after_rancher_or_rke(site):
    safety = re.search(r"Safety snapshot: etcd1:(.+)", site.restored.summary)[1]
    plan, _ = site.awx.workflow("Lifeboat restore", lifeboat_hosts="prod", snapshot_to_restore=safety)
    assert "window" not in plan.expect("planned").summary


def test_undo_is_not_held_back(site):
    plan, approve = site.awx.workflow("Lifeboat undo", lifeboat_hosts="prod")
    assert "window" not in plan.expect("planned").summary
    site.awx.variables["lifeboat_window"] = window(120, 240)
    # As if AWX were set to take artifacts for templates, and a restore's summary were among them.
    approve({**plan.artifacts, "lifeboat_summary": site.plan.summary}, templated=True).expect("undone")
    assert loopback.keys(site.cluster) == {"/app/value": "now"}


def test_no_job_has_left_a_file_or_shown_a_secret(site):
    everything = json.dumps([job.events for job in site.awx.jobs])
    assert [secret for secret in site.secrets if secret in everything] == []
    assert "variable_unknown" not in everything
    assert (len(site.awx.jobs) > 10, list(site.awx.root.glob("job-*"))) == (True, [])
