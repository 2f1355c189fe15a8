import base64
import hashlib
import json
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils._output import page

from tests.support.reports import NOON, Page, at, audited, build, copy, drill, finding, saved, step

STORED = Path(__file__).parents[1] / "core/formats/report-1/restore.json"
PLAN = {"id": "restore-1", "parts": {"cp1": {"role": "member", "source": {"kind": "snapshot"}}}}
FENCED = [step("claim", 6, 12), step("fence", 15, 18), step("restore", 18, 30)]
HOSTILE = '"><script>alert(1)</script><img src=//example.invalid>{{ 7*7 }}\u202e\x1b\udc80`<i>`'


def shown(report):
    return Page(page.render(report))


def walk(*steps, **decision):
    return build("restore", steps=steps, **{"plan": PLAN, "apply": True, "command": "go on", **decision})


def rollback(outcome, *names, failed=None, **fields):
    steps = [
        {"name": name, "hosts": [], "started": at(NOON + 10 * number), "seconds": 10, "failed": name == failed}
        for number, name in enumerate(names)
    ]
    return {**build("rancher_server_rollback", outcome), "steps": steps, **fields}


def test_the_outage_is_drawn_from_the_fence_until_the_last_server_is_back():
    report = walk(*FENCED, step("unfence", 30, 33), step("unfence", 30, 45, "cp2"), step("finish", 54, 57))
    assert report["outage"] == {"started": at(NOON + 15), "offset": 15, "seconds": 30, "over": True}
    assert report["outage_seconds"] == 30
    seen = shown(report)
    assert set(seen.bars("band")) == {(25, 75)}
    assert seen.bars("bar") == [(0, 10), (10, 20), (25, 30), (30, 50), (50, 75), (75, 90), (90, 95)]
    assert "Lock the first server cp1" in seen.texts["timeline"] and "servers outage cp1" in seen.texts["timeline"]
    assert "cp1 Stop, set the data aside, restore the snapshot" in seen.texts["hosts"]


@pytest.mark.parametrize(
    ("steps", "heading"),
    [
        ([*FENCED, step("rejoin", 30, 40, fails=True)], "the cluster is still down"),
        ([*FENCED, step("unfence", 30, 33), step("unfence", 30, 45, "cp2", fails=True)], "may still be down"),
        ([step("keep", 1, 2, path="/k"), step("cede", 15, 16), step("delegate", 16, 50, fails=True)], "may still be"),
    ],
)
def test_an_outage_that_is_not_over_runs_off_the_end(steps, heading):
    report = walk(*steps)
    assert (report["outage"]["over"], report["outage"]["seconds"], report["outage_seconds"]) == (False, 45, None)
    seen = shown(report)
    assert heading in seen.texts["h1"] and set(seen.bars("band")) == {(25, 100)}
    assert f"failed on {steps[-1]['host']}" in seen.texts["timeline"] and "go on" in seen.texts[""]


def test_only_a_run_that_began_its_plan_can_say_that_nothing_was_stopped():
    # Before another tool takes over, the fence stops only the removed hosts.
    steps = [step("keep", 1, 2, path="/k"), step("fence", 3, 4, fails=True)]
    assert walk(*steps)["outage"] is None
    assert "before its outage began" in shown(walk(*steps)).texts["h1"]
    resumed = shown(walk(*steps, resumed=True))
    assert "before its outage" not in resumed.texts[""] and "may have stopped the cluster" in resumed.texts[""]


def test_a_stored_report_without_offsets_has_its_whole_page():
    seen = shown(json.loads(STORED.read_text()))
    assert seen.texts["h1"] == "The cluster was restored to its state of 2026-12-25 10:34:40 UTC, and verified."
    assert "Outage 23 s" in seen.texts[""] and set(seen.bars("band")) == {(22, 70)}
    assert "Revived secrets default 1 s" in seen.texts["loss"] and "fc0cb5b9285b9d21" in seen.texts["snapshot"]
    assert "aside on cp1, cp2, cp3" in seen.texts["kept"]


