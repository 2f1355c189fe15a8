"""Where the lab puts its hosts' cgroups, on made-up machines of each kind."""

from pathlib import Path

import pytest

from tests.lab.errors import Unavailable
from tests.lab.files import write
from tests.lab.nspawn import cgroups

ALL = "cpuset cpu io memory pids"


def v1_machine(root: Path, memberships: str, *folders: str) -> Path:
    write(root / "proc/self/cgroup", memberships)
    for folder in folders:
        (root / "sys/fs/cgroup" / folder).mkdir(parents=True)
    return root / "sys/fs/cgroup"


def v2_machine(root: Path, caller: str, handed_down: dict[str, str]) -> Path:
    write(root / "proc/self/cgroup", f"0::{caller}\n")
    write(root / "sys/fs/cgroup/cgroup.controllers", ALL)
    for folder, controllers in handed_down.items():
        write(root / "sys/fs/cgroup" / folder / "cgroup.subtree_control", controllers)
    return root / "sys/fs/cgroup"


def test_v1_goes_below_the_caller_in_every_hierarchy(tmp_path):
    memberships = "3:name=systemd:/\n2:memory:/job:7\n1:cpu,cpuacct:/\n0::/\n"
    folders = ("systemd", "memory/job:7", "cpu,cpuacct", "unified")
    mount = v1_machine(tmp_path, memberships, *folders)
    plan = cgroups.plan("lab", tmp_path)
    assert plan == cgroups.Plan(unified=False, folders=[str(mount / folder / "lab") for folder in folders])
    assert plan.launcher("lab-cp1") == []


def test_v1_needs_no_unified_hierarchy(tmp_path):
    mount = v1_machine(tmp_path, "1:memory:/\n0::/\n", "memory")
    assert cgroups.plan("lab", tmp_path).folders == [str(mount / "memory/lab")]


def test_v1_refuses_to_leave_a_host_in_the_callers_cgroup(tmp_path):
    # As in a container that sees only its own part of the memory hierarchy.
    v1_machine(tmp_path, "2:memory:/outside\n1:pids:/\n", "memory", "pids")
    with pytest.raises(Unavailable, match="memory/outside"):
        cgroups.plan("lab", tmp_path)


def test_v1_fills_in_new_cpusets(tmp_path):
    for setting, value in (("cpuset.cpus", "0-1\n"), ("cpuset.mems", "0\n")):
        write(tmp_path / setting, value)
        write(tmp_path / "lab" / setting, "")
        write(tmp_path / "lab/cp1" / setting, "")
    assert cgroups.Plan(False, [str(tmp_path / "lab")]).create("cp1") == [tmp_path / "lab/cp1/cgroup.procs"]
    assert (tmp_path / "lab/cp1/cpuset.cpus").read_text() == "0-1\n"
    assert (tmp_path / "lab/cp1/cpuset.mems").read_text() == "0\n"


def test_v2_with_systemd_asks_for_a_delegated_scope(tmp_path):
    v2_machine(tmp_path, "/user.slice", {"": ALL, "user.slice": ALL})
    (tmp_path / "run/systemd/system").mkdir(parents=True)
    plan = cgroups.plan("lab", tmp_path)
    assert plan.unified
    assert plan.create("cp1") == []
    assert {"systemd-run", "--scope", "--unit=lab-cp1", "--property=Delegate=yes"} <= set(plan.launcher("lab-cp1"))


def test_v2_without_systemd_takes_the_nearest_cgroup_that_hands_down_enough(tmp_path):
    mount = v2_machine(tmp_path, "/a/b/c", {"": ALL, "a": ALL, "a/b": "memory pids", "a/b/c": ""})
    assert cgroups.plan("lab", tmp_path) == cgroups.Plan(unified=True, folders=[str(mount / "a/lab")])


def test_v2_hands_every_controller_on_to_the_hosts(tmp_path):
    write(tmp_path / "lab/cgroup.controllers", "cpu memory\n")
    assert cgroups.Plan(True, [str(tmp_path / "lab")]).create("cp1") == [tmp_path / "lab/cp1/cgroup.procs"]
    assert (tmp_path / "lab/cgroup.subtree_control").read_text() == "+cpu +memory"


def test_v2_without_controllers_says_what_to_enable(tmp_path):
    v2_machine(tmp_path, "/", {"": ""})
    with pytest.raises(Unavailable, match=r"cgroup\.subtree_control"):
        cgroups.plan("lab", tmp_path)


def test_remove_takes_one_host_or_all(tmp_path):
    for folder in ("lab/cp1/kubepods/pod", "lab/cp2"):
        (tmp_path / folder).mkdir(parents=True)
    plan = cgroups.Plan(False, [str(tmp_path / "lab")])
    plan.remove("cp1")
    assert [path.name for path in (tmp_path / "lab").iterdir()] == ["cp2"]
    plan.remove()
    plan.remove()
    assert not list(tmp_path.iterdir())
