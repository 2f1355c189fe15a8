import fcntl
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._metrics import catalogue, textfile, update
from ansible_collections.lifeboat.kube.plugins.plugin_utils._output import metrics

from tests.lab.commands import execute
from tests.lab.prometheus import promtool
from tests.lab.tools import require
from tests.support.reports import HOUR, NOON, audited, build, copy, drill, finding, samples, saved

HERE = Path(__file__).resolve().parent
RULES = HERE.parents[2] / "examples/prometheus/lifeboat.rules.yml"
LATER = NOON + 24 * HOUR


def write(folder, report, clusters, silent=(), timeout=20, domain="internal"):
    hosts = [*silent, *(host for cluster in clusters for host in cluster["hosts"])]
    order = metrics.order({"hosts": {name: f"{name}.{domain}" for name in hosts}}, report, clusters)
    return Path(update.run({**order, "folder": str(folder), "timeout": timeout})["path"])


def cluster(name, label=None, hosts=None):
    return {"name": name, "label": label or name, "hosts": hosts or [f"{name}1", f"{name}2"]}


def succeed(folder, name, now=NOON, **described):
    report = build("snapshot", steps=[saved(name, f"{name}1", url="s3://b/k")], now=now)
    return write(folder, report, [cluster(name, **described)])


def blocked(host=""):
    return build("snapshot", "blocked", findings=[finding(host=host)], now=LATER)


def states(path):
    return {
        label: (each["last_run_success"], each["last_success_timestamp_seconds"])
        for label, each in samples(path).items()
    }


def test_neither_another_job_nor_a_failure_erases_a_success(tmp_path):
    succeed(tmp_path, "a")
    before = samples(succeed(tmp_path, "b"))
    after = samples(write(tmp_path, blocked("a1, a2"), [cluster("a")]))
    changes = {"last_run_success": 0, "last_run_timestamp_seconds": LATER, "last_run_duration_seconds": 24 * HOUR}
    assert after == {"a": {**before["a"], **changes}, "b": before["b"]}
    assert (after["a"]["last_success_timestamp_seconds"], after["a"]["offsite_timestamp_seconds"]) == (NOON, NOON)


def test_a_blocker_fails_the_cluster_of_its_host_alone(tmp_path):
    report = build("snapshot", steps=[saved("a", "a1"), saved("b", "b1")], findings=[finding(host="b2")], now=NOON)
    path = write(tmp_path, report, [cluster("a"), cluster("b")])
    assert states(path) == {"a": (1, NOON), "b": (0, 0)}
    assert samples(path)["b"]["local_timestamp_seconds"] == NOON


def test_a_cluster_that_falls_silent_is_known_by_its_hosts(tmp_path):
    succeed(tmp_path, "a")
    succeed(tmp_path, "b")
    path = write(tmp_path, blocked("a1"), [], silent=["a1", "a2"])
    assert states(path) == {"a": (0, NOON), "b": (1, NOON)}
    assert "internal" not in path.read_text()


@pytest.mark.parametrize("host", ["", "a1"])
def test_a_failure_of_no_known_cluster_shows_until_that_job_succeeds(tmp_path, host):
    write(tmp_path, blocked(host), [], silent=["a1", "a2"], domain="mistyped")
    assert states(succeed(tmp_path, "b")) == {"unknown (a1)": (0, 0), "b": (1, NOON)}
    assert states(succeed(tmp_path, "a")) == {"a": (1, NOON), "b": (1, NOON)}


def test_a_failed_run_always_shows_although_each_cluster_was_saved(tmp_path):
    report = build("snapshot", steps=[saved("a", "a1")], findings=[finding()], now=NOON)
    assert states(write(tmp_path, report, [cluster("a")])) == {"a": (1, NOON), "unknown": (0, 0)}


def test_another_inventory_with_the_same_host_names_fails_alone(tmp_path):
    succeed(tmp_path, "a")
    path = write(tmp_path, blocked("a1"), [], silent=["a1", "a2"], domain="elsewhere")
    assert states(path) == {"a": (1, NOON), "unknown (a1)": (0, 0)}


def test_a_label_changes_when_it_is_set_and_not_when_a_host_is_down(tmp_path):
    succeed(tmp_path, "a", label="a1")
    report = build("snapshot", steps=[saved("a", "a2")])
    assert list(samples(write(tmp_path, report, [cluster("a", "a2", ["a2"])], silent=["a1"]))) == ["a1"]
    assert list(samples(succeed(tmp_path, "a", label="production"))) == ["production"]


def audit(folder, *rows, now=NOON):
    outcome = "audited" if all(row["status"] == "ok" for row in rows) else "failed"
    report = build("audit", outcome, fields={"fleet": rows}, now=now)
    known = metrics.identified({}, report, {})
    return write(folder, report, known, [host for row in rows if row not in known for host in row["hosts"]])


