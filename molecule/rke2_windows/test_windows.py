"""In the lab the Windows worker is a stand-in on real pwsh. On your own machines, it is the group `windows`."""

import json

import pytest

from tests.lab.commands import wait_for
from tests.lab.tools import require
from tests.lab.windows import WindowsHost


@pytest.fixture(scope="module")
def windows(cluster, lab, tmp_path_factory):
    """The stand-in, or None."""
    if not lab:
        assert cluster.windows, "This scenario needs a group named windows."
        yield None
        return
    first = cluster.servers[0]
    token, ca = (cluster.run(first, f"cat {cluster.server_dir}/{name}") for name in ("token", "tls/server-ca.crt"))
    config = f"server: https://{lab.addresses[first]}:9345\r\ntoken: {token}"
    root = tmp_path_factory.mktemp("windows")
    with require(WindowsHost, root, "WIN1", lab.kubectl_command(first), config, ca) as host:
        # First in the inventory, and under the inventory's `become`.
        (root / "windows.ini").write_text(f"{host.inventory_line} ansible_become=true\n")
        cluster.await_heartbeats("win1")
        yield host


@pytest.fixture(scope="module")
def snapshot(cluster, windows):
    cluster.write("before")
    name = cluster.save_by_hand(cluster.servers[0], "--etcd-s3=false")
    return f"{cluster.server_dir}/db/snapshots/{name}"


def readiness(cluster):
    nodes = json.loads(cluster.kubectl("get", "nodes", "-l", "kubernetes.io/os=windows", "-o", "json"))["items"]
    return [each for node in nodes for each in node["status"]["conditions"] if each["type"] == "Ready"]


def test_by_hand_the_windows_worker_stops_posting(cluster, windows, snapshot):
    first, *peers = cluster.servers
    cluster.kill_all(*cluster.servers)
    assert "has been reset" in cluster.reset_by_hand(first, snapshot)
    cluster.systemctl("start", first)
    for host in peers:
        cluster.run(host, f"rm -rf {cluster.server_dir}/db/etcd")
        cluster.systemctl("start", host)
    if windows:  # A real one may recover: the cause is not known.
        stuck = "Kubelet stopped posting node status."
        wait_for(stuck, lambda: [each.get("message") for each in readiness(cluster)] == [stuck], 180, 1)


def test_the_runbook_is_not_green_until_it_reports_again(cluster, operator, windows, snapshot):
    cluster.write("after")
    variables = {"snapshot": snapshot, "agent_batch": 1}
    if windows:
        operator.inventory, linux = windows.root.with_name("windows.ini"), ("-i", str(cluster.inventory))
        windows.crash_kubelet_after(2)
        command = operator.run("restore", *linux, **variables, timeout=60).expect("planned").printed_command
        failed = operator.type(command)
        assert (failed.outcome, {each["host"] for each in failed.findings("blocker")}) == ("failed", {"WIN1"})
        assert "Kubelet exited" in "".join(each["message"] for each in failed.findings("blocker"))
        assert cluster.read() == "before"
        windows.crash_kubelet_after(None)
        restored = operator.type(command)
    else:
        restored = operator.apply("restore", **variables)
    restored.expect("restored")
    assert cluster.read() == "before"
    wait_for("it to be Ready", lambda: {each["status"] for each in readiness(cluster)} == {"True"}, 120)
