"""Calling a public module from a playbook, at -vvv. Its secrets in tests are all "hunter2"."""

import json
from pathlib import Path

import yaml

from tests.support.runbooks import Operator

ROOT = Path(__file__).resolve().parents[2]


def call(folder, module, *argument_sets):
    """Return the module's result for each set of arguments."""
    operator = Operator("localhost,", folder / "operator")
    tasks = [
        {f"lifeboat.kube.{module}": arguments, "register": f"r{number}", "ignore_errors": True}
        for number, arguments in enumerate(json.loads(json.dumps(argument_sets, default=str)))
    ]
    names = ", ".join(task["register"] for task in tasks)
    tasks.append({"copy": {"content": f"{{{{ [{names}] | to_json }}}}", "dest": str(folder / "results.json")}})
    play = {"hosts": "all", "gather_facts": False, "connection": "local", "tasks": tasks}
    play["vars"] = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    (folder / "play.yml").write_text(yaml.safe_dump([play]))
    run = operator.type(["ansible-playbook", "-i", "localhost,", "-vvv", str(folder / "play.yml")])
    assert (run.code, "hunter2" in run.output) == (0, False), run.output
    results = json.loads((folder / "results.json").read_text())
    documented = yaml.safe_load(
        (ROOT / f"plugins/modules/{module}.py").read_text().split('RETURN = r"""')[1].split('"""')[0]
    )
    for result in results:
        assert result["failed"] or set(result) - {"changed", "failed", "warnings"} == set(documented)
    return results


def codes(result):
    return [(each["code"], each["severity"]) for each in result["findings"]]
