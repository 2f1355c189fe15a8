"""Make the stand-in a program called `rke`."""

from __future__ import annotations

import sys
from pathlib import Path

from tests.lab.files import write

_ROOT = Path(__file__).resolve().parents[3]


def install(folder: Path) -> Path:
    script = f"""#!{sys.executable} -I
import sys

sys.path.insert(0, {str(_ROOT)!r})
from tests.lab.rke1.cli import main

sys.exit(main(sys.argv[1:]))
"""
    return write(folder / "rke", script, 0o755)
