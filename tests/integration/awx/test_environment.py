"""The execution environment's files, read by the real ansible-builder. No image is built."""

import ast
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import yaml
from bindep.depends import Depends
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.runbooks import Operator

ROOT = Path(__file__).resolve().parents[3]
# ansible-core and the Kubernetes client bring these.
BROUGHT = {"ansible", "jinja2", "markupsafe", "yaml", "urllib3", "websocket"}


def succeed(folder, *command):
    run = Operator(None, folder, {"ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}).type([*map(str, command)])
    assert run.code == 0, run.output
    return run.output


def imported():
    nodes = [node for path in ROOT.glob("plugins/**/*.py") for node in ast.walk(ast.parse(path.read_text()))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - BROUGHT


def test_the_installed_collection_asks_for_all_that_it_imports(tmp_path):
    succeed(tmp_path, "ansible-galaxy", "collection", "build", ROOT)
    succeed(tmp_path, "ansible-galaxy", "collection", "install", "--offline", "-p", "in", *tmp_path.glob("*.tar.gz"))
    succeed(
        tmp_path, "ansible-builder", "introspect", "in", "--write-pip", "./pip.txt", "--write-bindep", "./bindep.txt"
    )
    lines = (tmp_path / "pip.txt").read_text().splitlines()
    asked = {canonicalize_name(Requirement(line.partition("#")[0].strip()).name) for line in lines}
    providers = packages_distributions()
    needed = {canonicalize_name(providers[name][0]) for name in imported()}
    assert ("kubernetes" in needed, needed - asked) == (True, set())
    for platform, package in (("rpm", "openssh-clients"), ("dpkg", "openssh-client")):
        chosen = Depends((tmp_path / "bindep.txt").read_text()).active_rules([f"platform:{platform}"])
        assert [rule[0] for rule in chosen] == [package]


def test_the_example_gives_a_build_context(tmp_path):
    definition = ROOT / "examples/execution-environment.yml"
    succeed(tmp_path, "ansible-builder", "create", "--file", definition, "--output-filename", "Containerfile")
    base = yaml.safe_load(definition.read_text())["images"]["base_image"]["name"]
    assert f'EE_BASE_IMAGE="{base}"' in (tmp_path / "context/Containerfile").read_text()
    wanted = (ROOT / "examples/awx/collections/requirements.yml").read_text()
    assert (tmp_path / "context/_build/requirements.yml").read_text() == wanted
