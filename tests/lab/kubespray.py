"""etcd's certificates and settings, named and laid out as Kubespray does it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from tests.lab.files import write
from tests.lab.pki import Authority

SSL_DIR = "etc/ssl/etcd/ssl"


def write_member_certs(root: Path, ca: Authority, name: str, address: str) -> None:
    ssl = root / SSL_DIR
    ca.own.save(ssl / "ca.pem", ssl / "ca-key.pem")
    for kind in ("member", "admin"):
        pair = ca.issue(f"etcd-{kind}-{name}", serves=sorted({name, address, "localhost", "127.0.0.1"}))
        pair.save(ssl / f"{kind}-{name}.pem", ssl / f"{kind}-{name}-key.pem")


def write_client_certs(root: Path, ca: Authority, name: str) -> None:
    """What an API server needs."""
    ssl = root / SSL_DIR
    write(ssl / "ca.pem", ca.own.cert)
    ca.issue(f"etcd-node-{name}").save(ssl / f"node-{name}.pem", ssl / f"node-{name}-key.pem")


def member_flags(root: Path, name: str, client_url: str, peers: Mapping[str, str]) -> dict[str, str]:
    """etcd's flags without their dashes. `peers` maps each member's name to its peer URL."""
    flags = {
        "name": name,
        "data-dir": str(root / "var/lib/etcd"),
        "advertise-client-urls": client_url,
        "listen-client-urls": client_url,
        "initial-advertise-peer-urls": peers[name],
        "listen-peer-urls": peers[name],
        "initial-cluster": ",".join(f"{peer}={url}" for peer, url in peers.items()),
        "initial-cluster-state": "new",
        "initial-cluster-token": "k8s_etcd",
    }
    if client_url.startswith("https:"):
        ssl = root / SSL_DIR
        for prefix in ("", "peer-"):
            flags[f"{prefix}trusted-ca-file"] = f"{ssl}/ca.pem"
            flags[f"{prefix}cert-file"] = f"{ssl}/member-{name}.pem"
            flags[f"{prefix}key-file"] = f"{ssl}/member-{name}-key.pem"
            flags[f"{prefix}client-cert-auth"] = "true"
    return flags


def environment_file(root: Path, name: str, flags: Mapping[str, str], endpoint: str) -> str:
    """The text of etcd.env."""
    lines = ["# Environment file for etcd"]
    lines += [f"ETCD_{flag.upper().replace('-', '_')}={value}" for flag, value in flags.items()]
    lines += ["", "# CLI settings", f"ETCDCTL_ENDPOINTS={endpoint}"]
    if endpoint.startswith("https:"):
        ssl = root / SSL_DIR
        lines += [
            f"ETCDCTL_CACERT={ssl}/ca.pem",
            f"ETCDCTL_KEY={ssl}/admin-{name}-key.pem",
            f"ETCDCTL_CERT={ssl}/admin-{name}.pem",
        ]
    return "\n".join(lines) + "\n"
