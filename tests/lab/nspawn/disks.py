"""The hosts' disks: what is on a new one, and how to copy them quickly."""

from __future__ import annotations

import shutil
import uuid
from pathlib import Path

from tests.lab.commands import each, run
from tests.lab.files import render, write
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import CONTROL_PLANE, Host

API_NAME = "api.lab.test"

_MASKED = (
    # These write kernel state that is shared with this machine.
    *(f"systemd-{name}.service" for name in ("sysctl", "binfmt", "modules-load", "pstore")),
    "console-getty.service",
    *(f"{name}.timer" for name in ("apt-daily", "apt-daily-upgrade", "fstrim", "dpkg-db-backup")),
)


def volumes(site: Site, host: Host) -> dict[str, Path]:
    """Mount points in a host, and the folders behind them. containerd's overlays cannot lie on the root's."""
    points = [*(("/var/lib/containerd", "/var/lib/kubelet") if host.is_node else ()), *host.mounts]
    return {point: site.disk(host) / point.strip("/").replace("/", "-") for point in points}


def create(site: Site) -> None:
    """Give each host an identity and a way in, but no cluster yet."""
    site.credentials.mkdir(mode=0o700, parents=True)
    login_key = _ssh_key(site.credentials / "id")
    hosts = site.topology.hosts
    names = ["127.0.0.1 localhost", *(f"{host.address} {host.name}" for host in hosts)]
    # Go clients try each address of a name in turn, which stands in for a load balancer.
    names += [f"{host.address} {API_NAME}" for host in site.topology.with_role(CONTROL_PLANE)]
    known_hosts = []
    for host in hosts:
        root = site.upper(host)
        write(root / "etc/hostname", f"{host.name}\n")
        write(root / "etc/hosts", "\n".join(names) + "\n")
        write(root / "etc/machine-id", f"{uuid.uuid4().hex}\n")
        write(root / "etc/sudoers.d/ansible", "ansible ALL=(ALL) NOPASSWD: ALL\n", 0o440)
        write(root / "etc/ssh/sshd_config.d/lab.conf", render("nspawn/sshd.conf"))
        write(root / "etc/ssh/authorized_keys", login_key)
        write(root / "usr/local/sbin/lab-init", render("nspawn/lab-init.sh"), 0o755)
        known_hosts.append(f"{host.address} {_ssh_key(root / 'etc/ssh/ssh_host_ed25519_key')}")
        (root / "etc/systemd/system").mkdir(parents=True)
        for unit in _MASKED:
            (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
        for point, folder in volumes(site, host).items():
            folder.mkdir()
            if point in host.mounts:
                (folder / "lost+found").mkdir(mode=0o700)
    write(site.credentials / "known_hosts", "".join(known_hosts))


def copy(source: Path, target: Path) -> None:
    """Copy the disks of hosts that are off into `target`."""

    def copy_part(part: Path) -> None:
        destination = target / part.relative_to(source)
        if part.name != "var-lib-containerd":
            run("cp", "--archive", "--reflink=auto", part, destination)
            return
        # Image blobs and layers are nearly all of the bytes, and nothing changes them in place: link those.
        run("cp", "--archive", "--link", part, destination)
        shared = ("-name", "blobs", "-o", "-name", "snapshots")
        for name in run("find", ".", "(", *shared, ")", "-prune", "-o", "-type", "f", "-print", cwd=part).splitlines():
            (destination / name).unlink()
            shutil.copy2(part / name, destination / name)

    target.mkdir(exist_ok=True)
    for disk in source.iterdir():
        (target / disk.name).mkdir(mode=0o700)
    each(copy_part, source.glob("*/*"))


def _ssh_key(path: Path) -> str:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)
    return path.with_suffix(".pub").read_text()
