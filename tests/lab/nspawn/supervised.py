"""Install the RKE2 and K3s stand-in, laid out as upstream's installers do it."""

from __future__ import annotations

import json
import secrets
import shutil
from pathlib import Path

from tests.lab import debian, tools
from tests.lab.cache import cached
from tests.lab.commands import each, run
from tests.lab.files import render, write
from tests.lab.nspawn import images
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import AGENT, SERVER, Host, SupervisedHost, SupervisedTopology

_HOME = "usr/lib/lab-supervisor"
_SOURCE = Path(__file__).parents[1] / "supervisor"
_LIBRARIES = ("python3-yaml", "python3-cryptography", "python3-cffi-backend", "python3-setproctitle")
# K3s has no process called etcd or kubelet.
_EMBEDDED = {
    "etcd": "embedded-store",
    "etcdctl": "embedded-client",
    "kube-apiserver": "embedded-api",
    "kube-controller-manager": "embedded-controllers",
    "kubelet": "embedded-node",
}


def layers() -> list[str]:
    """The stand-in, and what it runs on. Neither is on a host's PATH or on its Python's."""
    programs = [tools.etcd_bin("3.5") / name for name in ("etcd", "etcdctl", "etcdutl")]
    programs += [tools.kubernetes_bin() / name for name in ("kubectl", *_EMBEDDED) if name.startswith("kube")]
    sources = {path.name: path.read_text() for path in _SOURCE.glob("*.py")}

    def build_tools(folder: Path) -> None:
        home = folder / _HOME
        run("install", "-D", "--mode=755", "--target-directory", home / "bin", *programs)
        for name, alias in _EMBEDDED.items():
            run("ln", home / "bin" / name, home / "bin" / alias)
        debian.unpack(_LIBRARIES, folder / "packages")
        (folder / "packages/usr/lib/python3/dist-packages").rename(home / "lib")
        shutil.rmtree(folder / "packages")

    def build_code(folder: Path) -> None:
        for name, text in sources.items():
            write(folder / _HOME / "supervisor" / name, text)

    recipe = [list(map(str, programs)), debian.SUITE, _LIBRARIES, _EMBEDDED]
    code = cached("layer-supervisor", sources, build_code, keep_others=False)
    return [str(code), str(cached("layer-supervised", recipe, build_tools))]


def unit(site: Site, host: Host) -> str:
    if _topology(site).product == "rke2":
        return "rke2-server" if host.role == SERVER else "rke2-agent"
    return "k3s" if host.role == SERVER else "k3s-agent"


def write_files(site: Site) -> None:
    topology, token = _topology(site), secrets.token_hex(16)
    product = topology.product
    for host in topology.hosts:
        assert isinstance(host, SupervisedHost)
        root = site.upper(host)
        programs = root / host.prefix.lstrip("/") / "bin"
        write(root / "etc/containerd/config.toml", render("nspawn/containerd.toml", pause=images.PAUSE))
        write(root / "etc/cni/net.d/10-lab.conflist", render("nspawn/cni.conflist", subnet=host.pod_subnet))
        suffix = "rke2r1" if product == "rke2" else "k3s1"
        write(root / "etc/lab-supervisor/version", f"v{tools.KUBERNETES_VERSION}+{suffix}\n")
        write(programs / product, render("supervisor/launcher.py.in", home=f"/{_HOME}", product=product), 0o755)
        units = "rke2-server rke2-agent" if product == "rke2" else "/etc/systemd/system/k3s*.service"
        killall = render("supervisor/killall.sh", product=product, variable=f"{product.upper()}_DATA_DIR", units=units)
        write(programs / f"{product}-killall.sh", killall, 0o755)
        (_write_rke2 if product == "rke2" else _write_k3s)(site, host, token)


def install(site: Site) -> None:
    topology = _topology(site)

    def start(host: Host) -> None:
        user = "useradd --system --user-group etcd && " if topology.product == "rke2" and host.role == SERVER else ""
        site.run(host, f"{user}systemctl --quiet enable --now {unit(site, host)}", timeout=180)

    for host in topology.with_role(SERVER):
        start(host)
    each(start, topology.with_role(AGENT))
    fetch_credentials(site, topology.members[0])


def release_leaders(site: Site) -> None:
    """Before the disks are saved: spare each later boot the wait for a dead leader's lease to run out."""
    planes = site.topology.planes
    each(lambda host: site.run(host, "kill -STOP $(pidof kube-controller-manager embedded-controllers)"), planes)
    site.kubectl(planes[0], "delete", "lease", "--namespace=kube-system", "kube-controller-manager")


def fetch_credentials(site: Site, host: Host) -> None:
    topology = _topology(site)
    tls = f"{topology.data_dir}/server/tls/etcd"
    for name, source in {
        "admin.conf": f"/etc/rancher/{topology.product}/{topology.product}.yaml",
        "etcd-cacert.pem": f"{tls}/server-ca.crt",
        "etcd-cert.pem": f"{tls}/client.crt",
        "etcd-key.pem": f"{tls}/client.key",
    }.items():
        write(site.credentials / name, site.run(host, f"cat {source}"), 0o600)


def _topology(site: Site) -> SupervisedTopology:
    assert isinstance(site.topology, SupervisedTopology)
    return site.topology


def _write_rke2(site: Site, host: SupervisedHost, token: str) -> None:
    topology, root = _topology(site), site.upper(host)
    first = topology.hosts[0]
    # systemd does not look below /opt, so the installer moves the units from there. Their .env files stay.
    folder = root / host.prefix.lstrip("/") / "lib/systemd/system"
    units = folder if host.prefix == "/usr/local" else root / "etc/systemd/system"
    for command, other in (("server", "agent"), ("agent", "server")):
        text = render("supervisor/rke2.service", prefix=host.prefix, command=command, other=other)
        write(units / f"rke2-{command}.service", text)
        write(folder / f"rke2-{command}.env", "HOME=/root\n")
    settings: dict[str, object] = {} if host == first else {"server": f"https://{first.address}:9345"}
    if host.role == AGENT:
        write(root / "etc/rancher/rke2/token", f"{token}\n", 0o600)
        settings["token-file"] = "/etc/rancher/rke2/token"
    else:
        settings["token"] = token
    settings.update({"node-ip": host.address, "profile": "cis", **dict.fromkeys(host.switches, True)})
    lines = [f"{key}: {value if isinstance(value, str) else json.dumps(value)}\n" for key, value in settings.items()]
    write(root / "etc/rancher/rke2/config.yaml", "".join(lines), 0o600)
    write(root / "etc/rancher/rke2/config.yaml.d/50-data-dir.yaml", f"data-dir: {topology.data_dir}\n", 0o600)


def _write_k3s(site: Site, host: SupervisedHost, token: str) -> None:
    first, name = site.topology.hosts[0], unit(site, host)
    words = ["--cluster-init"] if host == first else ["--server", f"https://{first.address}:6443"]
    words += ["--node-ip", host.address, *(f"--{switch}" for switch in host.switches)]
    command = "server" if host.role == SERVER else "agent"
    arguments = "".join(f"\t'{word}' \\\n" for word in words)
    folder = site.upper(host) / "etc/systemd/system"
    text = render("supervisor/k3s.service", prefix=host.prefix, unit=name, command=command, arguments=arguments)
    write(folder / f"{name}.service", text)
    write(folder / f"{name}.service.env", f"K3S_TOKEN='{token}'\n", 0o600)
