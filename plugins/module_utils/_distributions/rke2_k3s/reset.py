"""One run of `server --cluster-reset`. It has no deadline of its own, and exits with 0 when it is told to stop."""

from __future__ import annotations

import os
import re

from ..._errors import LifeboatError
from ..._host import commands, files
from ..._snapshot.bootstrap import split_token
from ..._types import Json
from . import command_line

_SUCCESS = "cluster membership has been reset"
_REPLACED = ("server", "token", "token-file", "agent-token", "log", "cluster-reset", "cluster-reset-restore-path")


def arguments(argv: list[str], token_file: str, snapshot: str | None) -> list[str]:
    """The unit's own, which a command typed by hand would lack, without their secrets."""
    kept = command_line.without(argv, lambda name: name in _REPLACED or name.startswith("etcd-s3"))
    # With S3 on, the path would be taken for an object's name. With a log file, the verdict would go there.
    own = ["--cluster-reset", "--server=", "--etcd-s3=false", "--log=", f"--token-file={token_file}"]
    return [*kept, *own, *([f"--cluster-reset-restore-path={snapshot}"] if snapshot else [])]


def last_complaint(lines: list[str]) -> str:
    """The first fatal line is the cause. What follows it, and most errors before it, are noise."""
    fatal = [line for line in lines if re.search(r"level=fatal|^Error: |Shutdown request", line)]
    line = next(iter(fatal), None) or next((line for line in reversed(lines) if "level=error" in line), None)
    return re.sub(r'^.*?msg="?|"$', "", line or "".join(lines[-1:]) or "It printed nothing.")[:400]


def run(service: Json, product: str, token_file: str, snapshot: str | None, log: str, timeout: float) -> None:
    """Raises LifeboatError unless it both exits with 0 and says that it has succeeded."""
    token = (files.read_text(token_file) or "").strip()
    # The file wins, but only a token from elsewhere satisfies the check that there is one.
    environment = {**service["environment"], f"{product.upper()}_TOKEN": token}
    for value in command_line.flags(service["argv"]).get("agent-token", []):
        environment[f"{product.upper()}_AGENT_TOKEN"] = value
    argv = arguments(service["argv"], token_file, snapshot)
    with commands.started(argv, log, env=environment) as process:
        code = commands.exit_code(process, timeout)
    with open(log, encoding="utf-8", errors="replace") as output:
        lines = [line.strip() for line in output if _SUCCESS in line or not re.search("level=(info|debug)", line)]
    if code == 0 and any(_SUCCESS in line for line in lines):
        return
    ending = f"did not finish within {timeout:.0f} s" if code is None else f"ended with {code} and no success"
    complaint = last_complaint(list(filter(None, lines)))
    complaint = complaint.replace(split_token(token)[1], "(token)") if token else complaint
    message = f"`{os.path.basename(argv[0])} server --cluster-reset` {ending}, and was not tried again: {complaint}"
    raise LifeboatError(message, f"Read {log} on this host.", "reset_failed")
