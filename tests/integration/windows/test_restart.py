import json

import pytest

from tests.lab.commands import wait_for
from tests.lab.files import write
from tests.lab.windows import WindowsHost

DROP_IN = r"C:\etc\rancher\rke2\config.yaml.d\zz.yaml"


@pytest.fixture
def restart(powershell, host):
    def call(on=host, **order):
        order = {"timeout": 30, "steady": 0.2, "write": {}, "remove": [], **order}
        return powershell("Invoke-Restart", order, on=on)[0]

    return call


def message(answer):
    assert answer["error"]["code"] == "step_failed"
    assert answer["error"]["fix"]
    return answer["error"]["message"]


def test_by_hand_the_new_rke2_meets_the_old_one(host):
    host.outlive_stop("rke2", "kubelet")
    old = host.kubelet_pid()
    host.restart_by_hand()
    wait_for("rke2 to give up", lambda: host.services()["rke2"] == "Stopped", 10, interval=0.05)
    assert host.kubelet_pid() == old


def test_what_outlives_the_service_is_killed_and_nothing_else(host, restart):
    host.outlive_stop("rke2", "kubelet")
    old = host.kubelet_pid()
    with host.lock:
        paths = ("Program Files/containerd/containerd", "usr/local/bin/containerd", "opt/rke2")
        others = [host.manager.spawn(host.path(path)) for path in paths]
        others.append(host.manager.spawn(host.manager.data_dir / "bin/containerd-shim-runhcs-v1"))
        host.manager.processes.remove(others[2])  # The stand-in would take it for the old rke2.
    try:
        assert restart(timeout=4) == {"result": {"killed": ["kubelet", "rke2"]}}
        assert host.kubelet_pid() not in (old, None)
        assert all(process.alive for process in others)
    finally:
        others[2].kill()


def test_a_service_that_never_reports_stopped(host, restart):
    host.manager.services["rke2"].fault = "stop_hangs"
    assert "rke2" in restart(timeout=3)["result"]["killed"]


def test_services_stop_and_start_in_order(host, restart):
    host.add_service("base", start_type="Manual")
    host.add_service("exporter", depends_on=["rke2"], status="Running", start_type="Manual")
    host.add_service("shipper", depends_on=["exporter"], status="Running")
    host.add_service("idle", depends_on=["rke2"])
    host.add_service("csiproxy", depends_on=["base"])
    assert restart() == {"result": {"killed": []}}
    assert ", ".join(host.manager.calls) == (
        "stop shipper, stop exporter, stop rke2, start base, start csiproxy, start rke2, start exporter, start shipper"
    )


def test_an_interrupted_restart_is_finished(host, restart):
    host.stop_by_hand()
    host.stop_by_hand("rancher-wins")
    host.add_service("exporter", depends_on=["rke2"])
    host.add_service("csiproxy", start_type="Disabled")
    assert "result" in restart()
    assert host.manager.calls[2:] == ["start rancher-wins", "start rke2", "start exporter"]


def test_an_agent_without_rancher_and_with_its_own_data_dir(tmp_path, restart):
    with WindowsHost(tmp_path, "win2", config="data-dir: /k8s\n", data_dir="C:/k8s", rancher=False) as host:
        assert restart(on=host) == {"result": {"killed": []}}


@pytest.mark.parametrize(("fault", "text"), [("start_fails", "timely fashion"), ("start_hangs", "StartPending")])
def test_a_broken_helper_is_named_and_rke2_still_runs(host, restart, fault, text):
    host.add_service("csiproxy", fault=fault)
    failure = message(restart(timeout=2))
    assert "csiproxy did not start" in failure
    assert text in failure
    assert host.manager.calls[-1] == "start rke2"


def test_a_dependent_that_does_not_stop_leaves_rke2_alone(host, restart):
    host.add_service("exporter", depends_on=["rke2"], status="Running", fault="stop_hangs")
    assert "exporter, which depends on rke2, did not stop" in message(restart(timeout=0.6))
    assert host.manager.calls == ["stop exporter"]


def test_a_failure_shows_the_logs_last_lines_without_secrets(host, restart):
    write(host.path("token"), "in-a-file\n")
    write(host.path(DROP_IN), "token-file: /token\n")
    for number in range(3000):
        host.manager.log_kubelet(f"line {number} of the kubelet's log")
    host.manager.log_kubelet("x" * 390 + "bare-secret and in-a-file")
    host.fail_rke2("token new-password, not windows-join-token or in-a-file, is refused")
    files = {DROP_IN: json.dumps({"token": f"K10{'a' * 64}::server:new-password"}), "/bare": "bare-secret\n"}
    failure = message(restart(timeout=2, write=files))
    assert failure.startswith("No kubelet started, and the rke2 service is Stopped.")
    assert "token ********, not ******** or ********, is refused" in failure
    assert "line 2999 " in failure
    assert "line 2980 " not in failure
    assert "bare-" not in failure


def test_files_are_replaced_and_removed(host, restart):
    write(host.path(DROP_IN), "old")
    write(host.path("gone"), "old")
    files = {DROP_IN: "node-label: [é]\n", "/new/folder/empty": ""}
    assert "result" in restart(write=files, remove=["C:/gone", "C:/never/there"])
    for path, text in files.items():
        assert host.path(path).read_bytes() == text.encode()
        assert host.path(path).stat().st_mode & 0o777 == 0o600
        assert list(host.path(path).parent.iterdir()) == [host.path(path)]
    assert not host.path("gone").exists()


def test_refusals_come_before_any_change(host, restart):
    assert message(restart(write={"C:/etc": "a folder is there"}))
    assert not host.path("etc.partial").exists()
    host.manager.services["rke2"].start_type = "Disabled"
    assert "disabled" in message(restart(write={DROP_IN: "x: y"}))
    host.set_administrator(False)
    assert "may not stop" in message(restart(write={DROP_IN: "x: y"}))
    assert host.manager.calls == []
    assert not host.path(DROP_IN).exists()
