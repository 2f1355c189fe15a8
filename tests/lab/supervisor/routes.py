"""What a supervisor answers. Only the stand-in speaks this protocol, apart from /db/info."""

from __future__ import annotations

import json
import threading
from typing import Any

from . import bootstrap, components, credentials, lifetime, log, passwords, tokens
from .client import Kube, Refused
from .listener import Routes
from .node import Node
from .snapshots import Snapshots
from .store import Store


def critical_settings(node: Node) -> dict[str, object]:
    names = ("cluster-cidr", "service-cidr", "cluster-dns", "cluster-domain")
    return {"secrets-encryption": node.encrypts, **{name: node.settings[name] for name in names}}


class Service:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.store = Store(node)
        self.kube = Kube(node.local_api, node.tls / "server-ca.crt", node.tls / "client-admin")
        self.store_ready, self.api_ready = threading.Event(), threading.Event()
        self._password = credentials.password(node)

    def routes(self) -> Routes:
        base, servers, all_nodes = f"/v1-{self._node.product}", ("server",), ("server", "node")
        snapshots = Snapshots(self._node, self.store, self.kube)
        return {
            f"{base}/config": (all_nodes, lambda _: critical_settings(self._node)),
            f"{base}/kubelet": (all_nodes, self._admit),
            f"{base}/apiservers": (all_nodes, lambda _: self.api_addresses()),
            f"{base}/server-bootstrap": (servers, lambda _: self._record()),
            f"{base}/token": (servers, self._rotate_token),
            f"{base}/cert/cacerts": (servers, self._rotate_authorities),
            "/db/info": (servers, lambda _: {"members": self._ready_store().members()}),
            "/db/snapshot": (servers, snapshots.handle),
        }

    def api_addresses(self) -> list[str]:
        key = f"{self._node.product}/apiaddresses"
        return list(json.loads(self._ready_store().read(key).get(key) or "[]"))

    def save_bootstrap(self, overwrite: bool = False) -> None:
        if overwrite or not bootstrap.find(self._password, self.store.read(bootstrap.PREFIX)):
            log.info("Saving cluster bootstrap data to datastore")
            self._put(bootstrap.from_disk(bootstrap.paths(self._node.server, self._node.encrypts)))

    def verify_later(self, name: str, password: str) -> None:
        """A node that was let in before there was an API server stays in, whatever comes of this."""

        def verify() -> bool:
            if not passwords.verify(self.kube, self._node.product, name, password):
                log.warning(f"Deferred node password secret validation failed for {name}: hash does not match")
            return True

        lifetime.spawn(lambda: self.api_ready.wait() and lifetime.until("Verifying a node password", verify, 1))

    def _ready_store(self) -> Store:
        if not self.store_ready.is_set():
            raise Refused(503, "starting")
        return self.store

    def _put(self, record: bootstrap.Record) -> None:
        self.store.put(bootstrap.key(self._password), bootstrap.seal(self._password, record))

    def _record(self) -> bootstrap.Record:
        return bootstrap.find(self._password, self._ready_store().read(bootstrap.PREFIX)) or {}

    def _admit(self, asked: dict[str, str]) -> dict[str, str]:
        name, password = asked["name"], asked["password"]
        if self.api_ready.is_set():
            if not passwords.verify(self.kube, self._node.product, name, password):
                log.error(message := f"unable to verify password for node {name}: hash does not match")
                raise Refused(403, message)
        elif self._node.has_api:
            raise Refused(503, "runtime core not ready")
        else:
            self.verify_later(name, password)
        return components.kubelet_credentials(self._node, name)

    def _rotate_token(self, asked: dict[str, str]) -> None:
        node, old, new = self._node, self._password, tokens.parse(asked["token"]).password
        passwd = node.server / "cred/passwd"
        agent = tokens.read_passwd(passwd)["node"]
        tokens.write_passwd(passwd, node.product, new, new if agent == old and not node.agent_token else agent)
        credentials.write_tokens(node)
        self._password = new
        self.save_bootstrap(overwrite=True)
        if old != new:
            self.store.run("del", bootstrap.key(old))

    def _rotate_authorities(self, asked: dict[str, Any]) -> None:
        if not asked["force"]:
            raise Refused(500, "failed to validate new CA certificates and keys: the stand-in needs --force")
        self._put({**self._record(), **asked["files"]})