def test_ranchers_own_runbooks():
    backup = {"reference": "s3://b/before.tar.gz", "sha256": None, "verified": False}
    done = shown(rollback("restored", "quiet", "stop", "restore", "start", rancher_version="v2.13.1", backup=backup))
    assert "Rancher v2.13.1 was restored" in done.texts["h1"] and set(done.bars("band")) == {(17, 67)}
    assert "before.tar.gz NOT verified" in done.texts["backup"]
    stuck = shown(rollback("failed", "quiet", "stop", "restore", failed="restore"))
    assert "Rancher is still down" in stuck.texts["h1"]
    assert "NOT verified" in shown({**build("rancher_server_backup", "saved"), "backup": backup}).texts["h1"]
    doomed = [{"kind": "secrets", "namespace": "n", "name": f"s{each}", "why": "its label"} for each in range(5000)]
    cleanup = shown({**build("rancher_server_cleanup"), "delete": doomed}).texts["delete"]
    assert "secrets 5000 its label n/s0, n/s1" in cleanup and cleanup.endswith("n/s11 and 4988 more")


def test_findings_are_said_once_with_their_fix_and_what_was_accepted():
    found = [finding("disk_space", host, fix="Run `df`.") for host in ("cp1", "cp2")]
    accepted = {**finding("version_skew", severity="warning"), "accepted": True}
    seen = shown(build("restore", "blocked", findings=[*found, accepted], accept=["version_skew", "pki_expired"]))
    assert seen.texts["h1"] == "2 findings stopped this run, and nothing was changed."
    assert "accepted what would have failed the run: version_skew." in seen.texts[""]
    assert seen.texts["findings"].count("disk_space") == 1
    for words in ("blocker disk_space cp1, cp2 It broke. Fix: Run df.", "accepted version_skew", "skew, pki_expired"):
        assert words in seen.texts["findings"]


def test_a_hundred_clusters_come_worst_first_with_ages_to_the_scale_of_their_limits():
    old = audited("old", status="failed", local=copy(30), has_offsite=True, snapshots=[copy(1, state="damaged")])
    fleet = [*(audited(f"c{number}") for number in range(98)), audited("gone", status="unreachable"), old]
    seen = shown(build("audit", "failed", fields={"fleet": fleet}))
    assert seen.texts["h1"] == "2 of 100 clusters did not pass the audit."
    assert (seen.bars("over"), seen.bars("bar")) == ([(0, 83)], [(0, 17)] * 98)
    assert {each["x1"] for tag, each in seen.tags if tag == "line"} == {"66.67%"}
    text = seen.texts["fleet"]
    assert text.index("old rke2") < text.index("gone rke2") and "c0" not in text
    assert seen.texts["passed"].count("✓ ok") == 98
    assert "1 damaged file Local 30 h, stale Off-site ✕ none" in text
    assert "damaged /backups/local-1.db on cp1" in seen.texts["audited"]


def test_a_run_that_did_its_work_and_failed_all_the_same_says_both():
    files = {"cluster": "a", "host": "cp1", "url": None, "created": at(NOON), "size": 1, "deleted": True}
    fields = {"bundles": [{**files, "path": "/b.age"}], "retention": [{**files, "path": "/old.db"}]}
    seen = shown(build("snapshot", steps=[saved("a", "cp1")], fields=fields, findings=[finding()]))
    assert seen.texts["h1"] == "The run failed on 1 finding." and "verified 1 snapshot" in seen.texts[""]
    assert "ab" * 32 in seen.texts["saved"] and "/b.age" in seen.texts["bundles"]
    assert "1 old snapshot deleted" in seen.texts["retention"] and "/old.db" in seen.texts["retention"]


