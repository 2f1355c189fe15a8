import json

import pytest

from tests.lab import tools
from tests.support.runbooks import Operator

SENTENCE = "Lifeboat needs Python 3.9 or later on this host: install it, and name it in ansible_python_interpreter."
ON_HOSTS = ("node_info", "snapshot_info", "snapshot_dir_info", "s3_info", "etcd_probe_info")


@pytest.fixture
def operator(tmp_path):
    python = tools.require(tools.python, "3.8")
    (tmp_path / "hosts").write_text(f"old ansible_connection=local ansible_python_interpreter={python}")
    return Operator(tmp_path / "hosts", tmp_path)


def test_a_runbook_says_what_to_install(operator):
    run = operator.run("preflight")
    assert (run.outcome, SENTENCE in run.output, "Traceback" in run.output) == ("blocked", True, False), run.output


def test_so_does_every_module(operator):
    tasks = [{f"lifeboat.kube.{name}": {}, "ignore_errors": True} for name in ON_HOSTS]
    tasks[0]["register"] = "node"
    tasks.append({"debug": {"msg": "{{ node.findings[0].fix }}"}})
    (operator.folder / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    output = operator.type(["ansible-playbook", "-i", "hosts", "play.yml"]).output
    assert [SENTENCE in task for task in output.split("TASK [")[2:]] == [True] * len(ON_HOSTS), output
