"""Install etcd or kube-apiserver on a loopback host."""

from __future__ import annotations

import base64
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.lab import kubespray
from tests.lab.files import encryption_config, render, write
from tests.lab.loopback_host import LoopbackHost
from tests.lab.pki import Authority, service_account_signer

ETCD_CONFIG_STYLES = ("env", "flags", "yaml")
ENCRYPTION_PROVIDERS = ("aescbc", "aesgcm", "secretbox")
_TLS_FLAGS = ("trusted-ca-file", "cert-file", "key-file", "client-cert-auth")


def install_etcd(host: LoopbackHost, tools: Path, flags: Mapping[str, str], style: str) -> None:
    root = host.root
    host.link_tools(*sorted(tools.glob("etcd*")))
    host.data_dir = Path(flags["data-dir"])
    host.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if style == "env":
        text = kubespray.environment_file(root, host.name, flags, host.client_url)
        start = f"EnvironmentFile={write(root / 'etc/etcd.env', text, 0o640)}\n" + _exec_start(root / "bin/etcd", {})
    elif style == "yaml":
        config = write(root / "etc/etcd/etcd.conf.yml", _config_file(flags), 0o640)
        start = _exec_start(root / "bin/etcd", {"config-file": config})
    else:
        start = _exec_start(root / "bin/etcd", flags)
    host.add_unit("etcd.service", render("etcd.service", user=_user(), start=start, restart_sec="1s"))


def install_apiserver(
    host: LoopbackHost, tools: Path, etcd_urls: Sequence[str], ca: Authority, encryption: str | None
) -> None:
    root = host.root
    config, pki, ssl = root / "etc/kubernetes", root / "etc/kubernetes/pki", root / kubespray.SSL_DIR
    host.link_tools(tools / "kube-apiserver", tools / "kubectl")
    ca.own.save(pki / "ca.crt", pki / "ca.key")
    serving = ca.issue("kube-apiserver", serves=[host.name, "localhost", "127.0.0.1"], client=False)
    serving.save(pki / "apiserver.crt", pki / "apiserver.key")
    service_account_signer().save(pki / "sa.pub", pki / "sa.key")
    admin = ca.issue("kubernetes-admin", group="system:masters")
    pems = {"ca": ca.own.cert, "cert": admin.cert, "key": admin.key}
    encoded = {name: base64.b64encode(pem.encode()).decode() for name, pem in pems.items()}
    write(config / "admin.conf", render("loopback/admin.conf", server=host.client_url, **encoded), 0o600)
    flags: dict[str, object] = {
        "advertise-address": "127.0.0.1",
        "bind-address": "127.0.0.1",
        "secure-port": host.client_url.rpartition(":")[2],
        "authorization-mode": "Node,RBAC",
        "client-ca-file": pki / "ca.crt",
        "tls-cert-file": pki / "apiserver.crt",
        "tls-private-key-file": pki / "apiserver.key",
        "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
        "service-account-key-file": pki / "sa.pub",
        "service-account-signing-key-file": pki / "sa.key",
        "service-cluster-ip-range": "10.96.0.0/16",
        # An endpoint may not be a loopback address.
        "endpoint-reconciler-type": "none",
        # No controller creates the default accounts, without which no Pod would be admitted.
        "disable-admission-plugins": "ServiceAccount",
        "etcd-servers": ",".join(etcd_urls),
    }
    if etcd_urls[0].startswith("https:"):
        flags["etcd-cafile"] = ssl / "ca.pem"
        flags["etcd-certfile"] = ssl / f"node-{host.name}.pem"
        flags["etcd-keyfile"] = ssl / f"node-{host.name}-key.pem"
    if encryption:
        flags["encryption-provider-config"] = write(config / "enc/enc.yaml", encryption_config(encryption), 0o600)
    start = _exec_start(root / "bin/kube-apiserver", flags)
    host.add_unit("kube-apiserver.service", render("loopback/kube-apiserver.service", user=_user(), start=start))


def _exec_start(program: Path, flags: Mapping[str, object]) -> str:
    words = [str(program), *(f"--{flag}={value}" for flag, value in flags.items())]
    return "ExecStart=" + " \\\n  ".join(map(shlex.quote, words))


def _config_file(flags: Mapping[str, str]) -> str:
    """etcd's YAML has the flags' names, except that it nests the TLS settings."""
    rest = dict(flags)
    nested = []
    for section, prefix in (("client-transport-security", ""), ("peer-transport-security", "peer-")):
        if settings := [f"  {flag}: {rest.pop(prefix + flag)}" for flag in _TLS_FLAGS if prefix + flag in rest]:
            nested += [f"{section}:", *settings]
    return "\n".join([*(f"{flag}: {value}" for flag, value in rest.items()), *nested]) + "\n"


def _user() -> str:
    try:
        return Path("/proc/self").owner()
    except KeyError:  # Containers often run as a number that has no name.
        return str(os.getuid())