def test_a_drill_shows_what_it_proved_and_what_it_did_not():
    nothing = dict.fromkeys(("restore_seconds", "revision", "key_count", "etcd_version", "api"))
    blank = dict.fromkeys(("reference", "sha256", "size", "created", "age_seconds"))
    drills = [drill(), drill("b", outcome="failed", error="No etcd.", counts={}, snapshot=blank, **nothing)]
    seen = shown(build("drill", "failed", fields={"drills": drills}))
    assert seen.texts["h1"] == "1 of 2 drills failed." and "None" not in seen.texts[""]
    failed, passed = seen.texts["drills"].split("✓ passed")
    assert "No etcd." in failed and "not proved that Secrets decrypt" in failed
    assert "cd" * 32 in passed and "the restore 1.5 s" in passed and "Secrets decrypted: 5" in passed


def test_a_purge_lists_what_it_deletes():
    plan = {"id": "purge-1", "parts": {"cp1": {"role": "untouched", "delete": [{"path": "/aside", "size": 2048}]}}}
    seen = shown(build("purge", plan=plan))
    assert seen.texts["purge"].startswith("To be deleted 2.0 KiB") and "cp1 /aside" in seen.texts["purge"]


def everything():
    cause = {"id": "x", "kind": "cause", "title": "t", "host": "h", "address": "a", "cluster": "c", "source": "s"}
    cause.update(evidence="e", count=2, fix="f", command="c")
    log = {"host": "h", "source": "s", "complete": False, "problem": "p"}
    file = {"cluster": "a", "host": "h", "path": "p", "url": "u", "size": 1, "deleted": True, "created": at(NOON)}
    item = {"kind": "k", "namespace": "n", "name": "n", "why": "w"}
    return {
        **json.loads(STORED.read_text()),
        "findings": [finding(host="h")],
        "accepted": ["a"],
        "command": "c",
        "seed": "s",
        "agents": ["w"],
        "fleet": [audited(unfenced=["u"], set_aside=[file], last_drill=drill())],
        "drills": [drill(error="e")],
        "bundles": [file],
        "retention": [file],
        "purge": [file],
        "delete": [item],
        "leftovers": ["l"],
        "saved": build("snapshot", steps=[saved("a", "h", url="u")])["saved"],
        "backup": {"reference": "r", "sha256": "s", "verified": True},
        "diagnosis": {"causes": [cause], "harmless": [cause], "last_errors": [cause], "logs": [log]},
    }


def poisoned(value, suffix, key=None):
    if isinstance(value, dict):
        is_named = key in ("hosts", "set_aside", "counts")
        return {name + suffix * is_named: poisoned(each, suffix, name) for name, each in value.items()}
    if isinstance(value, list):
        return [poisoned(each, suffix) for each in value]
    is_ours = key in ("started", "finished", "created", "status", "severity", "outcome", "runbook", "state")
    return value + suffix if isinstance(value, str) and not is_ours else value


def test_hostile_text_in_every_field_stays_text_and_the_page_asks_for_nothing():
    html = page.render(poisoned(everything(), HOSTILE))
    seen = Page(html)
    assert {"fleet", "drills", "diagnosis", "timeline", "loss", "saved", "backup", "delete"} <= set(seen.texts)
    assert "<script>alert(1)</script><img src=//example.invalid>{{ 7*7 }}\\u202e\\x1b\\udc80" in seen.texts["fleet"]
    assert html.encode() and "\u202e" not in html
    assert not {tag for tag, _ in seen.tags} & {"script", "img", "i", "link", "a", "iframe"}
    assert not {name for _, attributes in seen.tags for name in attributes} & {"src", "href", "style"}
    assert "url(" not in seen.style and "@import" not in seen.style
    (policy,) = [each["content"] for _, each in seen.tags if each.get("http-equiv") == "Content-Security-Policy"]
    digest = base64.b64encode(hashlib.sha256(seen.style.encode()).digest()).decode()
    assert policy.startswith(f"default-src 'none'; style-src 'sha256-{digest}';")


def test_a_very_long_name_keeps_both_of_its_ends():
    text = shown(build("audit", "audited", fields={"fleet": [audited("start" + "x" * 9000 + "end")]})).texts["fleet"]
    assert len(text) < 500 and "startxx" in text and "xxend" in text
