"""From the raw files of an RKE2 or K3s host to its layout, and apart from it, its secrets."""

from __future__ import annotations

import contextlib
import ipaddress
import posixpath

from ...module_utils._distributions.rke2_k3s import command_line, tokens
from ...module_utils._distributions.rke2_k3s.discovery import TOKEN_FILES
from ...module_utils._distributions.rke2_k3s.folders import Folders
from ...module_utils._distributions.settings import DEFAULT_QUOTA
from ...module_utils._errors import LifeboatError
from ...module_utils._host.addresses import is_ip, join_address, split_address
from ...module_utils._host.files import certificates_in
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from . import certificates, s3
from .documents import load_yaml
from .supervisor_config import Config

# A server that differs in one of these is turned away when it joins.
_CRITICAL_VALUES = {
    "cluster-cidr": "10.42.0.0/16",
    "service-cidr": "10.43.0.0/16",
    "cluster-domain": "cluster.local",
    "egress-selector-mode": "agent",
    "flannel-backend": "vxlan",
    "secrets-encryption-provider": "aescbc",
}
_CRITICAL_SWITCHES = (
    *("disable-cloud-controller", "disable-helm-controller", "disable-network-policy", "embedded-registry"),
    *("flannel-external-ip", "flannel-ipv6-masq", "supervisor-metrics", "enable-servicelb"),
)
_FIRST_WITH_ETCD_3_6 = (1, 33, 11)


