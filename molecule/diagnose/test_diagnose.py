"""Only for the lab. One wreck, with real journals and real etcd logs, is diagnosed twice."""

import json
import shlex
import tarfile

import pytest

from tests.lab.commands import wait_for

DEAF = "for way in INPUT OUTPUT; do iptables {} $way -p tcp --dport 2380 -j REJECT --reject-with tcp-reset; done"
S3_KEY = "an-s3-key-that-must-not-show"
ATTEMPTS = 4
NOISE = (
    "E0102 03:04:05.000006 77 runtime.go:78] Observed a panic: invalid memory address or nil pointer dereference",
    'E0102 03:04:05.000007 77 kubelet_volumes.go:179] orphaned pod "0a1b" found, but failed to rmdir() volume',
    'level=info msg="Checking if S3 bucket  exists"',
)


@pytest.fixture(scope="module")
def wreck(cluster, lab):
    """Returns the address of the deleted server."""
    address = cluster.run("s3", "hostname -I").split()[0]
    # It does not hear that it was removed.
    cluster.systemctl("stop", "s3")
    cluster.run("s3", DEAF.format("-I"))
    cluster.kubectl("delete", "node", "s3", "--wait=false")
    wait_for("its member to go", lambda: "s3" not in cluster.members("s1"), 120)
    lab.power_off("s2")

    # As Rancher's agent does: the same restore again and again, with its arguments and its output in the journal.
    cluster.systemctl("stop", "s1")
    cluster.configure(["s1"], etcd_s3=True, etcd_s3_endpoint="s3.invalid", etcd_s3_secret_key=S3_KEY)
    noise = "; ".join(f"echo {shlex.quote(line)}" for line in NOISE)
    loop = f"""for attempt in $(seq {ATTEMPTS}); do
        {noise}; echo "joining with $(cat {cluster.server_dir}/token) and {S3_KEY}"
        /usr/local/bin/rke2 server --cluster-reset --cluster-reset-restore-path=db/snapshots/local-1
    done; seq -f 'a routine line, number %.0f' 300; touch /run/attempted; exec sleep infinity"""
    unit = "[Service]\nExecStart=/bin/sh /root/loop.sh\n"
    cluster.run(
        "s1",
        f"echo {shlex.quote(loop)} >/root/loop.sh;"
        f"echo {shlex.quote(unit)} >/run/systemd/system/rancher-system-agent.service;"
        "systemctl daemon-reload; systemctl start rancher-system-agent",
    )
    wait_for("the attempts", lambda: cluster.run("s1", "ls /run/attempted", check=False), 120)
    cluster.run("s3", DEAF.format("-D"))
    assert cluster.run("s1", "pgrep -x kube-apiserver", check=False) == ""
    assert cluster.etcd_pids("s3")
    return address


def found(run, name):
    return [each for each in run.report["diagnosis"]["causes"] if each["id"] == name]


def test_the_causes_come_before_the_noise_and_the_bundle_holds_no_secret(cluster, operator, wreck, tmp_path):
    bundle = tmp_path / "support.tar.gz"
    run = operator.run("diagnose", "-vvv", support_bundle=bundle, log_lines=310).expect("diagnosed")
    diagnosis = run.report["diagnosis"]
    first, second = diagnosis["causes"][:2]
    assert (first["id"], first["host"], first["count"]) == ("s3_bucket_empty", "s1", ATTEMPTS), diagnosis
    assert "level=fatal" in first["evidence"] and first["first"] <= first["last"]
    assert (second["id"], second["host"], second["address"]) == ("removed_node_running", "s3", f"{wreck}:2380")
    assert [each["host"] for each in found(run, "host_unreachable")] == ["s2"]
    assert found(run, "quorum_lost")
    assert {"panic", "orphaned_pod", "s3_routine"} <= {each["id"] for each in diagnosis["harmless"]}
    read = {(log["host"], log["source"]) for log in diagnosis["logs"] if log["lines"] and log["complete"]}
    assert {("s1", "rke2-server"), ("s1", "etcd pod"), ("a1", "rke2-agent"), ("a1", "kubelet.log")} <= read
    assert "a routine line" not in run.output

    assert bundle.stat().st_mode & 0o777 == 0o600
    with tarfile.open(bundle) as archive:
        saved = "".join(archive.extractfile(member).read().decode() for member in archive)
    assert "joining with [redacted] and [redacted]" in saved
    password = cluster.run("s1", f"cat {cluster.server_dir}/token").strip().rpartition(":")[2]
    for secret in (password, S3_KEY):
        assert secret not in saved + run.output + json.dumps(run.report)


def test_the_deleted_server_is_found_by_address_when_the_inventory_has_forgotten_it(operator, wreck):
    run = operator.run("diagnose", "--limit", "s1").expect("diagnosed")
    (removed,) = found(run, "removed_node_running")
    assert (removed["host"], removed["source"], removed["address"]) == (None, "probe", f"{wreck}:2380")
