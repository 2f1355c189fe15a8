"""RKE1's cluster.yml, with the defaults that `rke` applies."""

from __future__ import annotations

import json
import os
import re
import shlex
from typing import Any

from ...module_utils._distributions.rke1.visibility import is_within
from ...module_utils._errors import LifeboatError
from ...module_utils._host import files
from ...module_utils._types import Json
from .._evidence import s3
from .._evidence.documents import load_yaml

_ROLES = ("etcd", "controlplane", "worker")
_S3_FIELDS = {
    "endpoint": "endpoint",
    "bucket": "bucket_name",
    "folder": "folder",
    "region": "region",
    "access-key": "access_key",
    "secret-key": "secret_key",
    "endpoint-ca": "custom_ca",
}
_KUBERNETES_DIR = "/etc/kubernetes"
# What `rke` writes there again.
_ITS_OWN = re.compile(
    r"(ssl(/(kube-.*\.pem|kubecfg-.*\.yaml|encryption\.yaml))?"
    r"|cloud-config|(admission|audit-policy|kube-api-authn-webhook)\.yaml)?"
)


def _text(value: Any, default: Any = "") -> str:
    return str(default if value in (None, "") else value)


def _key_file(login: Json) -> str | None:
    return None if login["uses_agent"] or login["key"] else str(login["key_path"])


def _proxy_command(via: Json) -> str:
    """ProxyJump would not use the bastion's key."""
    key = ["-i", str(path).replace("%", "%%")] if (path := _key_file(via)) else []
    words = ["ssh", *key, "-p", via["port"], "-l", via["user"], "-W", "[%h]:%p", "--", via["address"]]
    return f"ProxyCommand={shlex.join(words)}"


class Config:
    """Raises LifeboatError."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        # `rke` is run from here, so relative paths start here.
        self.folder = os.path.dirname(self.path)
        self.state_path = os.path.splitext(self.path)[0] + ".rkestate"
        try:
            text = files.read_text(self.path)
        except OSError as error:
            raise self._invalid(f"cannot be read: {error.strerror}") from None
        if not text:
            raise self._invalid("is missing or empty")
        self._document = load_yaml(text, self.path)
        self.nodes = [self._node(entry) for entry in self._entries()]
        if not any("etcd" in node["roles"] for node in self.nodes) and not self.get(
            "services", "etcd", "external_urls"
        ):
            raise self._invalid("has no node with the role etcd")

    def _invalid(self, problem: str) -> LifeboatError:
        fix = "Set lifeboat_rke_config to the cluster.yml that you give to `rke up`."
        return LifeboatError(f"{self.path} {problem}.", fix, "config_invalid")

    def get(self, *keys: str) -> Any:
        value = self._document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _entries(self) -> list[Json]:
        entries = self.get("nodes")
        if not isinstance(entries, list) or not all(isinstance(each, dict) and each.get("address") for each in entries):
            raise self._invalid("has no list of nodes that each have an address")
        return entries

    def _node(self, entry: Json) -> Json:
        address, roles = _text(entry["address"]), entry.get("role")
        if not isinstance(roles, list) or not roles or any(role not in _ROLES for role in roles):
            raise self._invalid(f"gives {address} a role that is not a list of {', '.join(_ROLES)}")
        return {
            "address": address,
            "internal_address": _text(entry.get("internal_address"), address),
            "name": _text(entry.get("hostname_override"), address).lower(),
            "roles": roles,
        }

    def _file(self, path: Any) -> str:
        return os.path.join(self.folder, os.path.expanduser(str(path))) if path else ""

    def _login(self, entry: Json) -> Json:
        return {
            "address": _text(entry["address"]),
            "port": _text(entry.get("port"), 22),
            "user": _text(entry.get("user")),
            "key": _text(entry.get("ssh_key")),
            "key_path": self._file(entry.get("ssh_key_path") or self.get("ssh_key_path") or "~/.ssh/id_rsa"),
            "certificate": _text(entry.get("ssh_cert")),
            "certificate_path": self._file(entry.get("ssh_cert_path")),
            "uses_agent": self.get("ssh_agent_auth") is True,
        }

    def logins(self) -> list[Json]:
        """How `rke` reaches each node's Docker. Secret."""
        bastion = self._login(self.get("bastion_host")) if self.get("bastion_host", "address") else None
        return [
            {**self._login(entry), "socket": _text(entry.get("docker_socket"), "/var/run/docker.sock"), "via": bastion}
            for entry in self._entries()
        ]

    def inventory(self) -> list[Json]:
        """The nodes, with as much of `rke`'s logins as Ansible can use."""
        hosts = []
        for node, login in zip(self.nodes, self.logins()):
            jump = _proxy_command(login["via"]) if login["via"] else None
            hosts.append(
                {
                    "name": node["name"],
                    **{name: login[name] for name in ("address", "port", "user")},
                    "key_file": _key_file(login),
                    "ssh_arguments": shlex.join(["-o", jump]) if jump else None,
                }
            )
        return hosts

    def kubernetes_version(self) -> str | None:
        """An image that is named wins."""
        tag = _text(self.get("system_images", "kubernetes")).partition("@")[0].rpartition("/")[2].partition(":")[2]
        return tag or _text(self.get("kubernetes_version")) or None

    @property
    def encrypts(self) -> bool:
        return self.get("services", "kube-api", "secrets_encryption_config", "enabled") is True

    def custom_keys(self) -> str | None:
        """An encryption configuration that `rke` uses in place of the state file's. Secret."""
        custom = self.get("services", "kube-api", "secrets_encryption_config", "custom_config")
        return json.dumps(custom, default=str) if custom and self.encrypts else None

    def wiped_files(self) -> list[str]:
        """The user's own files that a service needs, in the folder that a restore empties."""
        on_host, found = os.path.normpath(f"/{_text(self.get('prefix_path'))}/{_KUBERNETES_DIR}".lstrip("/")), set()
        for service in self.get("services") if isinstance(self.get("services"), dict) else ():
            arguments, binds = (self.get("services", service, name) for name in ("extra_args", "extra_binds"))
            pairs = [[*str(bind).split(":"), ""][:2] for bind in (binds if isinstance(binds, list) else [])]
            paths = [(source, f"/{on_host}") for source, _ in pairs]
            for value in map(str, arguments.values() if isinstance(arguments, dict) else ()):
                if not any(inside and is_within(value, inside) for _, inside in pairs):
                    paths.append((value, _KUBERNETES_DIR))
            found |= {
                path
                for path, folder in paths
                if is_within(path, folder) and not _ITS_OWN.fullmatch(path[len(folder) :].strip("/"))
            }
        return sorted(found)

    def s3(self) -> Json | None:
        """Secret."""
        block = self.get("services", "etcd", "backup_config", "s3backupconfig")
        if not isinstance(block, dict):
            return None
        return s3.from_secret({f"etcd-s3-{name}": _text(block.get(field)) for name, field in _S3_FIELDS.items()})
