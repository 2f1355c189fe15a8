"""The guards that hold on the host, whatever the playbook does."""

import json
import os
import signal
import time

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._host import files
from ansible_collections.lifeboat.kube.plugins.module_utils._walk import jobs, steps
from ansible_collections.lifeboat.kube.plugins.module_utils._walk.journal import Journal
from ansible_collections.lifeboat.kube.plugins.module_utils._walk.workspace import Workspace

PLAN = {
    "id": "restore-1",
    "cluster": "c",
    "inherits": None,
    "supersedes": None,
    "parts": {"a": {"role": "member", "source": {"kind": "snapshot"}}},
    "steps": [
        {"name": "claim", "hosts": ["a"]},
        {"name": "fence", "hosts": ["a", "b"]},
        {"name": "set_aside", "hosts": ["a"]},
    ],
}


@pytest.fixture
def workspace(tmp_path):
    return Workspace(str(tmp_path))


@pytest.fixture
def step(tmp_path):
    (tmp_path / "data/member").mkdir(parents=True)
    etcd = {"data_dir": str(tmp_path / "data"), "wal_dir": ""}
    layout = {"distribution": "etcd", "state_dir": str(tmp_path), "services": [], "etcd": etcd, "kubelet": None}

    def run(name, receipts=(), epoch=1, run="first", plan=PLAN):
        given = [{"step": each[0], "host": each[1], "plan": "restore-1", "epoch": each[2]} for each in receipts]
        order = {"step": name, "host": "a", "layout": layout, "plan": plan, "epoch": epoch, "run": run}
        return steps.run({**order, "receipts": given, "inputs": {}, "timeout": 30, "patience": 30})

    return run


ALL_RECEIPTS = [("claim", "a", 1), ("fence", "a", 1), ("fence", "b", 1)]


def test_data_is_set_aside_only_with_every_servers_fence_receipt(step, tmp_path):
    assert "no plan restore-1" in step("set_aside", ALL_RECEIPTS)["error"]["message"]
    step("claim")
    for receipts in (ALL_RECEIPTS[:2], [*ALL_RECEIPTS[:2], ("fence", "b", 0)]):
        assert "b has given no receipt for step fence" in step("set_aside", receipts)["error"]["message"]
    shortened = {**PLAN, "steps": PLAN["steps"][2:]}
    assert "no receipt" in step("set_aside", plan=shortened)["error"]["message"]
    assert (tmp_path / "data/member").exists()
    assert step("set_aside", ALL_RECEIPTS)["result"] == {"path": str(tmp_path / "data/lifeboat/restore-1/aside")}
    assert not (tmp_path / "data/member").exists()


def test_an_equal_or_older_epoch_is_refused(step):
    step("claim")
    assert step("claim", run="second")["error"]["code"] == "locked"
    assert "result" in step("claim", epoch=2, run="second")
    assert step("set_aside", ALL_RECEIPTS)["error"]["code"] == "locked"


def test_a_plan_made_just_before_another_runs_fence_neither_abandons_it_nor_loses_its_data(workspace):
    journal = Journal(workspace)
    journal.begin(journal.claim(PLAN, 1, "first"), "fence")
    journal.move([], live=None, aside={"restore-1": "original"})
    late = {**PLAN, "id": "late", "supersedes": "restore-1"}
    with pytest.raises(LifeboatError, match="fenced this host meanwhile"):
        journal.claim({**late, "outage": False, "snapshot": None}, 2, "second")
    assert journal.claim({**late, "outage": True, "runbook": "restore"}, 2, "second")["before"] == "original"


@pytest.mark.parametrize("renames_before_the_crash", [0, 1, 2])
def test_renames_cut_short_are_completed_by_the_next_claim(workspace, tmp_path, monkeypatch, renames_before_the_crash):
    moves = [(str(tmp_path / name), str(tmp_path / "aside" / name)) for name in "xy"]
    for source, _ in moves:
        os.mkdir(source)
    journal, rename, calls = Journal(workspace), files.rename, []
    journal.claim(PLAN, 1, "first")

    def crashing(source, destination):
        calls.append(source)
        if len(calls) > 1 + renames_before_the_crash:  # The first writes the intent.
            raise KeyboardInterrupt
        rename(source, destination)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "rename", crashing)
        journal.move(moves, live=None, aside={"restore-1": "original"})
    resumed = Journal(workspace)
    resumed.claim(PLAN, 2, "second")
    assert sorted(os.listdir(tmp_path / "aside")) == ["x", "y"]
    assert (resumed.data["live"], resumed.data["aside"], resumed.data["pending"]) == (
        None,
        {"restore-1": "original"},
        None,
    )


@pytest.mark.parametrize(("text", "word"), [("{", "damaged"), ("[]", "damaged"), (json.dumps({"format": 2}), "later")])
def test_a_journal_that_cannot_be_understood_is_never_overwritten(step, tmp_path, text, word):
    (tmp_path / "journal.json").write_text(text)
    error = step("claim")["error"]
    assert (error["code"], word in error["message"]) == ("journal_unreadable", True)
    assert (tmp_path / "journal.json").read_text() == text


def job(workspace, name, work, patience=30, timeout=30):
    return jobs.run(workspace, name, work, lock="walk", timeout=timeout, patience=patience)


def test_a_job_goes_on_between_calls_and_keeps_others_out(workspace, tmp_path):
    def work(progress):
        progress("copying")
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return {"done": True}

    while job(workspace, "one", work, patience=0) != {"progress": "copying"}:
        time.sleep(0.01)
    assert job(workspace, "two", lambda progress: {}, timeout=0)["error"]["code"] == "locked"
    (tmp_path / "go").touch()
    assert job(workspace, "one", None) == {"result": {"done": True}}


def test_a_job_that_dies_or_fails_says_so(workspace):
    assert "killed" in job(workspace, "one", lambda progress: os.kill(os.getpid(), signal.SIGKILL))["error"]["message"]

    def fail(progress):
        raise LifeboatError("Cause.", "Fix.", "disk_space")

    assert job(workspace, "two", fail) == {"error": {"code": "disk_space", "message": "Cause.", "fix": "Fix."}}
