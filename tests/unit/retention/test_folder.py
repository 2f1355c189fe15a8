"""Pruning real files, laid out as on each distribution."""

import hashlib
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._distributions.rke1 import archive
from ansible_collections.lifeboat.kube.plugins.module_utils._host import files
from ansible_collections.lifeboat.kube.plugins.module_utils._node import adoption
from ansible_collections.lifeboat.kube.plugins.module_utils._retention import proof, remote, run
from ansible_collections.lifeboat.kube.plugins.plugin_utils._retention import words

from tests.unit.retention.shelf import DAY, LAYOUTS, NOW, Shelf, held, order_for
from tests.unit.snapshot.builder import sound_snapshot

FORMATS = Path(__file__).parents[1] / "core/formats"


@pytest.fixture(params=LAYOUTS)
def shelf(request, tmp_path):
    return Shelf(tmp_path, request.param)


@pytest.fixture(params=["kubeadm", "rke2"])
def shared(request, tmp_path):
    return Shelf(tmp_path, request.param)


def test_old_runs_go_with_their_manifests_and_bundles_as_check_mode_has_said(shelf):
    old = [shelf.add(days) for days in (3, 2)]
    shelf.add(1)
    before = shelf.everything()
    planned = shelf.prune(count=2, check_mode=True)
    assert shelf.everything() == before
    assert [(each["name"], each["deleted"]) for each in planned["going"]] == [(each.name, False) for each in old]
    done = shelf.prune(count=2)
    assert done == {**planned, "going": [{**each, "deleted": True} for each in planned["going"]]}
    assert before - shelf.everything() == {path for each in old for path in shelf.parts(each)}
    assert (done["held"], done["failed"], shelf.prune(count=2)["going"]) == ([], [], [])


def test_nothing_goes_that_another_job_cluster_or_tool_has_made(shelf):
    for label in ("before-upgrade", "nightly-cp1", "nightly_cp1", "nightly2", "night", "Nightly"):
        shelf.add(9, label=label)
    shelf.add(8, cluster="other", cluster_uid="theirs")
    shelf.add(7, cluster="other", cluster_uid=None)
    shelf.add(6, taken_by="rancher")
    shelf.add(5, taken_by="a-later-tool")
    # As a schedule of RKE2's or K3s's would leave it.
    shelf.parts(shelf.add(4))[1].unlink()
    for part in shelf.parts(original := shelf.add(3)):
        shutil.copy(part, str(part).replace(original.name, "precious.db"))
    before = shelf.everything()
    outcome = shelf.prune(count=1)
    assert (before - shelf.everything(), outcome["held"]) == (set(shelf.parts(original)), [])


@pytest.mark.parametrize(
    ("changes", "goes"),
    [
        ({"cluster": "before-the-rotation"}, True),
        ({"members": [{"id": "9", "peer_urls": ["https://replaced:2380"]}]}, True),
        ({"cluster_uid": None, "members": [{"id": "restored", "peer_urls": ["https://cp1:2380"]}]}, True),
        ({"cluster_uid": "before-the-wipe"}, False),
        ({"cluster": "clone", "members": []}, False),
        ({"cluster_uid": None, "members": [{"id": "9", "peer_urls": ["https://same-ca:2380"]}]}, False),
    ],
)
def test_two_marks_of_the_cluster_must_agree(shared, changes, goes):
    old = shared.add(1, **changes)
    assert (held(shared.prune(count=1)), old.exists()) == (({}, False) if goes else ({old.name: "stranger"}, True))


@pytest.mark.parametrize("label", ["nightly", "on-demand", "etcd-snapshot"])
def test_an_earlier_release_s_manifest_counts_unless_rancher_may_have_taken_the_file(shelf, label):
    old = shelf.add(1, label=label, without=("taken_by", "folder"))
    shelf.prune(count=1, label=label)
    assert old.exists() == (label != "nightly" and shelf.distribution in ("rke2", "k3s"))


@pytest.mark.parametrize(
    "changes", [{"format": 2}, {"format": True}, {"sha256": "x"}, {"size": "9"}, {"cluster": None}, {"members": 1}]
)
def test_a_manifest_that_cannot_be_understood_keeps_its_file(shared, changes):
    old = shared.add(1, **changes)
    assert (held(shared.prune(count=1)), old.exists()) == ({old.name: "manifest"}, True)


def test_the_frozen_manifest_is_understood_and_no_damage_to_it_raises():
    text = (FORMATS / "manifest-1/snapshot.db.manifest.json").read_text()
    assert proof.run_of("snapshot_cp1_20261225T103434Z.db", "snapshot", proof.facts_of(text)) == 1798194874
    rng, document = random.Random(1), json.loads(text)
    for _ in range(500):
        assert proof.facts_of(text[: rng.randrange(len(text) - 2)]) is None
        odd = {**document, rng.choice(list(document)): rng.choice([None, [], [[]], [{}], {}, "", -1, 1.5, True])}
        facts = proof.facts_of(json.dumps(odd))
        assert facts is None or (facts["sha256"], facts["member"]) == (document["sha256"], "cp1")


