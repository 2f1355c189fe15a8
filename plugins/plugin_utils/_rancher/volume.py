"""Copying a file from the operator's volume, with `cat` in its pod. The client's own exec has no deadline."""

from __future__ import annotations

import contextlib
import json
import ssl
from typing import Any, BinaryIO
from urllib.parse import urlencode, urlsplit

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json
from .._kube import connection
from .._kube.api import Api
from .._kube.resources import PODS
from . import operator
from .archive.members import too_large

_SILENCE = 30
_OUTPUT, _ERRORS, _STATUS = b"\1", b"\2", b"\3"


def _unverified(cause: str) -> LifeboatError:
    fix = "Allow pods/exec, give a copy as lifeboat_backup=controller:PATH, or accept archive_unverified."
    return LifeboatError(f"The operator's volume cannot be read from here: {cause}.", fix, "archive_unverified")


def _options(configuration: Any) -> Json:
    tls = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    # Clusters' own CAs often lack extensions that the strict mode wants.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not configuration.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if configuration.cert_file:
        tls.load_cert_chain(configuration.cert_file, configuration.key_file)
    name = getattr(configuration, "tls_server_name", None)
    token, proxy = connection.authorization(configuration), urlsplit(configuration.proxy or "")
    return {
        "sslopt": {"context": tls, **({"server_hostname": name} if name else {})},
        "header": {"Authorization": token} if token else {},
        "subprotocols": ["v4.channel.k8s.io"],
        "redirect_limit": 0,
        "suppress_origin": True,
        "http_proxy_host": proxy.hostname,
        "http_proxy_port": proxy.port or 80,
        "http_no_proxy": None if proxy.hostname else ["*"],
    }


def _receive(socket: Any, file: BinaryIO, limit: int) -> tuple[bytes, bytes]:
    """Returns the command's errors, and the API's verdict."""
    texts = {_ERRORS: b"", _STATUS: b""}
    while not texts[_STATUS] and (frame := socket.recv()):
        channel, data = frame[:1], frame[1:]
        if channel == _OUTPUT:
            file.write(data)
            if file.tell() > limit:
                raise too_large(limit)
        elif channel in texts:
            texts[channel] = (texts[channel] + data)[:4096]
    return texts[_ERRORS], texts[_STATUS]


def copy(api: Api, filename: str, path: str, limit: int) -> None:
    """Raises LifeboatError."""
    import websocket  # It comes with the kubernetes client.

    if not (pod := operator.pod(api)):
        raise _unverified("it has no pod")
    command = ["cat", f"{operator.VOLUME}/{filename}"]
    query = {"container": pod["spec"]["containers"][0]["name"], "command": command, "stdout": "true", "stderr": "true"}
    url = (
        f"ws{api.configuration.host.rstrip('/').removeprefix('http')}{PODS.path_of(pod)}/exec?{urlencode(query, True)}"
    )
    try:
        socket = websocket.create_connection(url, min(api.timeout, _SILENCE), **_options(api.configuration))
        with contextlib.closing(socket), open(path, "wb") as file:
            errors, status = _receive(socket, file, limit)
        verdict = json.loads(status or "{}")
    except (websocket.WebSocketException, OSError, ValueError) as error:
        raise _unverified(f"exec failed ({getattr(error, 'status_code', None) or type(error).__name__})") from None
    if errors.startswith(b"cat:") and b"No such file" in errors:
        fix = f"See `kubectl -n {operator.NAMESPACE} exec {pod['metadata']['name']} -- ls {operator.VOLUME}`."
        raise LifeboatError(f"The operator's volume has no {filename}.", fix, "archive_missing")
    if verdict.get("status") != "Success":
        raise _unverified(str(verdict.get("message") or "the transfer broke off")[:200])
