"""Prometheus's own checker, from Debian."""

from __future__ import annotations

import platform
from pathlib import Path

from tests.lab import debian
from tests.lab.cache import cached


def promtool() -> Path:
    recipe = [debian.SUITE, platform.machine()]
    return cached("promtool", recipe, lambda folder: debian.unpack(["promtool"], folder)) / "usr/bin/promtool"