class SupervisorHost:
    def __init__(self, raw: Json) -> None:
        self._host = raw
        self._raw: Json = raw["supervisor"]
        self._unit: Json = self._raw["unit"] or {}
        self._product: str = self._raw["product"]
        argv, environment = self._unit.get("argv", []), self._unit.get("environment", {})
        self.config = Config(self._product, self._raw["texts"], argv, environment)
        self._root = self.config.get("data-dir", self._raw["default_data_dir"])
        self._folders = Folders(posixpath.normpath(self._root))
        self._server: Json = self._raw["servers"].get(self._root, {})
        self._role = command_line.role(argv) or self._guess_role()

    def _guess_role(self) -> str:
        has_joined = self._certificates("client-kubelet.crt") and not self._server.get("exists")
        return "agent" if self._raw.get("windows") or has_joined else "server"

    def unread(self) -> list[str]:
        """Paths that the host did not foresee, such as one behind a YAML alias."""
        certificates = [f"{self._root}/agent/{name}" for name in ("server-ca.crt", "client-kubelet.crt")]
        wanted = [*certificates, *filter(None, map(self.config.get, TOKEN_FILES))]
        return [self._root, *wanted] if set(wanted) - set(self._raw["files"]) else []

    def _certificates(self, name: str) -> list[Json]:
        return certificates.describe(certificates_in(self._raw["files"].get(f"{self._root}/agent/{name}") or ""))

    @property
    def _node(self) -> str:
        names = [each["name"] for each in self._certificates("client-kubelet.crt")]
        registered = next((name[len("system:node:") :] for name in names if name.startswith("system:node:")), None)
        # With with-node-id, only the certificate knows the suffix.
        configured = None if self.config.is_on("with-node-id") else self.config.get("node-name")
        return str(configured or registered or self._host["hostname"]).lower()

    def _token(self, name: str = "token") -> str | None:
        path = self.config.get(f"{name}-file")
        return ((self._raw["files"].get(path) or "").strip() if path else self.config.get(name)) or None

    def secrets(self) -> Json:
        return {
            "token": self._token(),
            "agent_token": self._token("agent-token"),
            "stored_tokens": self._server.get("tokens", []),
            "node_password": (self._raw["node_password"] or "").strip(),
            "s3": s3.from_config(self.config) if self._role == "server" else None,
            "proxies": s3.proxy_variables(self.config.environment),
        }

    @property
    def _datastore(self) -> str:
        config, joins = self.config, bool(self.config.get("server"))
        if self._role == "agent" or self._server.get("has_etcd"):
            return "etcd"
        if config.get("datastore-endpoint"):
            return "external"
        founds = not config.is_on("disable-etcd") if self._product == "rke2" else config.is_on("cluster-init")
        return "etcd" if joins or founds else "SQLite"

    @property
    def _address(self) -> str:
        """Where etcd listens for its peers."""
        addresses = [each for each in self.config.items("node-ip") if is_ip(each)]
        for text in self._server.get("etcd_configs", []):
            with contextlib.suppress(LifeboatError, LookupError, TypeError, ValueError, AttributeError):
                used = [split_address(url)[0] for url in load_yaml(text, "")["listen-peer-urls"].split(",")]
                addresses += [each for each in used if each in self._host["addresses"]]
        addresses += [self._raw.get("default_address") or "", *self._host["addresses"], "127.0.0.1"]
        return next(filter(None, addresses))

    def _endpoint(self) -> Json:
        folder = f"{self._folders.live['tls']}/etcd"
        loopback = "[::1]" if ":" in "".join(self.config.items("service-cidr")[:1]) else "127.0.0.1"
        files = {"ca": "server-ca.crt", "cert": "client.crt", "key": "client.key"}
        return {"url": f"https://{loopback}:2379", **{name: f"{folder}/{file}" for name, file in files.items()}}

    def _etcd(self) -> Json:
        text = self.config.component_argument("etcd", "quota-backend-bytes", "0")
        quota = int(text) if text.removeprefix("-").isdecimal() else 0
        return {
            "name": self._node,
            "data_dir": self._folders.live["etcd"],
            "wal_dir": "",
            "peer_urls": [f"https://{join_address(self._address, 2380)}"],
            "client_urls": [f"https://{join_address(self._address, 2379)}"],
            "initial_peer_urls": [],
            "endpoint": self._endpoint(),
            "quota": None if quota < 0 else quota or DEFAULT_QUOTA,
            "force_new_cluster": False,
            "ca_files": [f"{self._folders.live['tls']}/etcd/{name}-ca.crt" for name in ("server", "peer")],
            # The supervisor issues these anew at each start.
            "certificate_files": [],
            "key_files": [],
        }

    def _apiserver(self) -> Json:
        root, program = self._folders.root, self._unit.get("program", "k3s")
        return {
            "url": None,
            "address": self.config.get("advertise-address") or "".join(self.config.items("node-external-ip")[:1]),
            "etcd_endpoints": [self._endpoint()],
            "prefix": "/" + self.config.component_argument("kube-apiserver", "etcd-prefix", "/registry").strip("/"),
            "encryption_file": "",
            "ca_files": [f"{self._folders.live['tls']}/server-ca.crt"],
            "certificate_files": [],
            "key_files": [],
            "kubeconfig": f"{self._folders.live['cred']}/admin.kubeconfig",
            "kubectl": [[f"{root}/bin/kubectl"] if self._product == "rke2" else [program, "kubectl"]],
            "kubectl_environment": {"K3S_DATA_DIR": root},
        }

    def _kubelet(self) -> Json | None:
        if self._role == "server" and self.config.is_on("disable-agent"):
            return None
        return {
            "unit": self._unit_name,
            "fenced": self._unit.get("fenced", False),
            "age": self._unit.get("age"),
            "node": self._node,
            "cas": sorted(each["fingerprint"] for each in self._certificates("server-ca.crt")),
        }

    @property
    def _unit_name(self) -> str:
        return str(self._unit.get("unit") or f"{self._product}-{self._role}".replace("k3s-server", "k3s"))

    def _services(self) -> list[Json]:
        version = parse_version(self._raw.get("version"))
        found = []
        if self._role == "server" and self._datastore == "etcd" and not self.config.is_on("disable-etcd"):
            minor = "3.6" if version >= _FIRST_WITH_ETCD_3_6 else "3.5"
            found.append({"component": "etcd", "version": minor if version else None})
        if self._role == "server" and not self.config.is_on("disable-apiserver"):
            found.append({"component": "kube-apiserver", "version": ".".join(map(str, version)) or None})
        return found

    def _critical(self) -> Json:
        config = self.config
        found: Json = {name: ",".join(config.items(name)) or value for name, value in _CRITICAL_VALUES.items()}
        found.update({name: config.is_on(name) for name in _CRITICAL_SWITCHES})
        found["cluster-dns"] = ",".join(config.items("cluster-dns"))
        with contextlib.suppress(ValueError, IndexError):
            tenth = [str(ipaddress.ip_network(each, strict=False)[10]) for each in found["service-cidr"].split(",")]
            found["cluster-dns"] = found["cluster-dns"] or ",".join(tenth)
        found["disable: servicelb"] = self._product == "k3s" and "servicelb" in config.items("disable")
        return {**found, "secrets-encryption": self._product == "rke2" or config.is_on("secrets-encryption")}

    def _settings(self, options: Json) -> Json:
        config, is_rke2 = self.config, self._product == "rke2"
        paths = [path for path, _ in self._raw["texts"]]
        labels = dict(label.partition("=")[::2] for label in config.items("node-label"))
        port = 9345 if is_rke2 else config.get("supervisor-port") or config.get("https-listen-port", "6443")
        return {
            "product": self._product,
            "role": self._role,
            "windows": bool(self._raw.get("windows")),
            "unit": self._unit_name,
            "program": self._unit.get("program", ""),
            "version": self._raw.get("version"),
            "data_dir": self._root if self._raw.get("windows") else self._folders.root,
            "config_path": self._raw["config_path"],
            "datastore": self._datastore,
            "server_url": config.get("server") or None,
            "url": f"https://{join_address(self._address, port)}",
            "lists_snapshot_dir": not options["snapshot_dir"],
            "compress": config.is_on("etcd-snapshot-compress"),
            "s3_secret": s3.secret_name(config) if self._role == "server" else None,
            "critical": self._critical(),
            "needs_etcd_user": is_rke2 and config.get("profile").startswith(("cis", "etcd")),
            "always_resets": config.is_on("cluster-reset"),
            "token_file_is_fixed": "token-file" in config.flags,
            "token_file_missing": config.get("token-file") if not self._token() else "",
            "token_override": next((path for path in paths if path.endswith(tokens.OVERRIDE)), None),
            "machine_uid": labels.get("rke.cattle.io/machine"),
            "rancher_config": any(path.endswith("50-rancher.yaml") for path in paths),
        }

    def layout(self, options: Json) -> Json:
        services = self._services()
        components = [service["component"] for service in services]
        # A relative folder is relative to where the server runs.
        own_folder = posixpath.join(self._folders.server, self.config.get("etcd-snapshot-dir", "db/snapshots"))
        return {
            "distribution": self._product,
            "state_dir": options["state_dir"],
            "snapshot_dir": options["snapshot_dir"] or own_folder,
            "supervisor": self._settings(options),
            "kubelet": self._kubelet(),
            "etcd": self._etcd() if "etcd" in components else None,
            "apiserver": self._apiserver() if "kube-apiserver" in components else None,
            "services": services,
        }
