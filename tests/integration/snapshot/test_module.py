"""snapshot_info as Ansible runs it."""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import sys
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_snapshot

from tests.lab.commands import execute
from tests.unit.snapshot.builder import sound_snapshot

SECRET = "correct-horse-battery"
SNAPSHOT = sound_snapshot((b"/bootstrap/" + hashlib.sha256(SECRET.encode()).hexdigest()[:12].encode(), b"salt:data"))


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    """Run all cases in one play, in check mode. Return the folder, the results by name and the output."""
    folder = tmp_path_factory.mktemp("play")
    (folder / "db").write_bytes(gzip.compress(SNAPSHOT))
    cases = {
        "plain": {},
        "fits": {"token": f"\ufeffK10::server:{SECRET}\r\n"},
        "short_token": {"token": "a"},
        "missing": {"path": str(folder / "absent"), "token": SECRET},
        "too_large": {"max_unpacked_size": "1K"},
        "misused": {"max_unpacked_size": 0, "token": SECRET},
    }
    tasks = [
        {"lifeboat.kube.snapshot_info": {"path": str(folder / "db"), **args}, "register": name, "ignore_errors": True}
        for name, args in cases.items()
    ]
    content = "{{ {" + ", ".join(f"'{name}': {name}" for name in cases) + "} | to_json }}"
    tasks.append({"ansible.builtin.copy": {"content": content, "dest": str(folder / "results")}, "check_mode": False})
    (folder / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    result = execute(
        Path(sys.executable).with_name("ansible-playbook"),
        *("-vvv", "--check", "-i", "localhost,", "-c", "local", folder / "play.yml"),
        *("-e", f"ansible_python_interpreter={sys.executable}"),
        cwd=folder,
        env={**os.environ, "ANSIBLE_PIPELINING": "1"},
    )
    return folder, json.loads((folder / "results").read_text()), result.stdout + result.stderr


def test_it_returns_what_the_reader_found(play):
    folder, results, _ = play
    expected = {**read_snapshot(str(folder / "db")).info, "findings": [], "changed": False, "failed": False}
    assert {name: results["plain"][name] for name in expected} == expected


def test_only_misuse_fails(play):
    outcomes = {
        name: "failed" if result["failed"] else [finding["code"] for finding in result["findings"]]
        for name, result in play[1].items()
    }
    assert outcomes == {
        "plain": [],
        "fits": [],
        "short_token": ["token_mismatch"],
        "missing": ["snapshot_missing"],
        "too_large": ["snapshot_too_large"],
        "misused": "failed",
    }


def test_the_token_is_hidden_without_mangling_the_result(play):
    _, results, output = play
    assert results["fits"]["token_fits"] is True
    assert SECRET not in output
    for name in ("sha256", "members", "path", "token_hashes"):
        assert results["short_token"][name] == results["plain"][name]
