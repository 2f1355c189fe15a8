"""This host's API server, reached through this host's kubectl."""

from __future__ import annotations

from .._errors import LifeboatError
from .._host import commands
from .._types import Json


def problem(apiserver: Json) -> str | None:
    """Say why the API server cannot be asked at all."""
    if not commands.which("kubectl"):
        return "This host has no kubectl."
    try:
        with open(apiserver["kubeconfig"], "rb"):
            return None
    except OSError as error:
        return f"Cannot read {apiserver['kubeconfig']}: {error.strerror}."


def get(apiserver: Json, path: str, timeout: int = 10) -> str:
    if reason := problem(apiserver):
        raise LifeboatError(reason)
    options = [
        f"--kubeconfig={apiserver['kubeconfig']}",
        f"--server={apiserver['url']}",
        f"--request-timeout={timeout}s",
    ]
    return commands.run(["kubectl", "get", f"--raw={path}", *options], timeout=timeout + 5)
