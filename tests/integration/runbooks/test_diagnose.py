"""The runbook, and the diagnosis that a failed run attaches, on real etcd. A script stands in for journalctl."""

import json
import tarfile
import time

from tests.lab.files import write
from tests.support import loopback
from tests.support.runbooks import Operator

TOKEN = "a-token-that-must-not-show"
RAW = "a line that only the bundle may hold"


def give_journal(host, *lines):
    """The journal is etcd's real log, followed by these lines."""
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S+0000", time.gmtime())
    added = write(host.root / "var/log/added", "".join(f"{stamp} {host.name} etcd[7]: {line}\n" for line in lines))
    write(host.root / "bin/journalctl", f"#!/bin/sh\ncat {host.root}/var/log/etcd.service.log {added} | tac\n", 0o755)


def causes(run):
    return [(each["id"], each["host"]) for each in run.report["diagnosis"]["causes"] if each["kind"] != "aside"]


def test_two_clusters_with_a_dead_host_and_a_full_disk(start, tmp_path):
    sick, _ = start()
    well, _ = start(members=1)
    for host in [*sick.members, *well.members]:
        give_journal(host)
    sick.hosts["etcd3"].power_off()
    sick.hosts["etcd2"].systemctl("stop", "etcd")
    full = f'level=fatal msg="{{{{ 6 * 7 }}}} \x1b]0;title\x07 {TOKEN}: no space left on device"'
    give_journal(sick.hosts["etcd2"], *[full, RAW] * 40)
    renamed = write(tmp_path / "well.ini", well.inventory.read_text().replace("\netcd1", "\nother1"))
    secrets = write(tmp_path / "secrets.yml", f"lifeboat_token: {TOKEN}\n")
    operator, bundle = Operator(sick.inventory, tmp_path / "operator"), tmp_path / "out/support.tar.gz"
    before = loopback.fingerprint(well)

    run = operator.run("diagnose", "-i", str(renamed), "-e", f"@{secrets}", "-vvv", support_bundle=bundle, log_lines=9)
    run.expect("diagnosed")
    assert causes(run) == [
        ("disk_full", "etcd2"),
        ("quorum_lost", None),
        ("host_unreachable", "etcd3"),
        ("service_down", "etcd2"),
    ]
    first = run.report["diagnosis"]["causes"][0]
    assert first["count"] == 40 and "{ { 6 * 7 }}" in first["evidence"]
    assert len(run.report["clusters"]) == 2
    assert loopback.fingerprint(well) == before
    assert RAW not in run.output and "\x1b" not in run.output

    assert bundle.stat().st_mode & 0o777 == 0o600 and run.report["support_bundle"] == str(bundle)
    with tarfile.open(bundle) as archive:
        contents = {member.name: archive.extractfile(member).read().decode() for member in archive}
    kept = contents["lifeboat-support/logs/etcd2/etcd.log"]
    assert RAW in kept and len(kept.splitlines()) == 9
    page = (operator.reports / "diagnose.html").read_text()
    assert "disk_full" in page
    assert TOKEN not in run.output + json.dumps(run.report) + page + "".join(contents.values())


def test_check_mode_reads_and_writes_nothing_and_a_wrong_variable_blocks(start):
    cluster, operator = start(members=1)
    give_journal(cluster.hosts["etcd1"], 'level=error msg="something that nobody has seen before"')
    run = operator.run("diagnose", "--check", support_bundle="bundle.tar.gz")
    assert run.code == 0, run.output
    assert "no known cause was found" in run.output and "something that nobody has seen before" in run.output
    assert not run.report and not (operator.folder / "bundle.tar.gz").exists()
    assert (
        operator.run("diagnose", log_hours="soon").expect("blocked", {"variable_invalid"}).report["diagnosis"] is None
    )


def test_only_a_failed_run_reads_logs_and_a_hanging_journal_does_not_hide_it(start):
    cluster, operator = start(members=1)
    host = cluster.hosts["etcd1"]
    loopback.broken(cluster)
    write(host.root / "bin/journalctl", "#!/bin/sh\nexec sleep 600\n", 0o755)
    plan = operator.run("restore", snapshot="saved.db", timeout=5).expect("planned")
    assert plan.report["diagnosis"] is None and "Read the logs" not in plan.output

    tool = host.root / "bin/etcdutl"
    real = tool.resolve()
    tool.unlink()
    failure = "echo 'Error: write db: no space left on device' >&2; exit 1"
    write(tool, f'#!/bin/sh\n[ "$1" = version ] && exec {real} version\n{failure}\n', 0o755)
    failed = operator.type([*plan.printed_command, "-e", "lifeboat_support_bundle=bundles/"])
    failed.expect("failed", {"step_failed"})
    assert causes(failed) == [("disk_full", "etcd1")]
    assert "did not finish within" in failed.report["diagnosis"]["logs"][0]["problem"]
    assert failed.output.index("DIAGNOSIS") < failed.output.index("FAILED: ")
    assert f"lifeboat_confirm={plan.plan_id}" in failed.printed_command
    assert len(list(operator.folder.glob("bundles/lifeboat-restore-*.tar.gz"))) == 1

    give_journal(host)
    (walk,) = operator.run("diagnose").expect("diagnosed").report["diagnosis"]["causes"]
    assert walk["id"] == "walk_unfinished" and f"lifeboat_confirm={plan.plan_id}" in walk["command"]