def test_a_manifest_that_has_been_through_a_windows_editor_counts(shared):
    old = shared.add(1)
    path, digest = shared.parts(old)[1], hashlib.sha256(old.read_bytes()).hexdigest()
    path.write_bytes(path.read_text().replace("\n", "\r\n").replace(digest, digest.upper()).encode("utf-8-sig"))
    shared.prune(count=1)
    assert not old.exists()


@pytest.mark.parametrize("rule", ["count", "daily", "weekly"])
def test_a_damaged_file_takes_no_place_and_is_not_deleted_either(shelf, rule):
    oldest, replaced, stand_in, damaged = (shelf.add(days) for days in (30, 20, 7.01, 7))
    damaged.write_bytes(damaged.read_bytes().swapcase())
    replaced.write_bytes(b"the user's own")
    assert held(shelf.prune(**{rule: 2})) == {damaged.name: "changed", replaced.name: "changed"}
    assert [each.exists() for each in (oldest, replaced, stand_in, damaged)] == [False, True, True, True]


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes().swapcase())])
def test_nothing_goes_if_the_new_snapshot_is_not_there_and_whole(shelf, harm):
    old, new = shelf.add(1), shelf.add(0)
    harm(new)
    assert (held(shelf.prune(count=1, new=new))[new.name], old.exists()) == ("new", True)


def test_no_snapshot_is_read_while_nothing_is_due(shared, monkeypatch):
    shared.add(1)
    monkeypatch.setattr(files, "sha256", pytest.fail)
    assert shared.prune(count=2)["going"] == []


def test_links_are_neither_followed_nor_left_dangling(shelf, tmp_path):
    moved, described, pinned, plain = (shelf.add(days) for days in (4, 3, 2, 1))
    for link in (moved, shelf.parts(described)[1]):
        link.symlink_to(link.rename(tmp_path / link.name))
    (shelf.folder / "known-good").symlink_to(pinned.name)
    before = shelf.everything()
    assert held(shelf.prune(count=1)) == {pinned.name: "linked"}
    assert before - shelf.everything() == set(shelf.parts(plain))


def test_the_folder_itself_may_be_a_link(shelf, tmp_path):
    shelf.folder.symlink_to(shelf.folder.rename(tmp_path / "nfs"))
    old = shelf.add(1)
    shelf.prune(count=1)
    assert not any(path.exists() for path in shelf.parts(old))


@pytest.mark.parametrize("order", [("cp1", "cp2"), ("cp2", "cp1")])
def test_in_a_shared_folder_runs_count_and_each_file_falls_to_one_host(shared, order):
    old = {member: shared.add(2, member=member) for member in ("cp1", "cp2", "left")}
    kept = [shared.add(days, member=member) for days in (1, 0) for member in ("cp1", "cp2")]
    for check_mode in (True, False):
        going = {
            member: {each["name"] for each in outcome["going"]}
            for member, peer in (order, order[::-1])
            if (outcome := shared.prune(count=2, member=member, peers=[peer], check_mode=check_mode))
        }
        assert going == {"cp1": {old["cp1"].name, old["left"].name}, "cp2": {old["cp2"].name}}
    assert shared.everything() == {path for each in kept for path in shared.parts(each)}


def test_a_neighbouring_folder_keeps_the_manifests_that_it_has_in_the_same_hidden_one(tmp_path):
    first, second = Shelf(tmp_path, "rke2"), Shelf(tmp_path, "rke2", "earlier")
    theirs = [second.add(3), second.add(2, member="cp2"), second.add(1, without=("folder",))]
    first.prune(count=1)
    assert all(path.exists() for each in theirs for path in second.parts(each))


@pytest.mark.parametrize("survived", range(3))
def test_the_next_run_finishes_a_deletion_that_was_cut_off(shelf, monkeypatch, survived):
    old, new, unlink, calls = shelf.add(1), shelf.add(0), os.unlink, []

    def dying(path):
        if len(calls) == survived:
            raise KeyboardInterrupt
        calls.append(unlink(path))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "unlink", dying)
        shelf.prune(count=1, new=new)
    snapshot, manifest, bundle = (path.exists() for path in shelf.parts(old))
    assert snapshot <= bundle <= manifest
    shelf.prune(count=1)
    assert shelf.everything() == set(shelf.parts(new))


