"""cluster.yml, and the hosts in it that answer."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tests.lab.commands import each
from tests.lab.rke1 import log, releases
from tests.lab.rke1.docker import Docker
from tests.lab.rke1.log import Failure

ROLES = ("etcd", "controlplane", "worker")
_S3_FLAGS = {
    "s3-endpoint": "endpoint",
    "access-key": "access_key",
    "secret-key": "secret_key",
    "bucket-name": "bucket_name",
    "region": "region",
    "folder": "folder",
}


@dataclass
class Node:
    settings: dict[str, Any]
    prefix: str

    def __post_init__(self) -> None:
        self.address = self.settings["address"]
        self.internal_address = self.settings["internal_address"]
        self.name = self.settings["hostname_override"]
        self.roles = self.settings["role"]
        self.docker = Docker(self.settings)

    def path(self, path: str) -> str:
        return posixpath.join(self.prefix, path.lstrip("/"))

    @property
    def etcd_certificate(self) -> str:
        return f"kube-etcd-{self.internal_address.replace('.', '-').lower()}"


class ConfigFile:
    def __init__(self, path: Path, flags: dict[str, str]) -> None:
        self.state_path = path.with_suffix(".rkestate")
        self.kubeconfig_path = path.with_name(f"kube_config_{path.name}")
        try:
            self.settings = yaml.safe_load(path.read_text()) or {}
        except OSError as error:
            reason = f"open {path.absolute()}: {str(error.strerror).lower()}"
            raise Failure(
                f"failed to resolve cluster file: can not find cluster configuration file: {reason}"
            ) from None
        except yaml.YAMLError as error:
            raise Failure(f"failed to parse cluster file: {error}") from None
        services = _section(self.settings, "services")
        self.etcd, self.api = _section(services, "etcd"), _section(services, "kube-api")
        self._apply(flags)
        self._fill_in()
        if problem := self._problem():
            raise Failure(f"Failed to validate cluster: {problem}")
        self.nodes = [Node(node, self.settings["prefix_path"]) for node in self.settings["nodes"]]

    @property
    def backup(self) -> dict[str, Any] | None:
        return self.etcd.get("backup_config")

    @property
    def s3(self) -> dict[str, str] | None:
        return (self.backup or {}).get("s3backupconfig")

    @property
    def encryption(self) -> dict[str, Any]:
        return self.api.get("secrets_encryption_config") or {}

    def _apply(self, flags: dict[str, str]) -> None:
        self.settings["ignore_docker_version"] = bool(flags.get("ignore-docker-version"))
        self.settings["ssh_agent_auth"] = bool(flags.get("ssh-agent-auth") or self.settings.get("ssh_agent_auth"))
        if flags.get("s3"):
            s3 = {key: flags.get(flag, "") for flag, key in _S3_FLAGS.items()}
            if flags.get("s3-endpoint-ca"):
                s3["custom_ca"] = Path(flags["s3-endpoint-ca"]).read_text()
            _section(self.etcd, "backup_config")["s3backupconfig"] = s3

    def _fill_in(self) -> None:
        settings = self.settings
        _default(settings, ssh_key_path="~/.ssh/id_rsa", prefix_path="/", cluster_name="local", nodes=[])
        _default(settings, kubernetes_version=releases.DEFAULT_KUBERNETES)
        images = {"etcd": releases.ETCD_IMAGE, "kubernetes": releases.KUBERNETES_IMAGE, "alpine": releases.TOOLS_IMAGE}
        _default(_section(settings, "system_images"), **images)
        for node in settings["nodes"]:
            address = node.get("address") or ""
            _default(node, internal_address=address, hostname_override=address, port=22)
            _default(node, ssh_key_path=settings["ssh_key_path"])
            node.update(port=str(node["port"]), hostname_override=node["hostname_override"].lower())
            node["ssh_agent_auth"] = settings["ssh_agent_auth"]
        if self.backup is not None and self.backup.get("enabled", True):
            _default(self.backup, interval_hours=12, retention=6, timeout=300)

    def _problem(self) -> str | None:
        version, nodes = self.settings["kubernetes_version"], self.settings["nodes"]
        if version not in releases.ACCEPTED_KUBERNETES:
            return f"{version} is an unsupported Kubernetes version and system images are not populated"
        for number, node in enumerate(nodes, 1):
            for key in ("address", "user", "role"):
                if not node.get(key):
                    return f"{key.capitalize()} for host ({number}) is not provided"
            for key in ("address", "hostname_override"):
                if node[key] in [other[key] for other in nodes[: number - 1]]:
                    return f"Cluster can't have duplicate node: {node[key]}"
            for role in set(node["role"]) - set(ROLES):
                return f"Role [{role}] for host ({number}) is not recognized"
        for key, name in (("endpoint", "endpoint"), ("bucket_name", "bucketName")):
            if self.s3 is not None and not self.s3.get(key):
                return f"etcd s3 backup backend {name} can't be empty"
        return None


class Cluster:
    """Each phase of a command makes its own, so a host that one phase drops may be back in the next."""

    def __init__(self, config: ConfigFile) -> None:
        self.config = config
        answers = each(_answers, config.nodes)
        self.nodes = [node for node, answered in zip(config.nodes, answers) if answered]
        self.dropped = [node for node in config.nodes if node not in self.nodes]
        for node in self.dropped:
            log.warn(f"Removing host [{node.address}] from node lists")
        self.members, self.planes = ([node for node in self.nodes if role in node.roles] for role in ROLES[:2])
        if not self.members:
            lost = " ".join(node.address for node in self.dropped[:1] if "etcd" in node.roles)
            reason = f"failed to connect to the following etcd host(s) [{lost}]"
            if not self.dropped:
                reason = "please specify one or more etcd in cluster config"
            raise Failure(f"Cluster must have at least one etcd plane host: {reason}")

    @property
    def peers(self) -> str:
        return ",".join(f"etcd-{node.name}=https://{node.internal_address}:2380" for node in self.members)


def _answers(node: Node) -> bool:
    log.info(f"[dialer] Setup tunnel for host [{node.address}]")
    try:
        node.docker.connect()
    except Failure as error:
        log.warn(f"Failed to set up SSH tunneling for host [{node.address}]: Can't retrieve Docker Info: {error}")
        return False
    return True


def _section(parent: dict[str, Any], key: str) -> dict[str, Any]:
    parent[key] = parent.get(key) or {}
    return parent[key]


def _default(settings: dict[str, Any], **defaults: object) -> None:
    settings.update({key: value for key, value in defaults.items() if not settings.get(key)})
