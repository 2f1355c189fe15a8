"""Install etcd as a systemd service, the Kubespray way."""

from __future__ import annotations

from pathlib import Path

from tests.lab import kubespray
from tests.lab.commands import each
from tests.lab.files import render, write
from tests.lab.nspawn.site import Site
from tests.lab.nspawn.topologies import CONTROL_PLANE, ETCD
from tests.lab.pki import Authority

_LOCAL = "https://127.0.0.1:2379"
_START = f"""set -e
useradd --system --shell /usr/sbin/nologin --home-dir /var/lib/etcd etcd
install -d -o etcd -g etcd -m 700 /var/lib/etcd
chown -R etcd /{kubespray.SSL_DIR}
chmod 700 /{kubespray.SSL_DIR}
systemctl --quiet enable --now etcd
"""


def write_files(site: Site) -> None:
    members = site.topology.with_role(ETCD)
    if not members:
        return
    ca = Authority("etcd-ca")
    write(site.credentials / "etcd-cacert.pem", ca.own.cert)
    ca.issue("tests").save(site.credentials / "etcd-cert.pem", site.credentials / "etcd-key.pem")
    for host in site.topology.with_role(CONTROL_PLANE):
        kubespray.write_client_certs(site.upper(host), ca, host.name)
    peers = {host.name: f"https://{host.address}:2380" for host in members}
    start = "EnvironmentFile=/etc/etcd.env\nExecStart=/usr/local/bin/etcd"
    for host in members:
        root = site.upper(host)
        kubespray.write_member_certs(root, ca, host.name, host.address)
        flags = kubespray.member_flags(Path("/"), host.name, f"https://{host.address}:2379", peers)
        flags["listen-client-urls"] += f",{_LOCAL}"
        flags.update({"election-timeout": "5000", "heartbeat-interval": "250", "auto-compaction-retention": "8"})
        write(root / "etc/etcd.env", kubespray.environment_file(Path("/"), host.name, flags, _LOCAL), 0o640)
        unit = render("etcd.service", user="etcd", start=start, restart_sec="10s")
        write(root / "etc/systemd/system/etcd.service", unit)


def install(site: Site) -> None:
    # Side by side, because each start returns only when there is a quorum.
    each(lambda host: site.run(host, _START), site.topology.with_role(ETCD))
