"""The collection installs with no Galaxy server, and runs from outside the checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import loopback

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
def test_an_installed_copy_runs_by_name(start, tmp_path, way):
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
