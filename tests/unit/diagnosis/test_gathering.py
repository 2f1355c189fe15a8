"""The host's side, with scripts in place of journalctl and docker."""

import os
import time

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._logs import gather, lines, readers
from ansible_collections.lifeboat.kube.plugins.module_utils._logs.digest import digest
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.catalogue import rules

from tests.lab.files import write

from .samples import SAMPLES

FATAL = SAMPLES["s3_bucket_empty"][0]


@pytest.fixture
def tool(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    write(tmp_path / "systemctl", "#!/bin/sh\n", 0o755)
    return lambda name, script: write(tmp_path / name, f"#!/bin/sh\n{script}\n", 0o755)


def run(**order):
    blank = dict.fromkeys(("database", "probes", "layout"))
    usual = {"hours": 1, "keep": 3, "seconds": 30, "rules": rules(), "units": [], "containers": [], "files": {}}
    return gather.run({**blank, **usual, **order})


def stamp(age):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))


def test_a_long_loop_over_rotated_files_is_counted_from_its_first_failure_within_the_hours(tmp_path, tool):
    began = stamp(3000)
    old = write(tmp_path / "0.log.1", f"{stamp(9000)} {FATAL}\n{began} {FATAL} at first\n")
    os.utime(old, (time.time() - 2000,) * 2)
    write(tmp_path / "0.log", f"{stamp(5)} {FATAL}\n{stamp(5)} {'routine ' * 20}\n" * 6000)
    write(tmp_path / "0.log.2.gz", FATAL)
    (log,) = run(files={"etcd pod": f"{tmp_path}/*.log*"})["logs"]
    (entry,) = log["entries"]
    assert (entry["count"], entry["text"]) == (6001, f"{began} {FATAL} at first")
    assert (log["lines"], log["complete"], len(log["tail"])) == (12001, True, 3)


def test_an_endless_log_is_cut_off_and_says_so():
    assert not digest(iter(lambda: FATAL, None), rules(), seconds=0.05)["complete"]


def test_the_lines_of_one_journal_message_stay_in_order(tool):
    tool("journalctl", r"printf 'third\nfirst\n   second\n'")
    assert digest(readers.journal("etcd", 0, 5), rules(), keep=9)["tail"] == ["first", "   second", "third"]


def test_containers_log_to_either_stream_and_one_that_is_absent_is_no_problem(tool, monkeypatch):
    monkeypatch.setattr(readers.docker, "runs", lambda: True)
    answers = f"*etcd) echo old; echo '{FATAL}' >&2;; *kubelet) echo 'Error: No such container' >&2; exit 1;;"
    tool("docker", f"case $* in {answers} *) echo 'no daemon' >&2; exit 1;; esac")
    etcd, kubelet, other = run(containers=["etcd", "kubelet", "other"])["logs"]
    assert etcd["tail"] == ["old", FATAL] and etcd["complete"]
    assert kubelet["lines"] == 0 and "docker" not in (kubelet["problem"] or "")
    assert "no daemon" in other["problem"] and not other["complete"]


def test_a_stopped_docker_is_not_woken(tool, monkeypatch, tmp_path):
    monkeypatch.setattr(readers.docker, "runs", lambda: False)
    tool("docker", f"touch {tmp_path}/woken")
    assert "Docker is stopped" in run(containers=["etcd"])["logs"][0]["problem"]
    assert not (tmp_path / "woken").exists()


def test_a_klog_line_from_last_december_is_not_in_the_future():
    now = time.mktime((2026, 1, 1, 0, 0, 10, 0, 0, -1))
    assert lines.time_of("E1231 23:59:50.000001 7 a.go:1] x", now) == now - 20
    assert lines.time_of("E1231 23:59:50.000001 7 a.go:1] x", None) is None


def test_only_peers_and_refused_callers_become_suspects():
    added = '{"msg":"added member","added-peer-id":"0a1b2c3d4e","added-peer-peer-urls":["https://%s:2380"]}'
    text = [added % host for host in ("192.0.2.1", "192.0.2.2", "[fe80::1]", "0.0.0.0", "localhost")]
    text += [SAMPLES["peer_rejected"][0], "Error: cannot get https://192.0.2.77:2380"]
    order = {"addresses": ["192.0.2.5:2380"], "except": ["192.0.2.1:2380"], "port": 2380}
    assert gather.suspects(order, [digest(text, rules())]) == ["192.0.2.5:2380", "192.0.2.2:2380", "192.0.2.9:2380"]


def test_the_last_reset_is_dated_by_what_it_left(tmp_path, tool):
    for name in ("etcd-old-1700000000", "etcd-old-1700000500", "etcd-old-mine"):
        (tmp_path / name).mkdir()
    assert run(database=str(tmp_path))["reset"] == 1700000500
