"""The read-only layers that all hosts share, and the programs that this machine needs to build and run them."""

from __future__ import annotations

import os
import platform
import shutil
from collections.abc import Sequence
from pathlib import Path

from tests.lab import debian
from tests.lab.cache import cached
from tests.lab.commands import run
from tests.lab.errors import Unavailable

# Each program, and its Debian package.
_PROGRAMS = {
    "mmdebstrap": "mmdebstrap",
    "systemd-nspawn": "systemd-container",
    "nft": "nftables",
    "ip": "iproute2",
    "ssh": "openssh-client",
    "nsenter": "util-linux",
    "ps": "procps",
}
# No etcd: a real kubeadm host has none. catatonit becomes the pause image.
_PACKAGES = (
    "systemd,systemd-sysv,dbus,openssh-server,python3,sudo,iproute2,iptables,nftables,procps,curl,ca-certificates",
    "containerd,runc,containernetworking-plugins,conntrack,catatonit",
)
_OPTIONS = (
    "--mode=root",
    "--variant=apt",
    "--format=directory",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "man", "locale")),
    *(f"--include={packages}" for packages in _PACKAGES),
    '--customize-hook=chroot "$1" useradd --create-home --shell /bin/bash ansible',
    '--customize-hook=chroot "$1" systemctl --quiet disable containerd',
    '--customize-hook=cd "$1" && rm -f etc/ssh/ssh_host_* var/lib/dbus/machine-id && : >etc/resolv.conf',
)


def require_root() -> None:
    if os.geteuid():
        raise Unavailable("the systemd-nspawn lab needs root")


def prepare_machine() -> None:
    """Install whatever is missing."""
    if platform.machine() != "x86_64":
        raise Unavailable("the systemd-nspawn lab needs x86-64")
    missing = [package for program, package in _PROGRAMS.items() if not shutil.which(program)]
    if not debian.KEYRING.exists():
        missing.append("debian-archive-keyring")
    if not shutil.which("apt-get"):
        raise Unavailable("the systemd-nspawn lab builds its hosts with apt, which this machine lacks")
    # A fresh container image has no package lists, and so names no mirror.
    if missing or not run("apt-get", "indextargets"):
        run("apt-get", "-qq", "update")
    if missing:
        env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        run("apt-get", "-qq", "install", "--no-install-recommends", *missing, env=env)


def root_filesystem() -> Path:
    def build(folder: Path) -> None:
        # In a mount namespace of its own, so that an interrupted build leaves no /dev or /proc mounted.
        command = ("unshare", "--mount", "mmdebstrap", "--quiet", *_OPTIONS)
        run(*command, debian.SUITE, folder, debian.source(), timeout=1800)

    return cached("debian", [debian.SUITE, _OPTIONS], build)


def program_layer(name: str, programs: Sequence[Path]) -> Path:
    """A layer with `programs` in /usr/local/bin."""

    def build(folder: Path) -> None:
        run("install", "-D", "--mode=755", "--target-directory", folder / "usr/local/bin", *programs)

    return cached(f"layer-{name}", [str(program) for program in programs], build)
