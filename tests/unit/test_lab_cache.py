"""The lab's caches, and how tests and the command line learn that something is unavailable."""

import os
import time

import pytest

from tests.lab import debian, tools
from tests.lab.__main__ import main
from tests.lab.cache import cached
from tests.lab.commands import each


@pytest.fixture(autouse=True)
def own_lab_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFEBOAT_LAB_DIR", str(tmp_path))


def build(folder):
    (folder / "done").touch()


def test_a_recipe_is_built_once_however_many_ask():
    builds = []

    def slow(folder):
        builds.append(folder)
        time.sleep(0.1)

    assert len(set(each(lambda _: cached("thing", 1, slow), range(4)))) == 1
    assert len(builds) == 1


def test_a_changed_recipe_is_built_again():
    first, second, other = cached("thing", 1, build), cached("thing", 2, build), cached("thing-else", 1, build)
    assert first != second
    assert first.exists()
    third = cached("thing", 3, build, keep_others=False)
    assert [folder.exists() for folder in (first, second, other, third)] == [False, False, True, True]


def test_a_half_finished_build_is_never_used():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("thing", 1, interrupted)
    assert os.listdir(cached("thing", 1, build)) == ["done"]


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_tool_skips_except_in_ci(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="no apt-get") as raised:
        tools.require(tools.etcd_bin, "3.5")
    assert raised.type is outcome


def test_the_mirror_can_be_named(monkeypatch):
    monkeypatch.setenv("DEBIAN_MIRROR", "file:///mirror")
    assert debian.mirror() == "file:///mirror"


def test_without_root_the_lab_says_so(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(tools.Unavailable, match="needs root"):
        main(["up", "kubeadm"])
    main(["inventory"])
    assert capsys.readouterr().out == f"{tmp_path}/state/inventory.ini\n"
