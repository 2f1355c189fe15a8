"""The lab as tests use it."""

from __future__ import annotations

import dataclasses
import json
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from tests.lab import tools
from tests.lab.cache import cached, lab_dir, locked
from tests.lab.commands import each, run
from tests.lab.errors import LabError
from tests.lab.files import TEMPLATES, write
from tests.lab.nspawn import base, cgroups, disks, docker_hosts, etcd_service, health, images, kubeadm, supervised
from tests.lab.nspawn import small_disks as memory
from tests.lab.nspawn.machine import Machine
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import (
    AGENT,
    CONTROL_PLANE,
    DOCKER,
    ETCD,
    GATEWAY,
    SERVER,
    TOPOLOGIES,
    WORKER,
    DockerTopology,
    SupervisedTopology,
)

log = logging.getLogger("lab")


def _installers(site: Site) -> tuple[ModuleType, ...]:
    """In order. Each has write_files(site) for before the first boot and install(site) for after it.

    The last also has release_leaders(site).
    """
    if isinstance(site.topology, DockerTopology):
        return (docker_hosts,)
    return (supervised,) if isinstance(site.topology, SupervisedTopology) else (etcd_service, kubeadm)


@dataclasses.dataclass
class _Record:
    """What one process must know about a lab that another one started."""

    topology: str
    cgroups: cgroups.Plan
    layers: dict[str, list[str]]  # by role, topmost first
    images: str
    ready: bool = False


