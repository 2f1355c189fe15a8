"""`make molecule`: run the named scenarios, or all of them, one lab at a time or on the user's own machines."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.lab.nspawn import Lab

_ROOT = Path(__file__).resolve().parents[2]
# These need nothing of the lab, and leave a working cluster behind.
_PORTABLE = ("rke2_empty_bucket", "rke2_deleted_server", "rke2_windows")
_ON_LOOPBACK = ("rancher_rollback",)
# In the lab too, this one reaches its hosts as it would the user's, so that that way stays tested.
_AS_IF_OWN = "rke2_empty_bucket"


def _refusal(names: list[str], inventory: str) -> str | None:
    if not os.path.exists(inventory):
        return f"INVENTORY={inventory} does not exist."
    if others := sorted(set(names) - set(_PORTABLE)):
        return f"{', '.join(others)} needs the lab. On your own machines, choose from {', '.join(_PORTABLE)}."
    if os.environ.get("EXPENDABLE") != "yes":
        return f"The scenarios break and restore the cluster in {inventory}. If it may be lost, add EXPENDABLE=yes."
    return None


def _run(name: str, inventory: str) -> tuple[str, int, float]:
    environment = {"MOLECULE_COMMAND_BORDERS": "false", **os.environ, "PYTHONPATH": str(_ROOT)}
    environment["LIFEBOAT_INVENTORY"] = os.path.abspath(inventory or Lab().inventory)
    started = time.monotonic()
    if name == _AS_IF_OWN and not inventory:
        Lab().down()
        Lab().up("rke2")
    if name == _AS_IF_OWN or inventory:
        environment["LIFEBOAT_OWN_MACHINES"] = "yes"
    command = ["molecule", "test", "--scenario-name", name]
    # With the state of an interrupted run, molecule would take the lab for created.
    with tempfile.TemporaryDirectory() as state:
        environment["MOLECULE_EPHEMERAL_DIRECTORY"] = state
        code = subprocess.run(command, cwd=_ROOT, env=environment, stdin=subprocess.DEVNULL, check=False).returncode
    return name, code, time.monotonic() - started


def main(names: list[str]) -> int:
    inventory = os.environ.get("INVENTORY", "")
    everything = sorted(path.parent.name for path in _ROOT.glob("molecule/*/molecule.yml"))
    names = names or (list(_PORTABLE) if inventory else everything)
    if inventory and (refusal := _refusal(names, inventory)):
        print(refusal)
        return 2
    needs_lab = not inventory and bool(set(names) - set(_ON_LOOPBACK))
    if needs_lab and os.geteuid() != 0:
        print("Molecule is skipped: its lab needs root.")
        return 1 if os.environ.get("CI") else 0
    try:
        results = [_run(name, inventory) for name in names]
    finally:
        if needs_lab:
            Lab().down()
    for name, code, seconds in results:
        print(f"{name}: {'FAILED' if code else 'passed'} in {seconds:.0f} s")
    failed = sum(code != 0 for _, code, _ in results)
    print(f"molecule: {len(results) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
