"""What people paste."""

import json
import random
import time

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.lifeboat.kube.plugins.filter.diagnose import diagnose
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis import pasted, text

from .samples import SAMPLES

FATAL = 'level=fatal msg="starting kubernetes: preparing server: Bucket name cannot be empty"'
UP = 'level=info msg="rke2 is up and running"'
NOON = "2026-01-02T12:00:00Z"


def at(second, line):
    return f'time="{time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1767355200 + second))}" {line}'


def through_agent(line):
    return (
        f"Jan 02 12:00:00 node1 rancher-system-agent[7]: {at(0, 'level=info msg=' + json.dumps('[stderr]: ' + line))}"
    )


def ids(entries):
    return [each["id"] for each in entries]


def test_the_fatal_line_comes_first_and_the_noise_before_it_is_harmless():
    attempt = [SAMPLES["panic"][0], SAMPLES["orphaned_pod"][0], SAMPLES["s3_routine"][0], at(0, FATAL)]
    found = diagnose([*map(through_agent, attempt), SAMPLES["rancher_plan_failed"][3]] * 7)
    assert ids(found["causes"]) == ["s3_bucket_empty", "rancher_plan_failed"]
    assert (found["causes"][0]["evidence"], found["causes"][0]["count"]) == (FATAL, 7)
    assert set(ids(found["harmless"])) == {"panic", "orphaned_pod", "s3_routine"}


@pytest.mark.parametrize(
    "log",
    [
        f"\ufeff{at(0, FATAL)}\r\n\r\n",
        at(0, FATAL).encode("utf-16"),
        at(0, FATAL).encode("utf-16-le").decode(),
        f"2026-01-02T13:00:00+0100 node1 rke2[7]: {FATAL}",
        f"2026-01-02T07:00:00.123456789-05:00 stderr F {FATAL}",
        "\x1b[31mFATA\x1b[0m[2026/01/02 12:00:00] Bucket name \x1b[1mcannot\x1b[0m be empty",
        json.dumps({"__REALTIME_TIMESTAMP": "1767355200000000", "MESSAGE": FATAL}),
        json.dumps({"__REALTIME_TIMESTAMP": "1767355200000000", "MESSAGE": list(f"\x1b[31m{FATAL}".encode())}),
        json.dumps({"log": f"{FATAL}\n", "stream": "stderr", "time": NOON}),
        '{"level":"fatal","ts":1767355200.25,"msg":"Bucket name cannot be empty"}',
        at(0, "padding " * 5000 + FATAL),
    ],
    ids=range(11),
)
def test_every_form_gives_the_cause_and_its_time(log):
    (cause,) = diagnose(log)["causes"]
    assert (cause["id"], cause["first"]) == ("s3_bucket_empty", NOON)
    assert "Bucket name cannot be empty" in cause["evidence"] and len(cause["evidence"]) < 400


def test_a_healthy_start_ends_a_cause_and_the_count_begins_again_after_it():
    lines = [at(0, FATAL), at(5, FATAL), at(10, UP)]
    found = diagnose(lines)
    assert (found["causes"], ids(found["overcome"])) == ([], ["s3_bucket_empty"])
    (cause,) = diagnose([*lines, at(20, FATAL), at(30, FATAL), at(40, FATAL)])["causes"]
    assert (cause["count"], cause["first"], cause["last"]) == (3, "2026-01-02T12:00:20Z", "2026-01-02T12:00:40Z")


def test_etcd_starting_inside_each_attempt_ends_nothing():
    assert diagnose(["ready to serve client requests", SAMPLES["token_mismatch"][0]] * 3)["causes"][0]["count"] == 3


def test_a_complaint_that_repeats_while_it_lasts_is_over_after_a_silence():
    line = at(0, SAMPLES["webhook_down"][0])
    assert diagnose([line, at(60, "fine")])["causes"]
    assert not diagnose([line, at(3600, "fine")])["causes"]


