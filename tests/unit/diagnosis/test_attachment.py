"""The diagnosis of a failed run, and the support bundle. The sample bundle is a real one, and is never edited."""

import json
import tarfile
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis import (
    attachment,
    bundle,
    matching,
    operator_log,
    text,
)
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.redaction import Redactor
from ansible_collections.lifeboat.kube.plugins.plugin_utils._output import page
from ansible_collections.lifeboat.kube.plugins.plugin_utils._output import report as reports

from .samples import SAMPLES

SECRET = "wombat-sesame"


def failed(folder, message="It broke.", code="step_failed", outcome="failed", **options):
    request = {
        "runbook": "rancher_server_rollback",
        "started": 1767355200,
        "check_mode": False,
        "working_dir": str(folder),
        "command": {"words": [], "variables": {}},
        "options": {"accept": [], "report_dir": None, "support_bundle": None, **options},
    }
    findings = [{"code": code, "severity": "blocker", "host": "", "message": message, "fix": ""}]
    decision = {"findings": findings, "plan": None, "apply": False, "outcome": outcome, "clusters": [], "loss": None}
    return request, reports.build(request, decision, [], None, 1767355260)


def conclude(request, report, inquiry=None):
    redactor = Redactor([SECRET])
    logs = [matching.from_text("rancher-backup", f"{SAMPLES['crd_stored_version'][0]} <b> {SECRET}\n" * 3, 10)]

    def summary(final):
        return f"\n{final['findings'][0]['message']}\n\nFAILED:\n  ansible-playbook again\n"

    inquiry = inquiry or (lambda: operator_log.diagnose(request, report, logs, redactor))
    return attachment.conclude(request, report, inquiry, redactor, summary)


def contents(path):
    with tarfile.open(path) as archive:
        return {member.name.partition("/")[2]: archive.extractfile(member).read().decode() for member in archive}


@pytest.mark.parametrize(
    ("outcome", "code", "expected"),
    [("failed", "step_failed", True), ("blocked", "quorum_lost", True), ("blocked", "snapshot_missing", False)],
)
def test_only_what_logs_can_explain_is_diagnosed(tmp_path, outcome, code, expected):
    assert attachment.is_wanted(failed(tmp_path, code=code, outcome=outcome)[1]) == expected


def test_the_operators_log_explains_its_vague_error_and_no_secret_gets_out(tmp_path):
    words, published = conclude(*failed(tmp_path, f"error restoring CRDs {SECRET}", support_bundle="b.tar.gz"))
    found = [(each["id"], each["count"]) for each in published["report"]["diagnosis"]["causes"]]
    assert found == [("crd_stored_version", 3), ("operator_restore_failed", 1)]
    assert words.index("error restoring") < words.index("DIAGNOSIS") < words.index("FAILED")
    assert words.count(":\n  ansible-playbook") == 1
    html = page.render(published["report"])
    assert "&lt;b&gt;" in html
    assert SECRET not in words + html + json.dumps([published, contents(tmp_path / "b.tar.gz")])


def test_a_diagnosis_that_crashes_leaves_the_failure_as_it_was(tmp_path):
    words, published = conclude(*failed(tmp_path), lambda: {}["a"])
    assert "It broke." in words and "KeyError" in words and words.endswith("again\n")
    assert "step_failed" in published["error"]


def test_a_bundle_replaces_an_earlier_bundle_and_nothing_else(tmp_path):
    for _ in range(2):
        assert conclude(*failed(tmp_path, support_bundle="b.tar.gz"))[1]["report"]["support_bundle"]
    (tmp_path / "backup.tar.gz").write_text("precious")
    for path in ("backup.tar.gz", "backup.tar.gz/below"):
        words, published = conclude(*failed(tmp_path, support_bundle=path))
        assert "No support bundle was written" in words and "step_failed" in published["error"]
    assert (tmp_path / "backup.tar.gz").read_text() == "precious"


def test_no_hosts_name_leads_out_of_the_bundle(tmp_path):
    request, report = failed(tmp_path, support_bundle="b.tar.gz")
    logs = [{"host": host, "source": "etcd", "tail": ["a\x1b[2J"]} for host in ("../a", "..:a")]
    report["diagnosis"] = conclude(request, report)[1]["report"]["diagnosis"]
    found = contents(bundle.write(request, report, {}, logs, Redactor()))
    assert {name: found[name] for name in found if name.startswith("logs/")} == {
        "logs/_._a/etcd.log": "a\\x1b[2J\n",
        "logs/_._a/etcd.1.log": "a\\x1b[2J\n",
    }


@pytest.mark.parametrize("number", range(1, bundle.FORMAT + 1))
def test_a_stored_bundle_opens_and_no_file_or_field_of_it_has_gone(tmp_path, number):
    path = Path(__file__).with_name("formats") / f"bundle-{number}.tar.gz"
    manifest, stored = bundle.read_manifest(str(path)), contents(path)
    assert manifest["format"] == number and all(stored[log["file"]] for log in manifest["logs"])
    report = json.loads(stored["report.json"])
    (cause, *_) = report["diagnosis"]["causes"]
    assert cause["id"] in page.render(report) and cause["id"] in text.lines(report["diagnosis"], is_brief=False)[1]

    fresh = conclude(*failed(tmp_path, support_bundle="b.tar.gz"))[1]["report"]
    assert set(contents(tmp_path / "b.tar.gz")) >= {name for name in stored if not name.startswith("logs/")}
    assert set(bundle.read_manifest(str(tmp_path / "b.tar.gz"))) >= set(manifest)
    assert set(fresh["diagnosis"]) >= set(report["diagnosis"]) and set(fresh["diagnosis"]["causes"][0]) >= set(cause)
