"""Install Docker, and on it an RKE1 cluster with the `rke` stand-in."""

from __future__ import annotations

import json
import os
import shlex
import shutil
from pathlib import Path

import yaml

from tests.lab import debian
from tests.lab.cache import cached
from tests.lab.commands import each, run
from tests.lab.files import write
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import DockerHost
from tests.lab.rke1 import images, launcher, releases

USER = "rke"
SOURCES = Path(launcher.__file__).parent

_PACKAGES = ("docker.io", "docker-cli", "busybox-static")
# Every container that needs a network uses its host's. Docker would hand out public DNS servers.
_DAEMON = {"bridge": "none", "iptables": False, "ip6tables": False, "dns": ["127.0.0.1"]}
_SSHD = f"Match User {USER}\n  AuthorizedKeysFile /etc/ssh/authorized_keys.{USER}\n"
_START = f"""set -e
groupadd --system docker
useradd --create-home --groups docker {USER}
systemctl --quiet enable --now containerd docker
"""


def layer() -> Path:
    """Docker, which needs nothing that the base lacks."""

    def build(folder: Path) -> None:
        debian.unpack(_PACKAGES, folder)
        for unused in ("usr/share", "etc/init.d"):
            shutil.rmtree(folder / unused)

    return cached("layer-docker", [debian.SUITE, _PACKAGES], build)


def image_archives(base: Path) -> Path:
    return images.archives(base, layer() / "usr/bin/busybox")


def operator_files(site: Site) -> Path:
    """The folder in which `rke up` ran."""
    return site.credentials / "rke"


def write_files(site: Site) -> None:
    folder = operator_files(site)
    folder.mkdir()
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", folder / "id")
    site.shared.mkdir(parents=True)
    nodes = []
    for host in site.topology.hosts:
        assert isinstance(host, DockerHost)
        root = site.upper(host)
        write(root / "etc/docker/daemon.json", json.dumps(_DAEMON))
        write(root / "etc/ssh/sshd_config.d/rke.conf", _SSHD)
        write(root / f"etc/ssh/authorized_keys.{USER}", (folder / "id.pub").read_text())
        nodes.append({"address": host.address, "hostname_override": host.name, "user": USER, "role": [*host.rke_roles]})
    settings = {
        "nodes": nodes,
        "ssh_key_path": str(folder / "id"),
        "kubernetes_version": releases.DEFAULT_KUBERNETES,
        "services": {"kube-api": {"secrets_encryption_config": {"enabled": True}}},
    }
    write(folder / "cluster.yml", yaml.safe_dump(settings, sort_keys=False), 0o600)


def install(site: Site) -> None:
    script = _START
    for archive, (reference, changes) in images.IMAGES.items():
        options = [f"--change={change}" for change in changes]
        script += shlex.join(["docker", "import", *options, f"/opt/images/{archive}", reference]) + "\n"
    each(lambda host: site.run(host, script), site.topology.hosts)
    folder = operator_files(site)
    environment = {name: value for name, value in os.environ.items() if name != releases.VARIABLE}
    run(*site.network.enter, launcher.install(site.state), "up", "--config", folder / "cluster.yml", env=environment)
    shutil.copy(folder / "kube_config_cluster.yml", site.credentials / "admin.conf")
    bundle = json.loads((folder / "cluster.rkestate").read_text())["currentState"]["certificatesBundle"]
    write(site.credentials / "etcd-cacert.pem", bundle["kube-ca"]["certificatePEM"])
    write(site.credentials / "etcd-cert.pem", bundle["kube-node"]["certificatePEM"])
    write(site.credentials / "etcd-key.pem", bundle["kube-node"]["keyPEM"], 0o600)


def release_leaders(site: Site) -> None:
    """This cluster has no controllers."""


def copy_disks(source: Path, target: Path) -> None:
    """Image layers are nearly all of the bytes, and nothing changes them in place: link those."""
    run("cp", "--archive", "--link", "--no-target-directory", source, target)
    layers = "./*/var-lib-docker/overlay2/*/diff"
    for name in run("find", ".", "-path", layers, "-prune", "-o", "-type", "f", "-print", cwd=source).splitlines():
        (target / name).unlink()
        shutil.copy2(source / name, target / name)
        owner = (source / name).stat()
        os.chown(target / name, owner.st_uid, owner.st_gid)
