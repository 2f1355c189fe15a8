"""What this node is, and where its files are."""

from __future__ import annotations

import os
import secrets
import socket
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from . import log
from .config import Settings
from .gates import Release
from .log import Fatal

# The real programs, on no PATH.
PROGRAMS = Path(__file__).resolve().parent.parent / "bin"


def write(path: Path, content: str | bytes, mode: int = 0o600) -> Path:
    """Leaves a file alone that has this content already, because modification times decide reconciliation."""
    data = content.encode() if isinstance(content, str) else content
    if not path.exists() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(data)
    return path


@dataclass
class Node:
    release: Release
    settings: Settings

    @property
    def product(self) -> str:
        return self.release.product

    @cached_property
    def name(self) -> str:
        return (self.settings["node-name"] or socket.gethostname()).lower()

    @cached_property
    def address(self) -> str:
        # Upstream takes the default route's interface. Lab hosts have no such route.
        given = self.settings.items("node-ip")
        return given[0].split(",")[0] if given else socket.gethostbyname(socket.gethostname())

    @cached_property
    def data(self) -> Path:
        return Path(self.settings["data-dir"] or f"/var/lib/rancher/{self.product}").absolute()

    @property
    def server(self) -> Path:
        return self.data / "server"

    @property
    def agent(self) -> Path:
        return self.data / "agent"

    @property
    def tls(self) -> Path:
        return self.server / "tls"

    @property
    def etcd(self) -> Path:
        return self.server / "db/etcd"

    @property
    def reset_flag(self) -> Path:
        return self.server / "db/reset-flag"

    @property
    def bin(self) -> Path:
        return self.data / "data" / self.release.version.replace("+", "-") / "bin"

    @property
    def has_wal(self) -> bool:
        return (self.etcd / "member/wal").is_dir()

    @property
    def has_etcd(self) -> bool:
        return not self.settings.on("disable-etcd")

    @property
    def has_api(self) -> bool:
        return not self.settings.on("disable-apiserver")

    @property
    def encrypts(self) -> bool:
        return self.release.is_rke2 or self.settings.on("secrets-encryption")

    @property
    def local_api(self) -> str:
        return f"https://127.0.0.1:{self.release.local_api_port}"

    @cached_property
    def token(self) -> str:
        return self._secret("token")

    @cached_property
    def agent_token(self) -> str:
        return self._secret("agent-token")

    @property
    def password(self) -> str:
        """The node password, made on first use."""
        file = Path("/etc/rancher/node/password")
        if not file.exists():
            write(file, secrets.token_hex(16) + "\n")
        return file.read_text().strip()

    def _secret(self, flag: str) -> str:
        if not (name := self.settings[f"{flag}-file"]):
            return self.settings[flag]
        for _ in range(120):
            if Path(name).exists():
                return Path(name).read_text().strip()
            log.info(f'Waiting for file "{name}" to be created')
            time.sleep(2)
        raise Fatal(f'Timeout while trying to read the file "{name}"')
