"""What users have stored opens in every later release. The samples are real files, and are never edited."""

import json
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._etcd import index
from ansible_collections.lifeboat.kube.plugins.module_utils._node import manifest
from ansible_collections.lifeboat.kube.plugins.module_utils._walk import journal, receipts
from ansible_collections.lifeboat.kube.plugins.module_utils._walk.workspace import Workspace
from ansible_collections.lifeboat.kube.plugins.plugin_utils._output import page, report
from ansible_collections.lifeboat.kube.plugins.plugin_utils._output.plan import plan_lines
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher import journal as rancher_journal
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.rollback.runbook import RUNBOOK
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.run import Operation, Proposal

FORMATS = Path(__file__).with_name("formats")


def samples(kind, newest):
    return pytest.mark.parametrize(
        "folder", [FORMATS / f"{kind}-{number}" for number in range(1, newest + 1)], ids=lambda path: path.name
    )


@samples("journal", journal.FORMAT)
def test_a_journal_opens_whole_and_its_plan_can_be_shown_and_walked(folder):
    opened = journal.read(Workspace(str(folder)))
    assert opened == json.loads((folder / "journal.json").read_text())
    plan = opened["operations"][0]["plan"]
    assert opened["aside"] == {plan["id"]: "original"}
    assert next(plan_lines({"plan": plan, "resumed": True, "agents": [], "loss": None}, 0)).startswith(
        f"PLAN {plan['id']}"
    )
    assert ("fence", "cp3") in receipts.missing(plan, "set_aside", 1, [])
    assert b"/registry/namespaces/kube-system" in index.unpack((folder / "expected.index").read_bytes())


@samples("manifest", manifest.FORMAT)
def test_a_manifest_opens_whole(folder):
    stored = json.loads((folder / "snapshot.db.manifest.json").read_text())
    assert manifest.read(str(folder / "snapshot.db")) == stored
    assert manifest.origin(str(folder / "snapshot.db"))["cluster"] == stored["cluster"]


@samples("report", report.FORMAT)
def test_a_report_still_renders_and_no_field_of_it_has_gone(folder):
    stored = json.loads((folder / "restore.json").read_text())
    assert stored["plan_id"] in page.render(stored)
    request = {"runbook": "restore", "started": 0, "check_mode": False, "options": {"accept": []}}
    decision = {"findings": [], "plan": None, "apply": False, "outcome": "blocked", "clusters": [], "loss": None}
    assert set(report.build(request, decision, [], None, 0)) >= set(stored)


@samples("rancher-journal", rancher_journal.FORMAT)
def test_a_rancher_journal_opens_whole_and_its_plan_can_be_shown(folder):
    text = (folder / "journal.json").read_text()
    assert rancher_journal.parse(text) == json.loads(text)
    (record,) = json.loads(text)["operations"]
    assert "roll back to revision 1" in "".join(RUNBOOK.describe(Proposal([], details=record["plan"])))
    assert "lifeboat_backup=s3://" in "".join(RUNBOOK.closing(Operation(record["plan"], record["results"])))
    assert set(record["finished"]) <= {step.name for step in RUNBOOK.steps}
