"""Make whatever a server lacks in tls/ and cred/."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import secrets
from pathlib import Path

import yaml

from . import bootstrap, pki, tokens
from .node import Node, write


def ensure(node: Node) -> None:
    for folder in (node.server, node.tls, node.server / "cred", node.server / "db"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    ensure_authorities(node.tls, node.product)
    if not (node.tls / "service.key").exists():
        write(node.tls / "service.key", pki.new_key()[1])
    if not (node.server / "cred/ipsec.psk").exists():
        write(node.server / "cred/ipsec.psk", secrets.token_hex(48) + "\n")
    passwd = node.server / "cred/passwd"
    server = tokens.parse(node.token or tokens.read_passwd(passwd).get("server") or secrets.token_hex(16)).password
    agent = tokens.parse(node.agent_token).password if node.agent_token else server
    tokens.write_passwd(passwd, node.product, server, agent)
    if node.encrypts and not (node.server / "cred/encryption-config.json").exists():
        _new_encryption_config(node.server / "cred")
    ensure_leaves(node)


def ensure_authorities(tls: Path, product: str) -> None:
    for stem in bootstrap.AUTHORITIES.values():
        pki.ensure_authority(tls / stem, stem.replace("/", "-") if "/" in stem else f"{product}-{stem}")


def ensure_leaves(node: Node) -> None:
    hosts = ["localhost", "127.0.0.1", "::1", node.name, node.address, *node.settings.items("tls-san")]
    for stem, authority, name, serves in (
        ("client-admin", "client-ca", pki.subject("system:admin", "system:masters"), []),
        ("serving-kube-apiserver", "server-ca", pki.subject("kube-apiserver"), ["kubernetes", *hosts]),
        ("etcd/client", "etcd/server-ca", pki.subject("etcd-client"), []),
        ("etcd/server-client", "etcd/server-ca", pki.subject("etcd-server"), hosts),
        ("etcd/peer-server-client", "etcd/peer-ca", pki.subject("etcd-peer"), hosts),
    ):
        pki.ensure_leaf(node.tls / stem, node.tls / authority, name, serves)
    admin = kubeconfig(node.local_api, node.tls / "server-ca.crt", node.tls / "client-admin")
    write(node.server / "cred/admin.kubeconfig", admin)


def password(node: Node) -> str:
    """What opens the bootstrap record: the supplied token, or else the one on disk."""
    file = node.server / "token"
    return tokens.parse(node.token or file.read_text().strip()).password if node.token or file.exists() else ""


def write_tokens(node: Node) -> None:
    ca = (node.tls / "server-ca.crt").read_bytes()
    users = tokens.read_passwd(node.server / "cred/passwd")
    write(node.server / "token", tokens.full(ca, "server", users["server"]) + "\n")
    for name in ("node-token", "agent-token"):
        (node.server / name).unlink(missing_ok=True)
        if name == "agent-token" and users["node"] != users["server"]:
            write(node.server / name, tokens.full(ca, "node", users["node"]) + "\n")
        else:
            (node.server / name).symlink_to(node.server / "token")


def write_admin_kubeconfig(node: Node) -> None:
    url = "https://127.0.0.1:6443" if node.has_api else node.local_api
    path = Path(node.settings["write-kubeconfig"] or f"/etc/rancher/{node.product}/{node.product}.yaml")
    write(path, kubeconfig(url, node.tls / "server-ca.crt", node.tls / "client-admin", embed=True))


def kubeconfig(url: str, ca: Path, client: Path, embed: bool = False) -> str:
    def refer(field: str, path: Path) -> dict[str, str]:
        return {f"{field}-data": base64.b64encode(path.read_bytes()).decode()} if embed else {field: str(path)}

    user = {**refer("client-certificate", pki.crt(client)), **refer("client-key", pki.key(client))}
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "default", "cluster": {"server": url, **refer("certificate-authority", ca)}}],
            "users": [{"name": "default", "user": user}],
            "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
            "current-context": "default",
        }
    )


def _new_encryption_config(cred: Path) -> None:
    keys = [{"name": "aescbckey", "secret": base64.b64encode(os.urandom(32)).decode()}]
    resources = [{"resources": ["secrets"], "providers": [{"aescbc": {"keys": keys}}, {"identity": {}}]}]
    config = {"kind": "EncryptionConfiguration", "apiVersion": "apiserver.config.k8s.io/v1", "resources": resources}
    text = json.dumps(config, separators=(",", ":"))
    write(cred / "encryption-config.json", text)
    write(cred / "encryption-state.json", f"start-{hashlib.sha256(text.encode()).hexdigest()}")
