import time

from tests.lab.commands import wait_for
from tests.support.hosts import SERVERS, assert_runs, control_plane_pids, fingerprint


def test_the_same_command_finishes_and_then_changes_nothing(lab, operator):
    command = operator.run("restore").expect("planned").printed_command
    operator.kill_at(command, "Step 6, restore")
    assert [control_plane_pids(lab, host) for host in SERVERS] == [[]] * 3

    lab.power_off("cp2")
    lab.power_on("cp2")
    wait_for("cp2's kubelet", lambda: lab.run("cp2", "pidof kubelet"), 60)
    time.sleep(10)  # Static pods would have started by now.
    assert control_plane_pids(lab, "cp2") == []

    operator.kill_at(command, "Step 7, start the control plane")
    operator.type(command).expect("restored")
    assert_runs(lab, "before")

    before = fingerprint(lab, (*SERVERS, "w1"))
    operator.type(command).expect("unchanged")
    assert fingerprint(lab, (*SERVERS, "w1")) == before
