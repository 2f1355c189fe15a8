"""The stand-in for systemd, and the loopback host around it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.commands import run, wait_for
from tests.lab.files import write
from tests.lab.loopback_host import LoopbackHost
from tests.lab.systemd import processes

CHECKOUT = Path(__file__).parents[2]
STORY = CHECKOUT / "tests/lab/systemd/story.sh"
SLEEPER = "[Service]\nExecStart=/bin/sleep 600\n"


@pytest.fixture
def host(tmp_path):
    host = LoopbackHost("host", tmp_path)
    host.add_unit("sleeper.service", SLEEPER)
    host.power_on()
    yield host
    host.power_off()


def test_it_answers_as_real_systemd_did(host):
    told = run("sh", STORY, host.root, env={"PATH": f"{host.root}/bin:{os.defpath}"})
    assert told == STORY.with_suffix(".txt").read_text()


def test_a_boot_loads_drop_ins_and_honours_their_assertions(host):
    fence = host.root / "etc/systemd/system/sleeper.service.d/fence.conf"
    write(fence, f"[Unit]\nAssertPathExists=!{fence}\n")
    host.power_off()
    host.power_on()
    assert host.systemctl("is-active", "sleeper", check=False) == "inactive\n"
    fence.unlink()
    host.power_off()
    host.power_on()
    assert host.systemctl("is-active", "sleeper") == "active\n"


def test_power_off_also_kills_what_a_module_detached(host):
    run(host.root / "bin/python", "-c", "import os; os.system('setsid sleep 600 >/dev/null 2>&1 &')")
    assert len(processes.on_host(host.root)) == 2
    host.power_off()
    assert processes.on_host(host.root) == []


def test_services_die_with_a_test_process_that_is_killed(tmp_path):
    script = (
        "import pathlib, sys; from tests.lab.loopback_host import LoopbackHost\n"
        "host = LoopbackHost('host', pathlib.Path(sys.argv[1])); host.add_unit('sleeper.service', sys.argv[2])\n"
        "host.power_on(); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path, SLEEPER], cwd=CHECKOUT, stdin=subprocess.PIPE
    ) as test:
        wait_for("the service to start", lambda: processes.on_host(tmp_path), 30, interval=0.02)
        test.kill()
    wait_for("the service to die", lambda: not processes.on_host(tmp_path), 30, interval=0.02)
