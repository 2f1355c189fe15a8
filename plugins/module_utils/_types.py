"""Types shared by every layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# What travels between the controller and the hosts.
Json = dict[str, Any]
# Told what a long step is doing, in a few words.
Progress = Callable[[str], None]
