"""The checker must be able to fail. A copy of the collection that does not fence shows that it does."""

import re
import shutil
from pathlib import Path

from tests.chaos.cases import Case
from tests.chaos.trial import Trial
from tests.lab.commands import wait_for

ROOT = Path(__file__).resolve().parents[2]


def without_the_fence(folder):
    copy = folder / "ansible_collections/lifeboat/kube"
    for part in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / part, copy / part)
    steps = copy / "plugins/module_utils/_walk/outage.py"
    text, count = re.subn(r"context\.distribution\.(require_fenced|fence)\(\)", "pass", steps.read_text())
    assert count == 3
    steps.write_text(text)
    # With one fork, only cp1 has begun the step when the controller dies, and the others serve on.
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false", "ANSIBLE_FORKS": "1"}


def test_a_reboot_founds_a_second_and_empty_cluster_and_the_checker_sees_both(labs, tmp_path):
    lab = labs.take("kubeadm")
    trial = Trial(lab, Case("kubeadm", "5", "kill", "cp1", "resume"), tmp_path, without_the_fence(tmp_path))
    with trial.watched():
        trial.strike()
        wait_for("cp1's data to be aside", lambda: not lab.run("cp1", "ls -d /var/lib/etcd/member", check=False), 30)
        lab.power_off("cp1")
        lab.cut("cp1")  # Or the leader would send it the old data before anyone had asked.
        lab.power_on("cp1")
        wait_for("two violations", lambda: len(trial.checker.history()) > 1, 150)
        found = "\n".join(trial.checker.history())
        assert "an empty cluster served on cp1" in found
        assert "two clusters served at once" in found
