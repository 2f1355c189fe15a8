"""Root filesystems in memory, which a test can fill."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from tests.lab.commands import run
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import Host

_SIZE = "6g"


def _mount(site: Site, host: Host) -> Path:
    return site.state / "machines" / host.name / "memory"


def create(site: Site, host: Host) -> None:
    """While the host is off. An overlay wants its work folder on the filesystem of its upper layer."""
    mount = _mount(site, host)
    mount.mkdir(parents=True)
    run("mount", "-t", "tmpfs", "-o", f"size={_SIZE}", "tmpfs", mount)
    run("mv", site.upper(host), mount / "upper")
    site.upper(host).symlink_to(mount / "upper")
    (mount / "work").mkdir()
    shutil.rmtree(mount.with_name("work"), ignore_errors=True)
    mount.with_name("work").symlink_to(mount / "work")


def remove(site: Site, host: Host) -> None:
    if os.path.ismount(_mount(site, host)):
        run("umount", "--lazy", _mount(site, host))


def fill(site: Site, host: Host) -> None:
    mount = _mount(site, host)
    run("mount", "-o", f"remount,size={shutil.disk_usage(mount).used + (80 << 20)}", mount)
    run("dd", "if=/dev/zero", f"of={mount}/filler", "bs=1M", check=False)


def free(site: Site, host: Host) -> None:
    (_mount(site, host) / "filler").unlink()
    run("mount", "-o", f"remount,size={_SIZE}", _mount(site, host))