class Lab:
    """The one lab of $LIFEBOAT_LAB_DIR. It outlives this object and this process: only `down` ends it."""

    pause_image = images.PAUSE
    # Where the hosts reach a command that was started with `in_network`.
    gateway = GATEWAY

    def __init__(self) -> None:
        self._state = lab_dir() / "state"
        self._record_file = self._state / "lab.json"
        self.inventory = self._state / "inventory.ini"

    @property
    def topology(self) -> str | None:
        """The name of the topology that is up."""
        if self._record_file.exists() and self._record.ready and any(m.is_on for m in self._machines()):
            return self._record.topology
        return None

    @property
    def addresses(self) -> dict[str, str]:
        """Each host's address, by name."""
        return {host.name: host.address for host in self._site.topology.hosts}

    @property
    def rke_files(self) -> Path:
        """RKE1: a folder with cluster.yml, cluster.rkestate and the SSH key `id`, as of the new cluster."""
        return docker_hosts.operator_files(self._site)

    @property
    def credentials(self) -> Path:
        """A folder with etcd-cacert.pem, etcd-cert.pem and etcd-key.pem."""
        return self._site.credentials

    def disk(self, host: str) -> Path:
        """What `host` has written to its root filesystem. For reading, also while it is off."""
        return self._site.upper(self._site.host(host))

    def up(self, name: str, small_disks: bool = False) -> None:
        """Start a topology in place of any other. If it is up already, leave it as it is."""
        if name not in TOPOLOGIES:
            raise LabError(f"no topology {name!r}: there are {', '.join(TOPOLOGIES)}")
        with self._exclusive():
            if self.topology != name:
                self._start(name, small_disks)

    def reset(self) -> None:
        """Put every host back as it was when the cluster was new, and wait until the cluster works."""
        with self._exclusive():
            self._start(self._record.topology)

    def down(self) -> None:
        with self._exclusive():
            self._remove()

    def run(self, host: str, command: str, check: bool = True, input: str | bytes | None = None) -> str:
        """Run a shell command as root, and return its standard output."""
        return self._site.run(self._site.host(host), command, check=check, input=input)

    def ssh_command(self, host: str) -> list[str]:
        return self._site.ssh_command(self._site.host(host))

    def kubectl(self, *args: object, host: str | None = None, check: bool = True, input: str | None = None) -> str:
        """Ask the API server on `host`, or else the first that is ready."""
        return run(*self.kubectl_command(host), *args, check=check, input=input)

    def kubectl_command(self, host: str | None = None) -> list[str]:
        site = self._site
        if host:
            return site.kubectl_command(site.host(host))
        planes = [plane for plane in site.topology.planes if self._machine(plane.name).is_on]
        if not planes:
            raise LabError("every control plane is powered off")
        return site.kubectl_command(next((plane for plane in planes if health.api_is_ready(site, plane)), planes[0]))

    def etcdctl(self, host: str, *args: object, check: bool = True, input: str | bytes | None = None) -> str:
        """Ask the member on `host` from outside it. Paths among `args` are this machine's."""
        return self._site.etcdctl(self._site.host(host), *args, check=check, input=input)

    def refresh_credentials(self, host: str) -> None:
        """RKE2 and K3s: make `kubectl` and `etcdctl` use the CAs that the server `host` has now."""
        if not isinstance(self._site.topology, SupervisedTopology):
            raise LabError("only the rke2 and k3s topologies can change their CAs")
        supervised.fetch_credentials(self._site, self._site.host(host))

    def in_network(self) -> list[str]:
        """What to put before a command of this machine to run it on the hosts' network. A reset replaces that."""
        return self._site.network.enter

    def running_containers(self, host: str) -> list[str]:
        """The pod's name for each container that runs, according to containerd and not to the API."""
        return health.running_containers(self._site, self._site.host(host))

    def power_off(self, host: str) -> None:
        self._machine(host).power_off()

    def power_on(self, host: str) -> None:
        """Returns when SSH answers."""
        record = self._record
        self._machine(host).power_on(record.layers[self._site.host(host).role], record.images)

    def cut(self, host: str) -> None:
        """Drop all traffic between `host` and the other hosts. Ansible and the tests still reach it."""
        self._site.network.cut(self._site.host(host))

    def heal(self, host: str) -> None:
        self._site.network.heal(self._site.host(host))

    def fill_disk(self, host: str) -> None:
        """Needs a lab with `small_disks`."""
        memory.fill(self._site, self._site.host(host))

    def free_disk(self, host: str) -> None:
        memory.free(self._site, self._site.host(host))

    @property
    def _record(self) -> _Record:
        try:
            fields = json.loads(self._record_file.read_text())
        except FileNotFoundError:
            raise LabError(f"no lab is up: run python -m tests.lab up {'|'.join(TOPOLOGIES)}") from None
        return _Record(**{**fields, "cgroups": cgroups.Plan(**fields["cgroups"])})

    def _save(self, record: _Record) -> None:
        write(self._record_file, json.dumps(dataclasses.asdict(record), indent=2))

    @property
    def _site(self) -> Site:
        return Site(self._state, TOPOLOGIES[self._record.topology])

    def _machine(self, host: str) -> Machine:
        return Machine(self._site, self._site.host(host), self._record.cgroups)

    def _machines(self) -> list[Machine]:
        return [self._machine(host) for host in self.addresses]

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        base.require_root()
        # The hosts' files must be readable by their unprivileged users, whatever the caller's umask.
        umask = os.umask(0o022)
        try:
            with locked(self._state.with_name("state.lock")):
                yield
        finally:
            os.umask(umask)

    def _start(self, name: str, small_disks: bool = False) -> None:
        self._remove()
        site = Site(self._state, TOPOLOGIES[name])
        record = _prepare(site)
        self._state.mkdir(mode=0o700, exist_ok=True)
        # Saved before anything exists, so that `down` can remove whatever a failure leaves for inspection.
        self._save(record)
        site.network.create()
        site.write_access()
        saved = cached(f"disks-{name}", _disks_recipe(site, record), self._install, keep_others=False)
        log.info("booting the %s cluster", name)
        copy = docker_hosts.copy_disks if isinstance(site.topology, DockerTopology) else disks.copy
        copy(saved, site.disks)
        _cache_bytecode(site)
        for host in site.topology.members if small_disks else ():
            memory.create(site, host)
        booted = time.time()
        self._boot()
        health.wait_until_ready(site, since=booted)
        self._save(dataclasses.replace(record, ready=True))
        log.info("ready")

    def _boot(self) -> None:
        each(self.power_on, self.addresses)

    def _install(self, target: Path) -> None:
        """Build the cluster on new hosts, switch them off, and move their disks to `target`."""
        site, started = self._site, time.time()
        log.info("installing the %s cluster, which later runs reuse", site.topology.name)
        disks.create(site)
        for installer in _installers(site):
            installer.write_files(site)
        self._boot()
        for installer in _installers(site):
            installer.install(site)
        health.wait_until_ready(site, since=started)
        _installers(site)[-1].release_leaders(site)
        each(Machine.power_off, self._machines())
        site.disks.replace(target)

    def _remove(self) -> None:
        if self._record_file.exists():
            site = self._site
            each(Machine.power_off, self._machines())
            for host in site.topology.hosts:
                memory.remove(site, host)
            self._record.cgroups.remove()
            site.network.remove()
            shutil.rmtree(site.sockets, ignore_errors=True)
        run("rm", "-rf", "--one-file-system", self._state)