def test_the_bundle_of_a_snapshot_that_was_moved_away_stays_its_time_and_takes_no_place(shelf):
    older, moved = shelf.add(2), shelf.add(1)
    moved.unlink()
    shelf.prune(count=2)
    assert (older.exists(), shelf.parts(moved)[2].exists()) == (True, True)


def test_a_failed_deletion_does_not_stop_the_others(shelf):
    stuck, other = shelf.add(2), shelf.add(1)
    bundle = shelf.parts(stuck)[2]
    bundle.unlink()
    (bundle / "inside").mkdir(parents=True)
    outcome = shelf.prune(count=1)
    assert ([each["name"] for each in outcome["failed"]], other.exists()) == ([stuck.name], False)
    assert shelf.parts(stuck)[1].exists()
    assert [(each["code"], each["severity"]) for each in words.findings(outcome, "cp1")] == [
        ("retention_failed", "blocker")
    ]


@pytest.mark.parametrize("known_by", ["path", "reference", "sha256"])
def test_the_source_of_an_open_plan_stays_until_the_plan_has_finished(shared, known_by):
    source, other = shared.add(2), shared.add(1)
    journal = json.loads((FORMATS / "journal-1/journal.json").read_text())
    operation = journal["operations"][0]
    marks = {"path": f"/elsewhere/{source.name}", "reference": f"s3://b/{source.name}"}
    operation["plan"]["snapshot"][known_by] = marks.get(known_by, hashlib.sha256(source.read_bytes()).hexdigest())
    shared.state.mkdir()
    for state in ("open", "finished"):
        operation["state"] = state
        (shared.state / "journal.json").write_text(json.dumps(journal))
        said = [each["message"] for each in words.findings(shared.prune(count=1), "cp1")]
        is_open = state == "open"
        assert (source.exists(), operation["plan"]["id"] in "".join(said), other.exists()) == (is_open, is_open, False)


@pytest.mark.parametrize(
    ("reason", "days", "changes"), [("fuller", 1, {"key_count": 9000}), ("pause", 400, {}), ("future", -1, {})]
)
def test_what_looks_like_a_wipe_or_a_leap_is_held_and_only_the_future_for_good(shared, reason, days, changes):
    old = shared.add(days, **changes)
    outcome = shared.prune(age=60)
    assert (held(outcome), old.exists()) == ({old.name: reason}, True)
    assert [each["code"] for each in words.findings(outcome, "cp1")] == ["retention_held"]
    shared.prune(age=60, wary=False)
    assert old.exists() == (reason == "future")


@pytest.mark.parametrize(("distribution", "goes"), [("rke1", True), ("rke2", False)])
def test_a_file_that_was_adopted_goes_if_rke_took_it_and_stays_if_rancher_did(tmp_path, distribution, goes):
    shelf, paths = Shelf(tmp_path, distribution), []
    (tmp_path / "plain").write_bytes(sound_snapshot())
    layout = {"distribution": distribution, "etcd": {"name": "cp1"}}
    for days in (1, 0):
        paths.append(shelf.path("nightly", "cp1", NOW - days * DAY))
        if distribution == "rke1":
            archive.write(str(tmp_path / "plain"), str(paths[-1]), "")
        else:
            shutil.copy(tmp_path / "plain", paths[-1])
        taken = {"tool": "it", "folder": str(shelf.folder), "prefix": paths[-1].name.removesuffix(".zip"), "known": []}
        saved = adoption.verify_file(layout, {"taken": taken, "origin": {"cluster": "ours"}}, lambda text: None)
    run.prune({**order_for(shelf, count=1), "saved": saved}, lambda text: None)
    assert [path.exists() for path in paths] == [not goes, True]


def test_the_summary_and_the_findings_are_bounded_and_the_report_is_whole(shared):
    for number in range(1, 41):
        shared.add(number / 100, **({"format": 9} if number % 2 else {}))
    outcome = shared.prune(count=1)
    lines, (finding,) = list(words.lines(outcome, "cp1", check_mode=False)), words.findings(outcome, "cp1")
    assert (len(lines), "deleted 20 old snapshots" in lines[0], "and 17 more" in finding["message"]) == (12, True, True)
    assert len(list(words.entries(outcome, "ours", "cp1"))) == 20


def test_the_frozen_cache_opens_and_a_damaged_or_later_one_is_ignored(tmp_path):
    sample = Path(__file__).with_name("formats") / f"cache-{remote.CACHE_FORMAT}.json"
    (entry,) = remote.read_cache(str(sample)).values()
    assert proof.facts_of(entry["manifest"])["sha256"] == entry["sha256"]
    for text in ("", "[]", '{"format": 1, "snapshots": [1]}', '{"format": 2, "snapshots": {"a": {}}}'):
        (tmp_path / "cache").write_text(text)
        assert remote.read_cache(str(tmp_path / "cache")) == {}
