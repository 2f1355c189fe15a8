"""An etcd client, by way of etcdctl."""

from __future__ import annotations

import base64
import json
import subprocess
from collections.abc import Sequence
from typing import Any

from .node import PROGRAMS, Node


class Store:
    def __init__(self, node: Node, endpoints: Sequence[str] = ("https://127.0.0.1:2379",)) -> None:
        tls = node.tls / "etcd"
        self._command = [
            # Upstream runs no such program, so it must neither outlive the supervisor nor be named like etcd.
            *("/usr/bin/setpriv", "--pdeathsig=KILL", str(PROGRAMS / "embedded-client")),
            f"--endpoints={','.join(endpoints)}",
            f"--cacert={tls}/server-ca.crt",
            f"--cert={tls}/client.crt",
            f"--key={tls}/client.key",
        ]

    def run(self, *args: str, input: bytes = b"", timeout: int = 3) -> bytes:
        command = [*self._command, f"--command-timeout={timeout}s", *args]
        result = subprocess.run(command, input=input, capture_output=True, env={})
        if result.returncode:
            raise OSError(result.stderr.decode().strip().rpartition("\n")[2].removeprefix("Error: "))
        return result.stdout

    def read(self, prefix: str) -> dict[str, bytes]:
        pairs = json.loads(self.run("get", "--prefix", "-wjson", prefix)).get("kvs", [])
        return {base64.b64decode(pair["key"]).decode(): base64.b64decode(pair.get("value", "")) for pair in pairs}

    def put(self, key: str, value: bytes) -> None:
        self.run("put", key, input=value)

    def members(self) -> list[dict[str, Any]]:
        return list(json.loads(self.run("member", "list", "-wjson"))["members"])

    def change(self, verb: str, member: dict[str, Any]) -> None:
        self.run("member", verb, f"{member['ID']:x}")
