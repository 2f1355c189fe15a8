"""The collection installs with no Galaxy server, and runs from outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import loopback
from tests.support.runbooks import Operator

ROOT = Path(__file__).resolve().parents[3]


def copy_as_repository(target):
    """With what is not committed yet."""
    listed = subprocess.run(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, capture_output=True, text=True, check=True
    )
    for name in listed.stdout.splitlines():
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Copy"]):
        subprocess.run(["git", *arguments], cwd=target, check=True)
    return f"git+file://{target}"


@pytest.mark.parametrize("way", ["tarball", "git"])
def test_an_installed_copy_runs_by_name(start, tmp_path, monkeypatch, way):
    monkeypatch.setenv("LIFEBOAT_NO_SPEEDUPS", "1")
    cluster, operator = start(members=1, etcd_version="3.4")
    loopback.put(cluster, value=1)
    installed = tmp_path / "collections"
    operator.environment.update(
        ANSIBLE_COLLECTIONS_PATH=str(installed),
        ANSIBLE_COLLECTIONS_SCAN_SYS_PATH="false",
        ANSIBLE_GALAXY_SERVER="http://127.0.0.1:1",
    )

    def succeed(*command):
        run = operator.type(list(command))
        assert run.code == 0, run.output
        return run.output

    if way == "tarball":
        succeed("ansible-galaxy", "collection", "build", str(ROOT))
        (source,) = map(str, operator.folder.glob("*.tar.gz"))
    else:
        source = copy_as_repository(tmp_path / "repository")
    succeed("ansible-galaxy", "collection", "install", source)

    assert not (installed / "ansible_collections/lifeboat/kube/tests").exists()
    assert str(installed) in succeed("ansible-doc", "lifeboat.kube.node_info")
    assert operator.run("snapshot").expect("saved").report["saved"][0]["key_count"] == 1


def test_the_speedups_never_hide_an_edit(tmp_path):
    """Not even one that keeps the file's size and time."""
    plugins = tmp_path / "ansible_collections/lifeboat/kube/plugins"
    sources = {
        "module_utils/word.py": "WORD = 'old'",
        "modules/say.py": "from ansible.module_utils.basic import AnsibleModule\n"
        "from ..module_utils.word import WORD\n"
        "AnsibleModule({}).exit_json(msg=WORD + ' old')",
        "plugin_utils/word.py": "WORD = 'old'",
        "filter/say.py": "from ..plugin_utils.word import WORD\n"
        "class FilterModule:\n"
        "    def filters(self): return {'say': lambda text: f'{text} {WORD}'}",
    }
    (tmp_path / "play.yml").write_text(
        "- hosts: all\n"
        "  gather_facts: false\n"
        "  vars: {ansible_connection: local, ansible_python_interpreter: '{{ ansible_playbook_python }}'}\n"
        "  tasks: [{lifeboat.kube.say: {}, register: said}, debug: {msg: '{{ said.msg | lifeboat.kube.say }}'}]"
    )
    operator = Operator("localhost,", tmp_path, {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path)})
    operator.environment["PYTHONDONTWRITEBYTECODE"] = "1"  # Python's own cache goes by size and time.

    def write(name, text):
        (plugins / name).parent.mkdir(parents=True, exist_ok=True)
        (plugins / name).write_text(text)
        os.utime(plugins / name, (1e9, 1e9))

    def output():
        return operator.type(["ansible-playbook", "-i", "localhost,", "play.yml"]).output

    for name, text in sources.items():
        write(name, text)
    assert "old old old" in output()
    for name, expected in [
        ("module_utils/word.py", "new old old"),
        ("modules/say.py", "new new old"),
        ("plugin_utils/word.py", "new new new"),
    ]:
        write(name, sources[name].replace("old", "new"))
        assert expected in output()
