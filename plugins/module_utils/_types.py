"""Types shared by every layer."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

OLD_PYTHON = "Lifeboat needs Python 3.9 or later on this host: install it, and name it in ansible_python_interpreter."
# Here, because the next line is the first that an older one cannot run.
if sys.version_info < (3, 9):  # noqa: UP036
    print('{"failed": true, "msg": "' + OLD_PYTHON + '"}')
    sys.exit(1)

# What travels between the controller and the hosts.
Json = dict[str, Any]
# Told what a long step is doing, in a few words.
Progress = Callable[[str], None]
