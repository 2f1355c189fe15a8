"""Reaching a node's Docker as `rke` does: by SSH from the controller, with cluster.yml's user and key.

A node that Ansible reaches may well be out of `rke`'s reach, which then drops it with a warning and carries on.
"""

from __future__ import annotations

import os
import shlex
import tempfile
import time

from ...module_utils._errors import LifeboatError
from ...module_utils._host import commands, docker, files
from ...module_utils._types import Json
from .._checks.hosts import last_line

_PATIENCE = 20
# `rke` reads no SSH configuration and checks no host key. Nothing secret is sent.
_OPTIONS = (
    *("BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR"),
    *("ConnectTimeout=10", "ExitOnForwardFailure=yes", "PreferredAuthentications=publickey"),
)


def _identity(login: Json, path: str) -> list[str]:
    """A copy, since ssh refuses a key that others may read, and `rke` does not."""
    if login["uses_agent"]:
        return ["-o", "IdentityFile=none"]
    if not (key := login["key"] or files.read_text(login["key_path"])):
        raise LifeboatError(f"its key {login['key_path']} is missing")
    files.write_atomically(path, key.replace("\r\n", "\n").strip().encode() + b"\n")
    if certificate := login["certificate"] or (
        login["certificate_path"] and files.read_text(login["certificate_path"])
    ):
        files.write_atomically(f"{path}-cert.pub", certificate.encode())
    return ["-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none", "-i", path]


def _ssh(login: Json, key_file: str, *words: str) -> list[str]:
    options = [word for option in _OPTIONS for word in ("-o", option)]
    target = ["-p", login["port"], "-l", login["user"], "--", login["address"]]
    return ["ssh", "-F", os.devnull, *options, *_identity(login, key_file), *words, *target]


def _ask_docker(login: Json, folder: str) -> None:
    socket_path, log, through = os.path.join(folder, "docker"), os.path.join(folder, "log"), []
    if login["via"]:
        hop = _ssh(login["via"], os.path.join(folder, "bastion"), "-W", f"[{login['address']}]:{login['port']}")
        through = ["-o", "ProxyCommand=" + shlex.join(hop).replace("%", "%%")]
    argv = _ssh(login, os.path.join(folder, "key"), *through, "-N", "-L", f"{socket_path}:{login['socket']}")
    deadline = time.monotonic() + _PATIENCE
    with commands.started(argv, log) as process:
        while not os.path.exists(socket_path):
            if commands.exit_code(process, 0.05) is not None or time.monotonic() > deadline:
                raise LifeboatError(last_line(files.read_text(log) or "SSH gave no answer"))
        try:
            docker.request("GET", "/version", socket_path)
        except LifeboatError:
            cause = f"Docker is off, {login['user']} may not use {login['socket']}, or sshd forbids forwarding"
            raise LifeboatError(f"SSH works, but {cause}") from None


def problem(login: Json) -> str | None:
    # Ansible's own temporary folder can be too long a path for a socket.
    with tempfile.TemporaryDirectory(prefix="lifeboat-", dir="/tmp") as folder:
        try:
            _ask_docker(login, folder)
        except (LifeboatError, OSError) as error:
            return str(error).rstrip(".")
    return None
