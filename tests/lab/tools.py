"""Real etcd and Kubernetes binaries, downloaded on first use. Nothing here needs root."""

from __future__ import annotations

import os
import platform
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from tests.lab import debian
from tests.lab.cache import cached, lab_dir
from tests.lab.commands import execute, run
from tests.lab.errors import Unavailable

__all__ = [
    "ETCD_VERSIONS",
    "KUBERNETES_VERSION",
    "Unavailable",
    "age_bin",
    "etcd_bin",
    "from_conda_forge",
    "kubernetes_bin",
    "oldest_python",
    "python",
    "require",
]

ETCD_VERSIONS = {"3.4": "3.4.16", "3.5": "3.5.16"}
KUBERNETES_VERSION = "1.34.3"

T = TypeVar("T")


def etcd_bin(version: str) -> Path:
    """A folder with etcd, etcdctl and, from 3.5 on, etcdutl."""
    if version not in ETCD_VERSIONS:
        raise ValueError(f"the lab has etcd {' and '.join(ETCD_VERSIONS)}, not {version!r}")
    if version == "3.4":
        return from_conda_forge("etcd-3.4", [f"etcd=={ETCD_VERSIONS[version]}"])
    return cached("etcd-3.5", [debian.SUITE, ETCD_VERSIONS[version], platform.machine()], _unpack_debian_etcd) / "bin"


def kubernetes_bin() -> Path:
    """A folder with kube-apiserver, kubectl, kubeadm, kubelet and the other servers."""
    specs = [f"kubernetes-{part}=={KUBERNETES_VERSION}" for part in ("server", "node", "client")]
    return from_conda_forge("kubernetes", specs)


def age_bin() -> Path:
    """A folder with age and age-keygen."""
    return from_conda_forge("age", ["age"])


def oldest_python() -> Path:
    """The oldest Python that hosts may have."""
    return python("3.9")


def python(version: str) -> Path:
    return from_conda_forge(f"python-{version}", [f"python={version}"]) / f"python{version}"


def require(provider: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """In a test: `require(etcd_bin, "3.5")`. Skips where that is unavailable, but fails in CI."""
    import pytest  # The demo uses this module without pytest.

    try:
        return provider(*args, **kwargs)
    except Unavailable as error:
        outcome = pytest.fail.Exception if os.environ.get("CI") else pytest.skip.Exception
        raise outcome(str(error)) from None


def from_conda_forge(name: str, specs: list[str]) -> Path:
    def install(prefix: Path) -> None:
        # In a process of its own, so that rattler's threads do not linger in one that forks.
        script = Path(__file__).with_name("conda_install.py")
        result = execute(sys.executable, "-I", script, prefix, lab_dir() / "cache/conda", *specs, check=False)
        if result.returncode:
            reason = " ".join(result.stderr.split())[-300:]
            raise Unavailable(f"cannot install {' '.join(specs)} from conda-forge: {reason}")

    return cached(name, [specs, platform.machine()], install) / "bin"


def _unpack_debian_etcd(folder: Path) -> None:
    debian.unpack(["etcd-server", "etcd-client"], folder / "packages")
    (folder / "packages/usr/bin").rename(folder / "bin")
    shutil.rmtree(folder / "packages")
    wanted = ETCD_VERSIONS["3.5"]
    if execute(folder / "bin/etcd", "--version", check=False).returncode:
        raise Unavailable(f"etcd from Debian {debian.SUITE} does not run here: it needs glibc 2.34 or later")
    found = run(folder / "bin/etcd", "--version").split()[2]
    if found != wanted:
        raise Unavailable(f"Debian {debian.SUITE} now has etcd {found}, not {wanted}: update ETCD_VERSIONS")
