"""This node's etcd member."""

from __future__ import annotations

import http.client
import secrets
import shutil
import signal
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import yaml

from . import children, lifetime, log, pods
from .client import Supervisor
from .log import Fatal, Shutdown
from .node import Node, write
from .store import Store


def name(node: Node, renew: bool = False) -> str:
    file = node.etcd / "name"
    if renew or not file.exists():
        node.etcd.mkdir(mode=0o700, parents=True, exist_ok=True)
        write(file, f"{node.name}-{secrets.token_hex(4)}")
    return file.read_text()


def peer_url(node: Node) -> str:
    return f"https://{node.address}:2380"


def address(member: Mapping[str, Any]) -> str:
    return str(urlsplit(member["peerURLs"][0]).hostname)


def clear_tombstone(node: Node) -> None:
    if not (node.etcd / "tombstone").exists():
        return
    if not node.settings["server"] and node.release.has("tombstone is fatal"):
        raise Fatal("tombstone file has been detected but --server is empty: set it to rejoin the cluster")
    log.info("tombstone file has been detected, removing data dir to rejoin the cluster")
    for old in sorted(node.etcd.parent.glob("etcd-backup-*"))[:-4]:
        shutil.rmtree(old)
    node.etcd.rename(f"{node.etcd}-backup-{int(time.time())}")


def start_alone(node: Node, reset: bool = False) -> None:
    initial = {
        "initial-advertise-peer-urls": peer_url(node),
        "initial-cluster": f"{name(node)}={peer_url(node)}",
        "initial-cluster-state": "new",
    }
    start(node, initial, reset)


def join(node: Node, remote: Supervisor) -> None:
    own = name(node)
    members = lifetime.until("Waiting to retrieve etcd cluster member list", lambda: remote.call("/db/info"))["members"]
    voters = [one for one in members if not one.get("isLearner") and address(one) != node.address]
    store = Store(node, [url for one in voters for url in one.get("clientURLs", [])])

    def add() -> bool:
        members[:] = store.members()
        for one in members:
            if one.get("name", own) != own and one["name"].rpartition("-")[0] == node.name:
                (node.etcd / "name").unlink()
                raise Shutdown("etcd cluster join failed: duplicate node name found, please use a unique name")
        if not any(address(one) == node.address and one.get("name", own) == own for one in members):
            try:
                store.run("member", "add", own, "--learner", f"--peer-urls={peer_url(node)}")
            except OSError as error:
                if "Peer URLs already exists" in str(error):
                    raise Shutdown(f"etcd cluster join failed: {error}") from None
                raise
        return True

    log.info(f"Adding member {own}={peer_url(node)} to etcd cluster {[one.get('name') for one in members]}")
    lifetime.until("Waiting for other members to finish joining etcd cluster", add, 0.5)
    others = [f"{one.get('name', '')}={one['peerURLs'][0]}" for one in members if address(one) != node.address]
    initial = {
        "initial-advertise-peer-urls": peer_url(node),
        "initial-cluster": ",".join([*others, f"{own}={peer_url(node)}"]),
        "initial-cluster-state": "existing",
    }
    start(node, initial)

    # Upstream leaves this to the leader's next round. So do the controllers here, but this is quicker.
    def promote() -> bool:
        for one in store.members():
            if one.get("isLearner") and address(one) == node.address:
                store.change("promote", one)
        return True

    lifetime.until("Waiting for etcd to start", lambda: _health("?serializable=true") is not None)
    lifetime.until("Waiting for promotion from learner", promote, 0.3)


def start(node: Node, initial: Mapping[str, str], reset: bool = False) -> None:
    tls = node.tls / "etcd"
    hosts = ["127.0.0.1", *([] if reset else [node.address])]
    metrics = hosts if node.settings.on("etcd-expose-metrics") else hosts[:1]
    trust = {
        section: {
            "cert-file": f"{tls}/{stem}.crt",
            "key-file": f"{tls}/{stem}.key",
            "client-cert-auth": True,
            "trusted-ca-file": f"{tls}/{ca}.crt",
        }
        for section, stem, ca in (
            ("client-transport-security", "server-client", "server-ca"),
            ("peer-transport-security", "peer-server-client", "peer-ca"),
        )
    }
    config = {
        "name": name(node),
        "data-dir": str(node.etcd),
        "advertise-client-urls": f"https://{hosts[-1]}:2379",
        "listen-client-urls": ",".join(f"https://{host}:2379" for host in hosts),
        "listen-peer-urls": ",".join(f"https://{host}:2380" for host in hosts),
        "listen-metrics-urls": ",".join(f"http://{host}:2381" for host in metrics),
        "listen-client-http-urls": "https://127.0.0.1:2382",
        # Upstream has 500 and 5000.
        "heartbeat-interval": 150,
        "election-timeout": 1500,
        "snapshot-count": 10000,
        "experimental-initial-corrupt-check": True,
        "logger": "zap",
        "log-outputs": ["stderr"],
        "socket-options": {"reuse-address": True, "reuse-port": True},
        **trust,
        **({"force-new-cluster": True} if reset else {}),
    }
    for argument in node.settings.items("etcd-arg"):
        option, _, value = argument.lstrip("-").partition("=")
        config[option] = yaml.safe_load(value)
    file = write(node.etcd / "config", yaml.safe_dump({**initial, **config}))
    if node.release.is_rke2:
        stems = ("server-client", "peer-server-client")
        files = [tls / f"{stem}.{kind}" for stem in stems for kind in ("crt", "key")]
        files += [tls / "server-ca.crt", tls / "peer-ca.crt"]
        if reset:
            lifetime.at_exit.append(lambda: pods.stop("etcd"))
        pods.keep(node, ["etcd", f"--config-file={file}"], files, folder=node.etcd, salt=repr(config))
        return

    def watch(line: str) -> None:
        if "the member has been permanently removed from the cluster" in line:
            write(node.etcd / "tombstone", "")
            lifetime.end(Shutdown(f"this node has been removed from the cluster - please restart {node.product}"))

    children.keep(
        ["embedded-store"],
        env={"ETCD_CONFIG_FILE": str(file)},
        on_line=watch,
        on_exit=lambda: lifetime.end(Fatal("etcd exited")),
        stop=signal.SIGTERM,
    )


def wait() -> None:
    lifetime.until("Failed to test etcd connection", lambda: _health(""))
    log.info("Connection to etcd is ready")


def _health(query: str) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", 2381, timeout=2)
    try:
        # Upstream clears these alarms at every start.
        connection.request("GET", f"/health{query or '?exclude=NOSPACE'}")
        return connection.getresponse().status == 200
    finally:
        connection.close()
