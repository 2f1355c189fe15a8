"""Log lines as logrus writes them to a pipe. rke sends all of them to standard output, fatal ones too."""

from __future__ import annotations

import json
import os
import time
from functools import partial


class Failure(Exception):
    """Ends the program with a fatal line and status 1, unless a step tolerates it."""


def _write(level: str, message: object) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    os.write(1, f'time="{now}" level={level} msg={json.dumps(str(message))}\n'.encode())


info = partial(_write, "info")
warn = partial(_write, "warning")
fatal = partial(_write, "fatal")