def _cache_bytecode(site: Site) -> None:
    """Compiling a module's payload anew is most of what a call costs."""
    hook = (TEMPLATES.parents[1] / "support/speedups/lifeboat_bytecode.py").read_text()
    for host in site.topology.hosts:
        folder = site.upper(host) / "usr/lib/python3/dist-packages"
        write(folder / "lifeboat_bytecode.py", hook)
        write(folder / "lifeboat_bytecode.pth", "import lifeboat_bytecode\n")


def _prepare(site: Site) -> _Record:
    """Fetch or build what the hosts boot from."""
    plan = cgroups.plan(site.name)
    log.info("preparing the root filesystem and the images")
    base.prepare_machine()
    root = base.root_filesystem()
    if isinstance(site.topology, DockerTopology):
        layers = [str(docker_hosts.layer()), str(root)]
        return _Record(site.topology.name, plan, {DOCKER: layers}, str(docker_hosts.image_archives(root)))
    if isinstance(site.topology, SupervisedTopology):
        layers = [*supervised.layers(), str(root)]
        return _Record(site.topology.name, plan, {SERVER: layers, AGENT: layers}, str(images.archives(root)))
    node_programs = [tools.kubernetes_bin() / name for name in ("kubeadm", "kubectl", "kubelet")]
    node = [str(base.program_layer("node", node_programs)), str(root)]
    etcd = [str(base.program_layer("etcd", sorted(tools.etcd_bin("3.5").iterdir()))), str(root)]
    return _Record(
        site.topology.name, plan, {CONTROL_PLANE: node, WORKER: node, ETCD: etcd}, str(images.archives(root))
    )


def _disks_recipe(site: Site, record: _Record) -> object:
    modules = [Path(str(module.__file__)) for module in (disks, *_installers(site))]
    shared = [TEMPLATES.parent / name for name in ("kubespray.py", "pki.py", "files.py")]
    templates = sorted([*TEMPLATES.glob("*.*"), *TEMPLATES.glob("nspawn/*")])
    if isinstance(site.topology, SupervisedTopology):
        templates += sorted(TEMPLATES.glob("supervisor/*"))
    if isinstance(site.topology, DockerTopology):
        modules += sorted(docker_hosts.SOURCES.glob("*.py"))
    # An overlay's upper layer fits only the very lower layers that it was made on, not rebuilt ones.
    layers = {path: Path(path).stat().st_mtime_ns for paths in record.layers.values() for path in paths}
    sources = [path.read_text() for path in (*modules, *shared, *templates)]
    # kubeadm's certificates last a year.
    half_year = int(time.time() // (182 * 86400))
    return [repr(site.topology), layers, record.images, sources, half_year]
