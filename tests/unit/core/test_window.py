import contextlib
import json
import random
from datetime import datetime
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils import _options, _window

SATURDAY = "2027-01-09"


def at(text):
    return datetime.fromisoformat(f"{text}+00:00").timestamp()


def check(window, now, margin=None, applies=True):
    return _window.findings({"window": window, "window_margin": margin}, at(now), applies=applies)


@pytest.mark.parametrize(
    ("window", "now"),
    [
        ("", f"{SATURDAY}T12:00"),
        ("Sat 22:00-04:00", f"{SATURDAY}T22:00"),
        ("Sat 22:00-04:00", "2027-01-10T03:30"),
        ("\ufeffFRI - MON  9:00 \u2013 17:00 europe/berlin\r\n", "2027-01-10T08:00"),
        ("tues, Saturday 00:00-24:00", f"{SATURDAY}T00:00"),
        (["Sat 00:00-24:00", "Sun 00:00-02:00"], f"{SATURDAY}T23:59"),
        ("Mon 01:00-02:00; daily 23:00-01:00 UTC", f"{SATURDAY}T00:10"),
        ("2027-01-08 22:00 - 2027-01-11T04:00 Asia/Tokyo", "2027-01-10T18:30"),
        ("2027-01-08 22:00-04:00", f"{SATURDAY}T01:00"),
        # The clocks go back that night, so it ends at 03:00 UTC.
        ("Sat 22:00-04:00 Europe/Berlin", "2027-10-31T02:30"),
    ],
)
def test_inside_a_window_nothing_is_said(window, now):
    assert check(window, now) == []


@pytest.mark.parametrize(
    ("window", "now", "said"),
    [
        ("Sat 22:00-04:00", f"{SATURDAY}T03:00", f"is closed. Apply the plan from {SATURDAY}T22:00:00Z"),
        (
            "Sat 22:00-04:00",
            "2027-01-10T03:31",
            "in 29 min, and 30 min must be left. Apply the plan from 2027-01-16T22",
        ),
        ("Sat 22:00-04:00 America/New_York", f"{SATURDAY}T22:30", "from 2027-01-10T03:00:00Z"),
        ("Sat 22:00-04:00 Europe/Berlin", "2027-03-28T02:00", "is closed"),
        ("2026-01-01 01:00-05:00", f"{SATURDAY}T02:00", "No later window"),
        ("01:00-01:10", f"{SATURDAY}T01:00", "No later window is long enough"),
    ],
)
def test_outside_it_a_plan_is_shown_and_not_applied(window, now, said):
    (found,) = check(window, now)
    assert (found["code"], found["severity"]) == ("change_window", "blocker")
    assert said in f"{found['message']} {found['fix']}"
    assert check(window, now, applies=False)[0]["severity"] == "warning"


def test_the_margin_can_be_set():
    assert check("Sat 22:00-04:00", "2027-01-10T03:50", "10 min") == []
    assert check("Sat 22:00-04:00", "2027-01-10T03:00", "1h 30m")[0]["code"] == "change_window"
    assert (
        "lifeboat_window_margin must be a duration" in check("Sat 22:00-04:00", f"{SATURDAY}T23:00", 30)[0]["message"]
    )


@pytest.mark.parametrize(
    ("window", "cause"),
    [
        ("Sam 22:00-04:00", "`sam`, which is no day"),
        ("Sat 22:00-25:00", "`25:00`, which is no time"),
        ("Sat 22:00-04:00 CEST", "`cest`, which is no time zone"),
        ("2027-02-30 01:00-02:00", "no date"),
        ("2027-01-09 22:00 - 2027-01-09 04:00", "does not end after"),
        ("Sat 10pm-4am", "no window"),
        ({"from": "22:00"}, "no window"),
        ("Sat " * 9999, "longer than"),
    ],
)
def test_a_mistake_is_named_and_opens_nothing(window, cause):
    (found,) = check(window, f"{SATURDAY}T23:00", applies=False)
    assert (found["code"], found["severity"]) == ("variable_invalid", "blocker")
    assert cause in found["message"]


def test_any_text_gives_ordered_spans_or_a_refusal():
    chance, now, read = random.Random(1), at(f"{SATURDAY}T12:00"), 0
    for _ in range(3000):
        text = list(chance.choice(["Fri-Mon,Wed 22:00-04:00; 03:00-05:30", "2027-01-09 22:00 - 2027-01-10 04:00"]))
        for _ in range(chance.randint(0, 3)):
            text[chance.randrange(len(text))] = chance.choice(["", *"0123456789:-,; t"])
        with contextlib.suppress(ValueError):
            edges = [edge for span in _window.spans("".join(text), now) for edge in span]
            assert edges == sorted(set(edges))
            read += 1
    assert read > 500


def decision(path="/backups/a.db", inherits=None, **more):
    plan = {"inherits": inherits, "snapshot": path and {"path": path}}
    return {"plan": plan, "outcome": "planned", "resumed": False, "last_walk": "restore-2", **more}


@pytest.mark.parametrize(
    ("runbook", "decided", "is_held"),
    [
        *((name, decision(), True) for name in ("restore", "rancher_cluster_restore")),
        *((name, decision(None), True) for name in ("cluster_reset", "purge")),
        ("restore", decision("/state/operations/restore-1/safety.db"), True),
        ("restore", decision("/state/operations/None/safety.db", last_walk=None), True),
        ("restore", decision("/state/operations/restore-2/safety.db"), False),
        ("restore", decision(resumed=True), False),
        ("restore", decision(inherits="restore-2"), False),
        ("restore", decision(continues=True), False),
        ("undo", decision(None), False),
        ("preflight", decision(outcome="passed"), False),
        ("snapshot", decision(plan=None), False),
    ],
)
def test_only_what_begins_a_change_is_held(runbook, decided, is_held):
    assert _window.holds_walk(runbook, decided) == is_held


def test_the_same_for_rancher_itself():
    last = json.loads((Path(__file__).parent / "formats/rancher-journal-1/journal.json").read_text())["operations"][0]
    again, cleanup = {**last["plan"], "id": "rollback-2"}, {"runbook": "rancher_server_cleanup", "id": "cleanup-1"}
    back = {**again, "backup": last["results"]["safety"]["report"]["safety_backup"]}
    stopped, begun = {**last, "state": "open"}, {**last, "state": "open", "results": {}}
    took_over = {**begun, "plan": {**last["plan"], "supersedes": "rollback-0"}}
    cleaning = {"plan": cleanup, "state": "open", "results": {}}
    held = [
        (again, None),
        (again, last),
        (again, begun),
        (cleanup, stopped),
        (again, {**cleaning, "state": "finished"}),
    ]
    free = [(back, last), (again, stopped), (last["plan"], begun), (again, took_over), (cleanup, cleaning)]
    assert [_window.holds_rancher(*each) for each in (*held, *free)] == [True] * len(held) + [False] * len(free)


def test_durations_add_up():
    chance = random.Random(2)
    for _ in range(200):
        days, hours, minutes = (chance.randrange(99) for _ in range(3))
        text = f"{days}{chance.choice(['d', ' Days '])}{hours}H {minutes}{chance.choice(['m', 'min'])}"
        assert _options.duration(text) == ((days * 24 + hours) * 60 + minutes) * 60


@pytest.mark.parametrize("text", ["26", "", "1 month", "-1h", "1.5h", True])
def test_a_duration_is_never_guessed(text):
    with pytest.raises(ValueError, match="must be"):
        _options.duration(text)
