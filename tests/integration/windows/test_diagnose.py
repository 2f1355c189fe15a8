"""The runbook on a Windows worker whose agent keeps failing."""

import tarfile

from tests.lab.files import write
from tests.support.runbooks import Operator


def test_the_events_give_the_cause_and_the_bundle_holds_no_token(host, tmp_path):
    host.manager.log("joining with windows-join-token")
    for _ in range(3):
        host.manager.log("Node password rejected, duplicate hostname or contents may not match")
    write(host.manager.data_dir / "agent/logs/kubelet.log", "E0102 03:04:05.000006 7 a.go:1] something odd\r\n")
    operator = Operator(write(tmp_path / "windows.ini", host.inventory_line), tmp_path / "operator")
    run = operator.run("diagnose", "--become", "-vvv", support_bundle="b.tar.gz").expect("diagnosed")
    diagnosis = run.report["diagnosis"]
    (cause,) = diagnosis["causes"]
    assert (cause["id"], cause["host"], cause["source"], cause["count"]) == (
        "node_password_rejected",
        "win1",
        "rke2",
        3,
    )
    assert cause["first"] and "something odd" in diagnosis["last_errors"][0]["evidence"]
    assert all(log["complete"] for log in diagnosis["logs"]), diagnosis["logs"]
    with tarfile.open(operator.folder / "b.tar.gz") as archive:
        events = archive.extractfile("lifeboat-support/logs/win1/rke2.log").read().decode()
    assert "joining with [redacted]" in events and "joining with" not in run.output
    assert host.manager.calls == []
