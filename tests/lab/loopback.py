"""Real etcd members and a real kube-apiserver on 127.0.0.1, each on a host that is only a folder. Needs no root."""

from __future__ import annotations

import http.client
import json
import os
import shlex
import ssl
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.lab import kubespray, ports, tools
from tests.lab.commands import run, wait_for
from tests.lab.errors import LabError
from tests.lab.files import write
from tests.lab.loopback_host import LoopbackHost
from tests.lab.loopback_services import ENCRYPTION_PROVIDERS, ETCD_CONFIG_STYLES, install_apiserver, install_etcd
from tests.lab.pki import Authority


class LoopbackCluster:
    """Hosts etcd1..N and api1 under `root`. Entering starts them and waits until they serve; leaving kills them.

    `etcd_settings` adds or overrides etcd flags, named without dashes. In a value, `{root}` is the host's folder.
    The constructor fetches the binaries, so `tools.require(LoopbackCluster, ...)` skips where there are none.
    """

    def __init__(
        self,
        root: Path,
        *,
        members: int = 3,
        etcd_version: str = "3.4",
        tls: bool = True,
        apiserver: bool = True,
        etcd_config: str = "env",
        encryption: str | None = None,
        etcd_settings: Mapping[str, object] | None = None,
    ) -> None:
        if members < 1:
            raise ValueError("a cluster needs a member")
        if etcd_config not in ETCD_CONFIG_STYLES:
            raise ValueError(f"etcd_config is one of {ETCD_CONFIG_STYLES}, not {etcd_config!r}")
        if encryption not in (None, *ENCRYPTION_PROVIDERS):
            raise ValueError(f"encryption is one of {ENCRYPTION_PROVIDERS}, not {encryption!r}")
        self.root = root.resolve()
        self.hosts: dict[str, LoopbackHost] = {}
        self.inventory = self.root / "inventory.ini"
        # The test's own credentials, which stay intact whatever it does to a host's.
        self.kubeconfig = self.root / "client/admin.conf"
        self.etcd_ca = self.root / "client/etcd-ca.pem"
        self.etcd_cert = self.root / "client/etcd-client.pem"
        self.etcd_key = self.root / "client/etcd-client-key.pem"
        self._member_names = [f"etcd{number}" for number in range(1, members + 1)]
        self._tls = tls
        self._etcd_config = etcd_config
        self._encryption = encryption
        self._etcd_settings = dict(etcd_settings or {})
        self._etcd_bin = tools.etcd_bin(etcd_version)
        self._kubernetes_bin = tools.kubernetes_bin() if apiserver else None
        self._etcd_authority = Authority("etcd-ca")
        self._authority = Authority("kubernetes")
        self._stack = ExitStack()
        self._closed_port = 0

    def __enter__(self) -> LoopbackCluster:
        try:
            self._closed_port = ports.reserve(self._stack)
            self._install_members()
            for host in self.members:
                host.power_on()
            if self._kubernetes_bin:
                self._install_apiserver(self._kubernetes_bin)
                # An API server that finds no etcd backs off for longer than etcd takes to start.
                self._wait_for(self.members, 60)
                self.hosts["api1"].power_on()
            self.wait_healthy()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stack.close()

    @property
    def members(self) -> list[LoopbackHost]:
        return [self.hosts[name] for name in self._member_names]

    def etcdctl(
        self, *args: object, host: str | None = None, check: bool = True, input: str | bytes | None = None
    ) -> str:
        """Ask `host`, or else the first member whose etcd is running. `--endpoints` among `args` overrides both."""
        options: list[object] = []
        if not any(str(arg).startswith("--endpoints") for arg in args):
            running = (m for m in self.members if m.systemctl("is-active", "etcd", check=False).strip() == "active")
            options += ["--endpoints", (self.hosts[host] if host else next(running, self.members[0])).client_url]
        if self._tls:
            options += ["--cacert", self.etcd_ca, "--cert", self.etcd_cert, "--key", self.etcd_key]
        return run(self._etcd_bin / "etcdctl", *options, *args, check=check, input=input, env={"ETCDCTL_API": "3"})

    def kubectl(self, *args: object, check: bool = True, input: str | None = None) -> str:
        if not self._kubernetes_bin:
            raise LabError("this cluster has no API server")
        env = {"PATH": os.defpath, "HOME": str(self.kubeconfig.parent), "KUBECONFIG": str(self.kubeconfig)}
        return run(self._kubernetes_bin / "kubectl", *args, check=check, input=input, env=env)

    def wait_healthy(self, timeout: float = 90) -> None:
        """Wait until etcd or the API server serves on every host that is powered on."""
        self._wait_for([host for host in self.hosts.values() if host.powered_on], timeout)

    def _wait_for(self, hosts: list[LoopbackHost], timeout: float) -> None:
        for host in hosts:
            try:
                wait_for(f"{host.name} to be healthy", partial(self._is_healthy, host), timeout, interval=0.05)
            except LabError as error:
                raise LabError(f"{error}\n{host.logs()}") from None

    def _is_healthy(self, host: LoopbackHost) -> bool:
        if host.peer_url:
            return bool(json.loads(self._get(host, "/health"))["health"] == "true")
        # The default namespace comes a moment after readiness.
        return self._get(host, "/readyz") == "ok" and bool(self._get(host, "/api/v1/namespaces/default"))

    def _get(self, host: LoopbackHost, path: str) -> str:
        scheme, _, address = host.client_url.partition("://")
        if scheme == "https":
            authority = self._etcd_authority if host.peer_url else self._authority
            context = ssl.create_default_context(cadata=authority.own.cert)
            client = "etcd-client" if host.peer_url else "admin"
            context.load_cert_chain(self.root / f"client/{client}.pem", self.root / f"client/{client}-key.pem")
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(address, timeout=5, context=context)
        else:
            connection = http.client.HTTPConnection(address, timeout=5)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            body = response.read().decode()
        except http.client.HTTPException as error:
            raise LabError(f"{path}: {error!r}") from error
        finally:
            connection.close()
        if response.status != 200:
            raise LabError(f"{path} answers {response.status}: {body}")
        return body

    def _add_host(self, name: str, tls: bool) -> LoopbackHost:
        host = self.hosts[name] = LoopbackHost(name, self.root / name, self._write_inventory)
        self._stack.callback(host.power_off)
        host.client_url = self._new_url(tls)
        return host

    def _new_url(self, tls: bool) -> str:
        return f"{'https' if tls else 'http'}://127.0.0.1:{ports.reserve(self._stack)}"

    def _install_members(self) -> None:
        if self._tls:
            write(self.etcd_ca, self._etcd_authority.own.cert)
            self._etcd_authority.issue("tests").save(self.etcd_cert, self.etcd_key)
        for name in self._member_names:
            self._add_host(name, self._tls).peer_url = self._new_url(self._tls)
        peers = {host.name: host.peer_url for host in self.members}
        for host in self.members:
            if self._tls:
                kubespray.write_member_certs(host.root, self._etcd_authority, host.name, "127.0.0.1")
            flags = kubespray.member_flags(host.root, host.name, host.client_url, peers)
            for flag, value in self._etcd_settings.items():
                text = str(value).lower() if isinstance(value, bool) else str(value)
                flags[flag.lstrip("-")] = text.replace("{root}", str(host.root))
            install_etcd(host, self._etcd_bin, flags, self._etcd_config)

    def _install_apiserver(self, binaries: Path) -> None:
        host = self._add_host("api1", tls=True)
        if self._tls:
            kubespray.write_client_certs(host.root, self._etcd_authority, host.name)
        install_apiserver(host, binaries, [m.client_url for m in self.members], self._authority, self._encryption)
        write(self.kubeconfig, (host.root / "etc/kubernetes/admin.conf").read_text(), 0o600)
        admin = self._authority.issue("tests", group="system:masters")
        admin.save(self.root / "client/admin.pem", self.root / "client/admin-key.pem")

    def _write_inventory(self) -> None:
        lines = []
        for host in self.hosts.values():
            variables: dict[str, object] = {
                "ansible_connection": "local",
                "ansible_pipelining": True,
                "ansible_python_interpreter": host.root / "bin/python",
                "lifeboat_state_dir": host.root / "var/lib/lifeboat",
                "lifeboat_snapshot_dir": host.root / "var/backups/lifeboat",
                "lifeboat_kubernetes_dir": host.root / "etc/kubernetes",
            }
            if not host.powered_on:
                variables.update(
                    ansible_connection="ssh",
                    ansible_host="127.0.0.1",
                    ansible_port=self._closed_port,
                    ansible_ssh_common_args="-F /dev/null",
                )
            lines.append(" ".join([host.name, *(f"{k}={shlex.quote(str(v))}" for k, v in variables.items())]))
        write(self.inventory, "\n".join(lines) + "\n")