def test_a_removed_peer_is_named_by_its_address():
    removed = '{"msg":"removed member","removed-remote-peer-id":"%s","removed-remote-peer-urls":["https://%s:2380"]}'
    call = '{"msg":"rejected stream from remote peer because it was removed","remote-peer-id-from":"a1b2c3d4e5f60718"}'
    found = diagnose([removed % ("a1b2c3d4e5f60718", "192.0.2.7"), removed % ("0011223344556677", "192.0.2.8"), call])
    assert found["causes"][0]["address"] == "192.0.2.7:2380"
    assert (
        diagnose(SAMPLES["peer_rejected"][0].replace("192.0.2.9", "[2001:db8::9]"))["causes"][0]["address"]
        == "2001:db8::9"
    )


def test_without_a_match_it_says_so_and_shows_the_last_errors():
    found = diagnose(
        [at(0, "level=fatal msg=odd"), *(at(n, f'level=error msg="try {n}"') for n in range(1, 30)), "fine"]
    )
    assert [(each["count"], each["fatal"]) for each in found["last_errors"]] == [(1, True), (29, False)]
    shown = "\n".join(text.lines(found, is_brief=False))
    assert "no known cause" in shown and 'msg="try 1"' in shown and "29 times" in shown


def test_a_flood_of_distinct_errors_does_not_push_out_the_first_failure():
    words = random.Random(1)
    flood = ["level=error msg=" + "".join(words.choices("ghijklmnop", k=12)) for _ in range(3000)]
    found = diagnose([at(0, FATAL), "level=fatal msg=odd", *flood])
    assert ids(found["causes"]) == ["s3_bucket_empty"] and found["last_errors"][0]["fatal"]


@pytest.mark.parametrize("log", [None, 5, {"stdout": "a"}, [1], "\n" * 1_000_001], ids=range(5))
def test_what_is_no_log_or_too_long_is_refused(log):
    with pytest.raises(AnsibleFilterError, match="Give"):
        diagnose(log)


def test_too_much_text_is_refused(monkeypatch):
    monkeypatch.setattr(pasted, "MAX_CHARACTERS", 100)
    with pytest.raises(AnsibleFilterError, match="tail"):
        diagnose("a" * 101)


@pytest.mark.parametrize("piece", ["a", "\\", '"', "0", "\x1b[", "token=", '{"log"', "level", "http://", " ", "["])
def test_a_long_line_of_one_thing_takes_no_time(piece):
    started = time.process_time()
    assert diagnose(f"{FATAL} added member rejected connection " + piece * 200_000)["causes"]
    assert time.process_time() - started < 2


PIECES = [
    *(lines[0] for lines in SAMPLES.values()),
    *("\x1b[2J", "\x1b]0;x\x07", "\x9b", "\u202e", "\ud800", "İ", "\0", "\r", "\n", "\n", "\n", "\\", '"', " "),
    *("{{ 6 * 7 }}", "{{{", "{% x %}", "{#", "{\x1b[0m{", '{"MESSAGE":[999]}', '{"log":1}', "$unit", "%s"),
    *("9999-99-99T99:99:99Z", "0000-01-01T00:00:00Z", NOON, UP, 'remote-addr":"[:::]', 'remote-addr":"1.2.3.4.5.6'),
]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_gives_a_diagnosis_that_is_safe_to_print(seed):
    dice = random.Random(seed)
    for _ in range(40):
        found = diagnose("".join(dice.choices(PIECES, k=dice.randrange(40))))
        assert set(found) == {"causes", "overcome", "harmless", "last_errors", "logs"}
        for line in text.lines(json.loads(json.dumps(found)), is_brief=False):
            assert line.isprintable() and not any(opening in line for opening in ("{{", "{%", "{#")), line


@pytest.mark.parametrize("seed", range(5))
def test_counts_survive_any_order_line_ending_and_noise(seed):
    dice = random.Random(seed)
    counts = {name: dice.randrange(1, 9) for name in dice.sample(sorted(SAMPLES), 10)}
    lines = [dice.choice(SAMPLES[name]) for name, count in counts.items() for _ in range(count)] + ["fine"] * 20
    dice.shuffle(lines)
    found = diagnose(dice.choice(["\n", "\r\n", "\r"]).join(dice.choice([str, through_agent])(line) for line in lines))
    assert {each["id"]: each["count"] for each in found["causes"] + found["harmless"]} == counts
