"""Records, the private folder, the search for programs, and the restore without a tool, on real files."""

import json
import os
import random
import shutil
import sys
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._drill import exercise, programs, records
from ansible_collections.lifeboat.kube.plugins.module_utils._drill.census import custom_kind
from ansible_collections.lifeboat.kube.plugins.module_utils._drill.scratch import Scratch
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._etcd import adopt
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_member, read_snapshot
from ansible_collections.lifeboat.kube.plugins.module_utils._units import time_text
from ansible_collections.lifeboat.kube.plugins.module_utils._walk import jobs
from ansible_collections.lifeboat.kube.plugins.module_utils._walk.workspace import Workspace

from tests.lab.commands import wait_for
from tests.unit.snapshot.builder import MEMBER, Bolt, etcd_buckets, history, with_trailer

FORMATS = Path(__file__).with_name("formats")
NO_CLUSTER = {"distribution": None, "services": []}


def record(second, outcome="passed"):
    (sample,) = records.read_all(str(FORMATS / "record-1"))
    return {**sample, "finished": time_text(second), "outcome": outcome}


@pytest.mark.parametrize("number", range(1, records.FORMAT + 1))
def test_a_stored_record_opens_whole(number):
    folder = FORMATS / f"record-{number}"
    assert records.read_all(str(folder)) == [json.loads(next(folder.glob("drills/*.json")).read_text())]


def test_records_are_bounded_and_the_last_pass_outlives_any_number_of_failures(tmp_path):
    (tmp_path / "drills").mkdir()
    (tmp_path / "drills/notes.json").write_text("the user's")
    for second in range(records.KEPT + 5):
        records.write(str(tmp_path), record(second, "passed" if second < 2 else "failed"), "ab")
    kept = [each["finished"] for each in records.read_all(str(tmp_path))]
    assert kept == [time_text(second) for second in [*range(records.KEPT + 4, 4, -1), 1]]
    assert (tmp_path / "drills/notes.json").exists()


def test_a_damaged_record_is_passed_over(tmp_path):
    good = Path(records.write(str(tmp_path), record(5), "ab"))
    changes = ({"format": 2}, {"finished": 7}, {"outcome": []}, {"snapshot": None})
    texts = ["", "[]", "null", "[" * 9999, good.read_text()[:-9], *(json.dumps(record(9) | each) for each in changes)]
    for number, text in enumerate(texts):
        good.with_name(f"{number}.json").write_text(text)
    good.with_name("folder.json").mkdir()
    assert records.read_all(str(tmp_path)) == [record(5)]
    assert records.read_all(str(tmp_path / "absent")) == []


def test_a_folder_that_no_controller_comes_back_for_goes_at_its_deadline_and_not_before(tmp_path):
    scratch = Scratch(str(tmp_path), "drill-a-1")
    scratch.hold(120)
    Path(scratch.handover).parent.mkdir(parents=True)
    Scratch(str(tmp_path), "drill-b-1").sweep()
    assert os.path.isdir(scratch.folder)
    scratch.hold(0)
    wait_for("the keeper", lambda: not os.path.exists(scratch.folder), 60)
    assert not Path(scratch.handover).parent.exists()


def test_a_sweep_leaves_a_restores_file_alone(tmp_path):
    for name in ("drill-a-1", "restore-0123"):
        (tmp_path / "handover" / name).mkdir(parents=True)
    Scratch(str(tmp_path), "drill-b-1").sweep()
    assert os.listdir(tmp_path / "handover") == ["restore-0123"]


def test_a_drill_that_hangs_ends_at_its_deadline_and_cleans_up(tmp_path):
    order = {"state_dir": str(tmp_path), "name": "drill-a-1", "timeout": 60, "deadline": 0.3}

    def hanging(progress):
        return exercise.run(order, lambda text: text.startswith("fetching") and wait_for("nothing", lambda: False, 60))

    answer = jobs.run(Workspace(str(tmp_path)), "job", hanging, lock="drill", timeout=5, patience=60)
    assert "took more than" in answer["result"]["error"]["message"]
    assert os.listdir(tmp_path) == ["jobs"]


def test_a_wrapper_script_is_never_started(tmp_path, monkeypatch):
    script = tmp_path / "kube-apiserver"
    script.write_text("#!/bin/sh\nsystemctl start kube-apiserver\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    layout = {"distribution": "etcd", "services": [{"component": "kube-apiserver", "program": str(script)}]}
    assert programs.find("kube-apiserver", layout, None) is None
    for given in (script, tmp_path, tmp_path / "absent", "kube-apiserver"):
        with pytest.raises(LifeboatError, match="lifeboat_drill_apiserver is"):
            programs.find("kube-apiserver", NO_CLUSTER, str(given))
    shutil.copy(os.path.realpath(sys.executable), script)
    assert programs.find("kube-apiserver", NO_CLUSTER, None).origin == str(script)


@pytest.mark.parametrize("seed", range(25))
def test_a_database_forgets_its_cluster_and_no_key_changes(tmp_path, seed):
    chance = random.Random(seed)
    decoy = b"consistent_index" + (77).to_bytes(8, "big")
    buckets = etcd_buckets(history(*((b"/key/%d" % n, decoy) for n in range(chance.randint(1, 30)))))
    buckets[b"members"] = {b"%x" % n: json.dumps(MEMBER).encode() for n in range(chance.choice([0, 1, 3, 9, 40]))}
    buckets[b"meta"][b"padding"] = bytes(chance.choice([1, 900, 9000]))
    buckets.update({b"extra%d" % n: {b"a": bytes(chance.randint(1, 800))} for n in range(chance.randint(0, 9))})
    body = bytes(Bolt(buckets, chance.choice([4096, 16384]), chance.choice("<>")).body())
    (tmp_path / "copy").write_bytes(with_trailer(body) if seed % 3 else body)
    before = read_snapshot(str(tmp_path / "copy"))
    adopt.into(str(tmp_path / "copy"), str(tmp_path / "data"))
    database = tmp_path / "data/member/snap/db"
    member = read_member(str(database))
    assert (member["members"], member["consistent_index"], member["size"]) == ([], 0, len(body))
    assert read_snapshot(str(database)).index == before.index != {}
    assert database.read_bytes().count(decoy) == body.count(decoy) - 1


def test_a_custom_kind_is_listed_at_its_storage_version_if_that_is_served():
    def path(*versions, status="True"):
        listed = [{"name": name, "served": served, "storage": name == "v2"} for name, served in versions]
        spec = {"group": "a.io", "names": {"plural": "bs"}, "versions": listed}
        conditions = [{"type": "NamesAccepted", "status": status}]
        kind = custom_kind({"metadata": {"name": "bs.a.io"}, "spec": spec, "status": {"conditions": conditions}})
        return kind and kind.path

    assert path(("v1", True), ("v2", True)) == "/apis/a.io/v2/bs"
    assert path(("v2", False), ("v3", True)) == "/apis/a.io/v3/bs"
    assert path(("v2", False)) is path(("v2", True), status="False") is None
