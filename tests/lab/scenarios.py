"""`make molecule`: run the named scenarios, or all of them, one lab at a time."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path

from tests.lab.nspawn import Lab

_ROOT = Path(__file__).resolve().parents[2]


def main(names: list[str]) -> int:
    if os.geteuid() != 0:
        print("Molecule is skipped: its lab needs root.")
        return 1 if os.environ.get("CI") else 0
    names = names or sorted(path.parent.name for path in _ROOT.glob("molecule/*/molecule.yml"))
    environment = {**os.environ, "LIFEBOAT_INVENTORY": str(Lab().inventory), "PYTHONPATH": str(_ROOT)}
    environment.setdefault("MOLECULE_COMMAND_BORDERS", "false")
    results = []
    try:
        for name in names:
            started = time.monotonic()
            command = ["molecule", "test", "--scenario-name", name]
            code = subprocess.run(command, cwd=_ROOT, env=environment, stdin=subprocess.DEVNULL, check=False).returncode
            results.append((name, code, time.monotonic() - started))
    finally:
        Lab().down()
    for name, code, seconds in results:
        print(f"{name}: {'FAILED' if code else 'passed'} in {seconds:.0f} s")
    failed = sum(code != 0 for _, code, _ in results)
    print(f"molecule: {len(results) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
