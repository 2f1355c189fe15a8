"""One run of ansible-playbook with --become, on an inventory that starts with a Windows host."""

import json
from types import SimpleNamespace

import pytest

from tests.lab import tools
from tests.lab.files import write
from tests.lab.windows import WindowsHost
from tests.support.runbooks import Operator

TOKEN = "token-that-must-not-show"
DROP_IN = r"C:\etc\rancher\rke2\config.yaml.d\zz.yaml"

# It calls the modules without hiding their output, so that the test sees whatever they echo.
ACTION = """
import json, pathlib
from ansible.plugins.action import ActionBase
from ansible_collections.lifeboat.kube.plugins.plugin_utils._windows import drop_become, is_windows

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        name, module = task_vars["inventory_hostname"], self._task.args.get("module")
        result = {"windows": is_windows(self._connection), "become": bool(self._connection.become)}
        if result["windows"] and module:
            drop_become(self)
            order = json.loads(pathlib.Path(f"{module}.order").read_text())
            result.update(self._execute_module(f"lifeboat.kube.{module}", {"order": order}, task_vars=task_vars))
        pathlib.Path(f"{self._task.name}-{name}.json").write_text(json.dumps(result))
        return {}
"""
PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - {set_fact: {included: included.yml}, run_once: true}
    - include_tasks: "{{ included }}"
    - {name: kind, probe: {}}
    - {name: info, probe: {module: _windows_info}, check_mode: true, when: inventory_hostname == "win1"}
    - {name: restart, probe: {module: _windows_restart}, when: inventory_hostname is match("win")}
"""
# Nothing connects to these. Their connection plugins are only asked what they are.
OTHERS = """
linux ansible_connection=local
over_ssh ansible_host=127.0.0.1 ansible_shell_type=cmd
over_winrm ansible_host=127.0.0.1 ansible_connection=winrm
over_psrp ansible_host=127.0.0.1 ansible_connection=psrp
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    with tools.require(WindowsHost, folder, "win1") as good, WindowsHost(folder, "win2") as bad:
        old = good.kubelet_pid()
        good.outlive_stop("kubelet")
        good.manager.linger = 0
        bad.crash_kubelet_after(1)
        bad.manager.log(f"joining with {TOKEN}")
        write(folder / "windows.ini", f"{good.inventory_line}\n{bad.inventory_line}\n")
        write(folder / "others.ini", OTHERS)
        write(folder / "action_plugins/probe.py", ACTION)
        write(folder / "play.yml", PLAYBOOK)
        write(folder / "included.yml", "- {name: once, probe: {}, run_once: true}")
        write(folder / "_windows_info.order", json.dumps({"config_file": None, "also_read": []}))
        order = {"timeout": 6, "steady": 2, "write": {DROP_IN: f"token: {TOKEN}\n"}, "remove": []}
        write(folder / "_windows_restart.order", json.dumps(order))
        operator = Operator(None, folder)
        ended = operator.type(["ansible-playbook", "play.yml", "-i", "windows.ini", "-i", "others.ini", "-b", "-vvv"])
        assert ended.code == 0, ended.output
        results = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
        yield SimpleNamespace(output=ended.output, results=results, good=good, old=old)


def test_windows_hosts_are_told_apart_without_connecting(run):
    kinds = {name: result["windows"] for name, result in run.results.items() if name.startswith("kind-")}
    assert len(kinds) == 6
    assert [name for name, windows in kinds.items() if not windows] == ["kind-linux"]


def test_controller_tasks_run_for_a_windows_host_under_become(run):
    assert run.results["once-win1"] == {"windows": True, "become": True}


def test_evidence_in_check_mode(run):
    result = run.results["info-win1"]
    assert (result["changed"], result["answer"]["unit"]["active"]) == (False, True)
    assert [len(pair) for pair in result["answer"]["texts"]] == [2]


def test_a_restart_replaces_a_kubelet_that_outlives_the_service(run):
    result = run.results["restart-win1"]
    assert (result["changed"], result["answer"]) == (True, {"result": {"killed": ["kubelet"]}})
    assert run.good.kubelet_pid() not in (run.old, None)
    assert run.good.path(DROP_IN).read_text() == f"token: {TOKEN}\n"


def test_a_kubelet_that_runs_for_a_moment_is_a_failure(run):
    message = run.results["restart-win2"]["answer"]["error"]["message"]
    assert message.startswith("No kubelet stayed up for 2 s")
    for text in ("service is Running", "Kubelet exited", "failed to run Kubelet", "joining with ********"):
        assert text in message


def test_the_order_is_not_echoed(run):
    assert TOKEN not in run.output + json.dumps(run.results)
