"""A node's Docker API, through its socket and an SSH tunnel."""

from __future__ import annotations

import http.client
import io
import json
import os
import socket
import struct
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.lab.nspawn.topologies import GATEWAY, SUBNET
from tests.lab.rke1 import log
from tests.lab.rke1.log import Failure

# Like upstream, this reads no ssh_config and accepts any host key.
_SSH_OPTIONS = (
    *("BatchMode=yes", "ConnectTimeout=3", "ServerAliveInterval=5", "ExitOnForwardFailure=yes", "LogLevel=ERROR"),
    *("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "StreamLocalBindUnlink=yes"),
)
_tunnels = ExitStack()


def close_tunnels() -> None:
    _tunnels.close()


def _is_in_lab(address: str) -> bool:
    """Outside the lab's namespace, the same address could be a stranger's."""
    with socket.socket() as probe:
        try:
            probe.bind((GATEWAY, 0))
        except OSError:
            return False
    return address.rpartition(".")[0] == SUBNET


class Docker:
    def __init__(self, node: dict[str, Any]) -> None:
        self._node = node
        self._address = node["address"]
        self._tunnel: subprocess.Popen[str] | None = None

    def connect(self) -> None:
        if not self._tunnel or self._tunnel.poll() is not None:
            self._open_tunnel()
        try:
            self._call("GET", "/_ping")
        except Failure:
            raise Failure("Unable to access the service on /var/run/docker.sock") from None

    def _open_tunnel(self) -> None:
        node = self._node
        failed = f"Failed to dial ssh using address [{self._address}:{node['port']}]"
        if not _is_in_lab(self._address):
            raise Failure(f"{failed}: the stand-in dials only the lab's addresses, from inside its network")
        login = ["-oIdentityFile=none"]
        if not node["ssh_agent_auth"]:
            key = Path(node["ssh_key_path"]).expanduser()
            if not key.is_file():
                raise Failure(f"Error while reading SSH key file: open {key}: no such file or directory")
            # Upstream reads the key itself, and so does not mind its mode.
            private = _tunnels.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            os.write(private.fileno(), key.read_bytes())
            login = ["-i", private.name, "-oIdentitiesOnly=yes", "-oIdentityAgent=none"]
        self._socket = f"{_tunnels.enter_context(tempfile.TemporaryDirectory(prefix='rke-'))}/docker"
        command = ["ssh", "-F", "/dev/null", *(f"-o{option}" for option in _SSH_OPTIONS), *login]
        command += ["-L", f"{self._socket}:{node.get('docker_socket') or '/var/run/docker.sock'}"]
        # cat ends the tunnel when this process does, even if that is killed.
        command += ["-p", node["port"], "-l", node["user"], self._address, "echo open; exec cat"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._tunnel = tunnel = subprocess.Popen(command, text=True, **pipes)
        _tunnels.callback(tunnel.kill)
        if not tunnel.stdout.readline():
            raise Failure(f"{failed}: {tunnel.communicate()[1].strip()}")

    def _call(self, method: str, path: str, body: object = None, tolerate: int = 0) -> bytes | None:
        """None for the status `tolerate`."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection("docker")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(300)
        try:
            connection.sock.connect(self._socket)
            connection.request(method, path, data, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Failure(f"error during connect to host [{self._address}]: {error}") from None
        finally:
            connection.close()
        if response.status == tolerate:
            return None
        if response.status >= 400:
            raise Failure(f"Error response from daemon: {json.loads(answer)['message']}")
        return answer

    def inspect(self, name: str) -> dict[str, Any] | None:
        return json.loads(self._call("GET", f"/containers/{name}/json", tolerate=404) or "null")

    def is_running(self, name: str) -> bool:
        found = self.inspect(name)
        return bool(found and found["State"]["Running"])

    def create(self, name: str, spec: dict[str, Any]) -> None:
        try:
            self._call("POST", f"/containers/create?name={name}", spec)
        except Failure as error:
            raise Failure(f"Failed to create [{name}] container on host [{self._address}]: {error}") from None

    def start(self, name: str) -> None:
        log.info(f"Starting container [{name}] on host [{self._address}], try #1")
        try:
            self._call("POST", f"/containers/{name}/start")
        except Failure as error:
            raise Failure(f"Failed to start [{name}] container on host [{self._address}]: {error}") from None

    def run(self, name: str, spec: dict[str, Any], plane: str = "etcd") -> None:
        """A stopped container of that name is started as it is, whatever `spec` says."""
        found = self.inspect(name)
        if found and found["State"]["Running"]:
            if all(found["Config"][key] == spec[key] for key in ("Image", "Entrypoint", "Cmd") if key in spec):
                return
            self.remove(name)
            found = None
        if found:
            log.info(f"[{plane}] Starting stopped container [{name}] on host [{self._address}]")
        else:
            self.create(name, spec)
        self.start(name)
        log.info(f"[{plane}] Successfully started [{name}] container on host [{self._address}]")

    def stop(self, name: str) -> None:
        log.info(f"Stopping container [{name}] on host [{self._address}] with stopTimeoutDuration [1s], try #1")
        self._call("POST", f"/containers/{name}/stop?t=1")

    def wait(self, name: str) -> int:
        log.info(f"Waiting for [{name}] container to exit on host [{self._address}]")
        return json.loads(self._call("POST", f"/containers/{name}/wait"))["StatusCode"]

    def remove(self, name: str) -> None:
        if self._call("DELETE", f"/containers/{name}?force=1&v=1", tolerate=404) is not None:
            log.info(f"[remove/{name}] Successfully removed container on host [{self._address}]")

    def logs(self, name: str, lines: int = 1) -> tuple[str, str]:
        """The last lines, split into standard output and standard error."""
        stream = io.BytesIO(self._call("GET", f"/containers/{name}/logs?stdout=1&stderr=1&tail={lines}"))
        texts = {1: "", 2: ""}
        while header := stream.read(8):
            descriptor, length = struct.unpack(">BxxxI", header)
            texts[descriptor] += stream.read(length).decode(errors="replace")
        return texts[1], texts[2]

    def run_once(self, name: str, spec: dict[str, Any], plane: str = "etcd", lines: int = 1) -> tuple[int, str]:
        """In a new container, which is then removed. Returns its status and the end of its standard error."""
        self.remove(name)
        self.run(name, spec, plane)
        status, (_, errors) = self.wait(name), self.logs(name, lines)
        self.remove(name)
        return status, errors

    def read_file(self, name: str, path: str) -> bytes:
        with tarfile.open(fileobj=io.BytesIO(self._call("GET", f"/containers/{name}/archive?path={path}"))) as archive:
            return archive.extractfile(archive.next()).read()

    def write_file(self, name: str, path: str, content: bytes) -> None:
        folder, _, file = path.rpartition("/")
        entry, buffer = tarfile.TarInfo(file), io.BytesIO()
        entry.size, entry.mode = len(content), 0o600
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            archive.addfile(entry, io.BytesIO(content))
        self._call("PUT", f"/containers/{name}/archive?path={folder}", buffer.getvalue())
