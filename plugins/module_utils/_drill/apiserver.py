"""The throw-away API server. It has no controllers and no kubelets, and calls no webhook or aggregated API."""

from __future__ import annotations

import contextlib
import http.client
import json
from collections.abc import Iterator
from urllib.parse import urlencode

from .._errors import LifeboatError
from .._etcd.grpc import tls_context
from .._host import isolation
from .._types import Json
from . import server
from .server import Site

# Each object is read, decrypted and decoded, but only its metadata leaves the server.
METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_PAGE = 250


class ApiError(LifeboatError):
    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, site: Site, port: int) -> None:
        self._port = port
        self._context = tls_context(ca_file=site.cert)
        self._context.load_cert_chain(site.cert, site.key)
        self.timeout = site.timeout

    def get(self, path: str, accept: str = "application/json") -> Json:
        connection = http.client.HTTPSConnection("127.0.0.1", self._port, timeout=90, context=self._context)
        try:
            connection.request("GET", path, headers={"Accept": accept})
            response = connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise ApiError(f"It does not answer: {error}.", None) from None
        finally:
            connection.close()
        document: Json = {}
        with contextlib.suppress(ValueError, TypeError):
            document = dict(json.loads(body))
        if response.status != 200:
            raise ApiError(str(document.get("message") or f"HTTP status {response.status}")[:300], response.status)
        return document

    def items(self, path: str, revision: int, accept: str = "application/json") -> Iterator[Json]:
        """As of that revision, so that nothing counts which the server writes when it starts."""
        query: Json = {"resourceVersion": revision}
        while True:
            page = self.get(f"{path}?{urlencode({**query, 'limit': _PAGE})}", accept)
            yield from page.get("items") or []
            if not (token := page.get("metadata", {}).get("continue")):
                return
            query = {"continue": token}


def _dead_end(site: Site) -> str:
    """Sends every call to a webhook, a Service or a node through a socket that does not exist."""
    connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": "nowhere"}}}
    configuration = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": name, "connection": connection} for name in ("cluster", "controlplane")],
    }
    return site.write("egress.json", json.dumps(configuration))


@contextlib.contextmanager
def started(site: Site, program: str, etcd_url: str, prefix: str, keys: str | None) -> Iterator[Api]:
    port = isolation.free_port()
    flags = {
        "etcd-servers": etcd_url,
        "etcd-prefix": prefix,
        "etcd-compaction-interval": "0",
        **dict.fromkeys(("etcd-cafile", "etcd-certfile", "tls-cert-file", "client-ca-file"), site.cert),
        **dict.fromkeys(("etcd-keyfile", "tls-private-key-file", "service-account-signing-key-file"), site.key),
        **dict.fromkeys(("bind-address", "advertise-address"), "127.0.0.1"),
        "secure-port": port,
        "cert-dir": site.folder,
        "anonymous-auth": "false",
        "service-account-key-file": site.cert,
        "service-account-issuer": "https://drill.invalid",
        "service-cluster-ip-range": "10.96.0.0/16",
        "endpoint-reconciler-type": "none",
        "disable-admission-plugins": "MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        "egress-selector-config-file": _dead_end(site),
        "enable-priority-and-fairness": "false",
        "watch-cache": "false",
        **({"encryption-provider-config": site.write("keys.json", keys)} if keys else {}),
    }
    api = Api(site, port)
    argv = [program, *(f"--{name}={value}" for name, value in flags.items())]
    # Not /readyz, which waits for ever if a kind cannot be read, and does not say which.
    with server.running(site, "kube-apiserver", argv, lambda: api.get("/api/v1")):
        yield api
