import json
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.lab import tools
from tests.lab.windows import WindowsHost

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def powershell(tmp_path_factory):
    """Calls a function of the collection's PowerShell utilities, and returns the list of what it puts out."""
    login = tools.require(WindowsHost, tmp_path_factory.mktemp("session"), "login")
    script = ["powershell", "-NoProfile", "-File", HERE / "session.ps1", HERE.parents[2] / "plugins/module_utils"]
    command = [login.shell, "-c", "exec " + shlex.join(map(str, script))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def call(command, *arguments, on=login):
            request = {"folder": str(on.root), "command": str(command), "arguments": arguments}
            print(json.dumps(request), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
            assert "error" not in reply, reply["error"]
            return reply["output"]

        yield call
        process.kill()


@pytest.fixture
def host(tmp_path):
    with tools.require(WindowsHost, tmp_path, "win1") as host:
        host.manager.linger = 0.2
        host.manager.calls.clear()
        yield host
