"""The documentation, the argument specs and the code say the same."""

import importlib
import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.lifeboat.kube.plugins.module_utils._module import ORDER_SPEC
from ansible_collections.lifeboat.kube.plugins.plugin_utils import _codes, _options

PLUGINS = "ansible_collections.lifeboat.kube.plugins"
ROOT = Path(__file__).resolve().parents[3]
MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/*.py"))
RUNBOOKS = sorted(path.stem for path in ROOT.glob("playbooks/[a-z]*.yml"))
SETTABLE = {
    f"lifeboat_{name}"
    for name in (*_options.RUN_OPTIONS, *_options.CLUSTER_OPTIONS, *_options.HOST_OPTIONS, *_options.SECRET_OPTIONS)
}
CODES = _codes.ACCEPTABLE | _codes.NEVER_ACCEPTED


def comparable(options):
    defaults = {"type": "str", "required": False, "default": None, "choices": None, "elements": None, "aliases": []}
    return {
        name: {
            **{key: option.get(key, default) for key, default in defaults.items()},
            "options": comparable(option.get("options") or option.get("suboptions") or {}),
        }
        for name, option in options.items()
    }


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_documentation_matches_its_argument_spec(name):
    module = importlib.import_module(f"{PLUGINS}.modules.{name}")
    documentation = yaml.safe_load(module.DOCUMENTATION)
    assert documentation["module"] == name
    documented = documentation.get("options", {})
    for fragment in documentation["extends_documentation_fragment"]:
        file, _, part = fragment.removeprefix("lifeboat.kube.").partition(".")
        texts = importlib.import_module(f"{PLUGINS}.doc_fragments.{file}").ModuleDocFragment
        documented |= yaml.safe_load(getattr(texts, part.upper() or "DOCUMENTATION"))["options"]
    if name.startswith("_"):
        assert documentation["short_description"].startswith("(Private)")
    else:
        assert yaml.safe_load(module.EXAMPLES)
        assert "findings" in yaml.safe_load(module.RETURN)
    spec = ORDER_SPEC if name.startswith("_") else module.ARGUMENT_SPEC
    assert comparable(documented) == comparable(spec)


def role_options(role):
    return set(
        yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"]["main"][
            "options"
        ]
    )


def test_the_roles_declare_every_variable_and_the_docs_list_them():
    assert set().union(*map(role_options, RUNBOOKS)) == SETTABLE
    documented = set(re.findall(r"^\| `(lifeboat_\w+)`", (ROOT / "docs/variables.md").read_text(), re.M))
    assert documented == _options.KNOWN_VARIABLES


def test_every_host_variable_reaches_node_info():
    (task,) = yaml.safe_load((ROOT / "roles/internal/tasks/discover.yml").read_text())
    for name in _options.HOST_OPTIONS:
        assert f"lifeboat_{name} " in task["lifeboat.kube.node_info"][name]


def test_the_findings_page_lists_every_code_and_marks_those_that_cannot_be_accepted():
    rows = re.findall(r"^\| `(\w+)`(!?) \|", (ROOT / "docs/findings.md").read_text(), re.M)
    assert sorted(code for code, _ in rows) == sorted(CODES)
    assert {code for code, mark in rows if mark} == _codes.NEVER_ACCEPTED


def test_the_code_raises_exactly_the_listed_codes():
    source = "".join(path.read_text() for path in ROOT.glob("plugins/**/*.py") if path.name != "_codes.py")
    assert set(re.findall(r'\b(?:blocker|warning|info|report)\(\s*"(\w+)"', source)) <= CODES
    assert [code for code in CODES if f'"{code}"' not in source] == []


def test_roles_run_no_commands_of_their_own():
    tasks = "".join(path.read_text() for path in ROOT.glob("roles/*/tasks/*.yml"))
    assert not re.search(r"\b(shell|command|raw|script):", tasks)


def test_host_side_code_imports_nothing_from_above():
    for path in ROOT.glob("plugins/module*/**/*.py"):
        assert not re.search(
            r"^\s*(from|import) .*\b(plugin_utils|yaml|cryptography|jinja2)\b", path.read_text(), re.M
        ), path
