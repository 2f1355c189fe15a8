"""The few calls of Docker's API that RKE1 needs."""

from __future__ import annotations

import http.client
import json
import socket
from typing import Any

from .._errors import LifeboatError
from .._types import Json
from . import processes

SOCKET = "/var/run/docker.sock"
_FIX = "Look at `systemctl status docker` on this host."


def runs() -> bool:
    """Ask this first: connecting would start a stopped Docker, and with it an etcd that was meant to stay off."""
    return bool(processes.named("dockerd"))


def request(method: str, path: str, socket_path: str = SOCKET) -> Any:
    """Returns None for what does not exist."""
    connection = http.client.HTTPConnection("docker")
    connection.sock = socket.socket(socket.AF_UNIX)
    try:
        connection.sock.settimeout(20)
        connection.sock.connect(socket_path)
        connection.request(method, path)
        response = connection.getresponse()
        body = response.read()
        if response.status >= 400 and response.status != 404:
            raise LifeboatError(f"Docker answers {response.status}: {body[:200].decode(errors='replace')}", _FIX)
        return json.loads(body) if body and response.status != 404 else None
    except PermissionError:
        raise
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise LifeboatError(f"Docker does not answer: {error}.", _FIX) from None
    finally:
        connection.close()


def container(name: str) -> Json | None:
    found: Json | None = request("GET", f"/containers/{name}/json") if runs() else None
    return found


def is_running(found: Json | None) -> bool:
    return bool(found and found["State"]["Running"] and not found["State"].get("Restarting"))


def remove(name: str) -> None:
    request("DELETE", f"/containers/{name}?force=true")
