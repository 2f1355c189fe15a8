"""Packages of the Debian release that has etcd 3.5, whichever release this machine runs."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.lab.commands import CommandError, run
from tests.lab.errors import Unavailable

SUITE = "trixie"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def mirror() -> str:
    """The Debian mirror that this machine already uses."""
    found = os.environ.get("DEBIAN_MIRROR", "").split()
    if not found and shutil.which("apt-get"):
        found = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not found:
        raise Unavailable("no Debian mirror is known: set DEBIAN_MIRROR, or on Debian run apt-get update")
    return found[0]


def source() -> str:
    """A line for sources.list."""
    if not KEYRING.exists():
        raise Unavailable("Debian's signatures cannot be checked: install debian-archive-keyring")
    return f"deb [signed-by={KEYRING}] {mirror()} {SUITE} main"


def unpack(packages: Sequence[str], target: Path) -> None:
    """Unpack packages without their dependencies. Needs no root, and leaves the machine's apt state alone.

    apt checks the index against Debian's signature, and each package against the index.
    """
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise Unavailable(f"{' and '.join(packages)} come from Debian, and this machine has no apt-get")
    with tempfile.TemporaryDirectory(prefix="lifeboat-apt-") as folder:
        work = Path(folder)
        for name in ("lists/partial", "cache", "empty"):
            (work / name).mkdir(parents=True)
        (work / "sources.list").write_text(source() + "\n")
        # Read after the machine's settings: its proxy still applies, but its hooks do not run.
        (work / "apt.conf").write_text(
            f'Dir::State::Lists "{work}/lists"; Dir::Cache "{work}/cache";\n'
            f'Dir::Etc::SourceList "{work}/sources.list"; Dir::Etc::SourceParts "{work}/empty";\n'
            'Acquire::Languages "none"; APT::Update::Error-Mode "any"; APT::Default-Release "";\n'
            "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n"
            "#clear APT::Update::Post-Invoke-Success;\n"
        )
        apt = ("apt-get", "-qq", "-c", work / "apt.conf")
        try:
            run(*apt, "update")
            run(*apt, "download", *(f"{package}/{SUITE}" for package in packages), cwd=work)
        except CommandError as error:
            reason = next((line for line in error.stderr.splitlines() if line.startswith("E:")), "no reason given")
            raise Unavailable(f"apt-get cannot fetch from Debian {SUITE}: {reason}") from error
        for archive in work.glob("*.deb"):
            run("dpkg-deb", "--extract", archive, target)