def test_an_audit_keeps_what_it_cannot_measure_and_drops_what_has_gone(tmp_path):
    row = audited(has_offsite=True, snapshots=[copy(1, state="damaged")], opens=False, preflight="blocked")
    first = samples(audit(tmp_path, row))["a"]
    expected = {"local_timestamp_seconds": NOON - 6 * HOUR, "offsite_timestamp_seconds": 0, "damaged_snapshots": 1}
    assert first.items() >= {**expected, "snapshot_opens": 0, "preflight_passed": 0, "last_run_success": 1}.items()
    silent = audited("a1", hosts=["a1"], distribution=None, status="unreachable")
    second = samples(audit(tmp_path, silent, now=LATER))
    assert list(second) == ["a"] and second["a"].items() >= {**expected, "last_run_success": 0}.items()
    assert "offsite_timestamp_seconds" not in samples(audit(tmp_path, audited()))["a"]


def test_jobs_that_end_at_once_all_get_in_and_anyone_can_read_the_file(tmp_path):
    folder, umask = tmp_path / "new/folder", os.umask(0o077)
    try:
        with ThreadPoolExecutor(4) as pool:
            (path,) = set(pool.map(lambda number: succeed(folder, f"c{number}"), range(12)))
    finally:
        os.umask(umask)
    assert len(samples(path)) == 12 and list(folder.iterdir()) == [path]
    assert [each.stat().st_mode & 0o777 for each in (folder.parent, folder, path)] == [0o755, 0o755, 0o644]


def test_the_wait_for_the_lock_ends(tmp_path):
    holder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    with pytest.raises(LifeboatError, match="for the lock on"):
        write(tmp_path, blocked(), [cluster("a")], timeout=0)
    os.close(holder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mine 1\n", "not written by Lifeboat"),
        ("# lifeboat format 2\n", "newer Lifeboat"),
        ('# lifeboat format 1\n# lifeboat cluster {"id": \n', "damaged"),
    ],
)
def test_a_file_that_is_not_understood_is_left_alone(tmp_path, text, cause):
    (tmp_path / "lifeboat_snapshot.prom").write_text(text)
    with pytest.raises(LifeboatError, match=cause):
        succeed(tmp_path, "a")
    assert (tmp_path / "lifeboat_snapshot.prom").read_text() == text


@pytest.mark.parametrize("number", range(1, textfile.FORMAT + 1))
def test_a_stored_file_keeps_every_series_even_after_a_windows_editor(tmp_path, number):
    stored = HERE / f"formats/metrics-{number}/lifeboat_snapshot.prom"
    (tmp_path / stored.name).write_bytes(b"\xef\xbb\xbf" + stored.read_bytes().replace(b"\n", b"\r\n"))
    after = samples(succeed(tmp_path, "a"))
    assert after.pop("a") and after == samples(stored) != {}


def test_any_label_survives_and_any_damage_is_read_or_refused(tmp_path):
    chance, path = random.Random(6), tmp_path / "file"
    pieces = ['"', "\\", "\n", "\\n", "}", ",", "# lifeboat cluster ", "é", "\u2028", " ", "[", "1", "null"]
    for _ in range(300):
        label = "x" + "".join(chance.choices(pieces, k=6))
        entry = {"id": label, "label": label, "hosts": ["h"], "is_known": True, "values": {"keys": 3}}
        path.write_bytes(textfile.render("snapshot", [entry]))
        text = path.read_text(encoding="utf-8")
        assert textfile.parse(text, "file") == [entry] and samples(path) == {label: {"keys": 3}}
        cut = chance.randrange(len(text))
        try:
            entries = textfile.parse(text[:cut] + chance.choice(pieces) + text[cut + chance.randrange(4) :], "file")
        except LifeboatError:
            continue
        assert textfile.parse(textfile.render("snapshot", entries).decode(), "file") == entries


def check(*arguments, **options):
    result = execute(require(promtool), *arguments, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_promtool_accepts_all_three_files_together_and_the_docs_and_rules_use_their_names(tmp_path):
    paths = [
        succeed(tmp_path, "a", label='a "b" \\ \n\r\udc80 é'),
        audit(tmp_path, audited(has_offsite=True, last_drill=drill())),
        write(tmp_path, build("drill", "drilled", fields={"drills": [drill()]}), [cluster("a")]),
    ]
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    check("check", "metrics", input=text)
    names = re.findall(r"^# TYPE (\w+)", text, re.M)
    assert names == [f"lifeboat_{runbook}_{key}" for runbook, keys in catalogue.HELP.items() for key in keys]
    assert set(re.findall(r"lifeboat_(?:snapshot|audit|drill)_\w+", RULES.read_text())) <= set(names)
    manual = (HERE.parents[2] / "docs/reports.md").read_text()
    general = {re.sub("snapshot|audit|drill", "RUNBOOK", name, count=1) if "_last_" in name else name for name in names}
    assert set(re.findall(r"^\| `(lifeboat_\w+)`", manual, re.M)) == general


def test_each_example_alert_fires_when_it_should_and_only_then():
    check("check", "rules", "--lint-fatal", RULES)
    check("test", "rules", HERE / "alerts.yml")
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(
        re.findall(r'alertname="(\w+)"', (HERE / "alerts.yml").read_text())
    )
