"""This host's API server, reached through this host's kubectl."""

from __future__ import annotations

from collections.abc import Sequence

from .._errors import LifeboatError
from .._host import commands
from .._types import Json


def _command(apiserver: Json) -> list[str] | None:
    """A distribution's own comes first."""
    candidates = [*apiserver.get("kubectl", []), ["kubectl"]]
    return next((list(each) for each in candidates if commands.which(each[0])), None)


def problem(apiserver: Json) -> str | None:
    """Say why the API server cannot be asked at all."""
    if not _command(apiserver):
        return "This host has no kubectl."
    try:
        with open(apiserver["kubeconfig"], "rb"):
            return None
    except OSError as error:
        return f"Cannot read {apiserver['kubeconfig']}: {error.strerror}."


def _run(apiserver: Json, words: list[str], timeout: int, names: Sequence[str] = ()) -> str:
    if reason := problem(apiserver):
        raise LifeboatError(reason)
    options = [
        f"--kubeconfig={apiserver.get('kubeconfig_in_container') or apiserver['kubeconfig']}",
        f"--request-timeout={timeout}s",
    ]
    if apiserver["url"]:
        options.append(f"--server={apiserver['url']}")
    argv = [*(_command(apiserver) or []), *words, *options, *(["--", *names] if names else [])]
    return commands.run(argv, timeout=timeout + 5 + len(names), env=apiserver.get("kubectl_environment"))


def get(apiserver: Json, path: str, timeout: int = 10) -> str:
    return _run(apiserver, ["get", f"--raw={path}"], timeout)


def delete_nodes(apiserver: Json, names: list[str]) -> None:
    _run(apiserver, ["delete", "node", "--ignore-not-found", "--wait=false"], 30, names)
