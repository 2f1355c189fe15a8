"""The settings of etcd and the API server that matter here, picked out of their flags so that no secret travels."""

from __future__ import annotations

import os

from .._errors import LifeboatError
from .._etcd.data_dir import default_wal_dir
from .._host.addresses import is_loopback, join_address, split_address
from .._types import Json

COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
# What `services` returns for this file alone.
RAW_KEYS = ("flags", "environment", "mounts", "folder")
DEFAULT_PEER_URL = "http://localhost:2380"
DEFAULT_QUOTA = 2 << 30
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class _Settings:
    def __init__(self, service: Json, variable_prefix: str = "") -> None:
        self._service = service
        self._prefix = variable_prefix

    def get(self, name: str, default: str = "") -> str:
        variable = self._prefix + name.upper().replace("-", "_")
        from_environment = self._service["environment"].get(variable) if self._prefix else None
        return str(self._service["flags"].get(name) or from_environment or default)

    def urls(self, name: str, default: str = "") -> list[str]:
        urls = [url.strip().rstrip("/") for url in self.get(name, default).split(",") if url.strip()]
        urls = [url for url in urls if not url.startswith("unix")]
        for url in urls:
            try:
                split_address(url)
            except ValueError:
                raise self.invalid(f"{name} holds something that is not a URL") from None
        return urls

    def invalid(self, problem: str) -> LifeboatError:
        component = self._service["component"]
        return LifeboatError(f"{component}: {problem}.", f"Correct {component}'s configuration.", "config_invalid")

    def path(self, name: str, default: str = "") -> str:
        """Return a file's path on the host, or "" if it is not set or exists only inside the container."""
        value = self.get(name, default)
        if not value:
            return ""
        path = os.path.normpath(os.path.join(self._service.get("folder", "/"), value))
        if "mounts" not in self._service:
            return path
        for inside in sorted(self._service["mounts"], key=len, reverse=True):
            if f"{path}/".startswith(f"{inside}/"):
                return str(self._service["mounts"][inside] + path[len(inside) :])
        return ""

    def paths(self, *names: str) -> list[str]:
        return sorted({path for name in names if (path := self.path(name))})


def _reachable(url: str) -> str:
    host, port = split_address(url)
    return f"{url.partition(':')[0]}://{join_address(_WILDCARDS.get(host, host), port)}"


def _client_credentials(service: Json, settings: _Settings) -> Json:
    """Prefer what etcdctl is set up with. A peer certificate, unlike a server's, is always fit for a client."""
    environment = service["environment"]
    candidates = [
        (environment.get("ETCDCTL_CERT", ""), environment.get("ETCDCTL_KEY", "")),
        (environment.get("ETCDCTL_CERT_FILE", ""), environment.get("ETCDCTL_KEY_FILE", "")),
    ]
    if settings.path("peer-trusted-ca-file") == settings.path("trusted-ca-file"):
        candidates.append((settings.path("peer-cert-file"), settings.path("peer-key-file")))
    candidates.append((settings.path("cert-file"), settings.path("key-file")))
    cert, key = next((pair for pair in candidates if all(pair)), ("", ""))
    return {"ca": settings.path("trusted-ca-file") or environment.get("ETCDCTL_CACERT", ""), "cert": cert, "key": key}


def etcd_settings(service: Json, client_overrides: Json) -> Json:
    settings = _Settings(service, "ETCD_")
    name = settings.get("name", "default")
    data_dir = settings.path("data-dir", f"{name}.etcd")
    wal_dir = settings.path("wal-dir")
    if not data_dir or (settings.get("wal-dir") and not wal_dir):
        raise settings.invalid("its data directory is on no hostPath volume, so the data lives in the container alone")
    listeners = [_reachable(url) for url in settings.urls("listen-client-urls", "http://localhost:2379")]
    if not listeners:
        raise settings.invalid("it listens for clients on no TCP address")
    try:
        quota = int(float(settings.get("quota-backend-bytes", "0")))
    except (ValueError, OverflowError):
        raise settings.invalid("quota-backend-bytes is not a number") from None
    url = min(listeners, key=lambda url: not is_loopback(split_address(url)[0]))
    return {
        "name": name,
        "data_dir": data_dir,
        "wal_dir": "" if wal_dir == default_wal_dir(data_dir) else wal_dir,
        "user": service["user"],
        "peer_urls": settings.urls("initial-advertise-peer-urls", DEFAULT_PEER_URL),
        "client_urls": settings.urls("advertise-client-urls"),
        "initial_peer_urls": [
            entry.partition("=")[2] for entry in settings.get("initial-cluster").split(",") if "://" in entry
        ],
        "endpoint": {"url": url, **_client_credentials(service, settings), **client_overrides},
        # A negative quota switches the limit off.
        "quota": None if quota < 0 else quota or DEFAULT_QUOTA,
        "force_new_cluster": settings.get("force-new-cluster").lower() in ("true", "t", "1"),
        "ca_files": settings.paths("trusted-ca-file", "peer-trusted-ca-file"),
        "certificate_files": settings.paths("cert-file", "peer-cert-file"),
        "key_files": settings.paths("key-file", "peer-key-file"),
    }


def apiserver_settings(service: Json) -> Json:
    settings = _Settings(service)
    bound = settings.get("bind-address", "0.0.0.0")
    advertised = settings.get("advertise-address")
    host = (advertised or _WILDCARDS[bound]) if bound in _WILDCARDS else bound
    port = settings.get("secure-port", "6443")
    credentials = {
        "ca": settings.path("etcd-cafile"),
        "cert": settings.path("etcd-certfile"),
        "key": settings.path("etcd-keyfile"),
    }
    return {
        "url": f"https://{join_address(host, port)}",
        "address": advertised,
        "port": port,
        "etcd_endpoints": [{"url": url, **credentials} for url in settings.urls("etcd-servers")],
        "prefix": "/" + settings.get("etcd-prefix", "/registry").strip("/"),
        "encryption_file": settings.path("encryption-provider-config"),
        "ca_files": settings.paths("client-ca-file"),
        "certificate_files": settings.paths("tls-cert-file", "etcd-certfile"),
        "key_files": settings.paths("tls-private-key-file", "etcd-keyfile", "service-account-signing-key-file"),
    }
