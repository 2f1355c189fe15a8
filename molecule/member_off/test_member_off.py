import re

from tests.lab.commands import wait_for
from tests.support.hosts import assert_runs, control_plane_pids, member_names


def test_the_restore_needs_the_operators_word_and_then_goes_on_without_it(lab, operator):
    lab.power_off("cp1")
    refused = operator.run("restore").expect("blocked", {"member_unaccounted"})
    assert [each["host"] for each in refused.findings("blocker")] == ["cp1"]

    restored = operator.apply("restore", powered_off="cp1").expect("restored")
    assert "member_unfenced" in restored.codes("warning")
    assert member_names(lab, "cp2") == ["cp2", "cp3"]
    assert_runs(lab, "before", servers=("cp2", "cp3"))


def test_when_it_comes_back_it_cannot_rejoin_and_verify_says_how_to_fence_it(lab, operator):
    lab.power_on("cp1")
    wait_for("cp1's old etcd", lambda: lab.run("cp1", "pidof etcd"), 120)
    failed = operator.run("verify").expect("failed", {"member_running"})
    assert member_names(lab, "cp2") == ["cp2", "cp3"]

    lab.run("cp1", "bash", input=re.search("`(systemctl .*)`", failed.output)[1])
    wait_for("cp1 to stop", lambda: not control_plane_pids(lab, "cp1"), 120)
    operator.run("verify").expect("verified")
