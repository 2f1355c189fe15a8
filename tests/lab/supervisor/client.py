"""HTTPS clients for a supervisor and for the API server."""

from __future__ import annotations

import base64
import hashlib
import http.client
import json
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import pki, tokens


class Refused(OSError):
    """An answer other than success."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def request(
    url: str,
    context: ssl.SSLContext,
    method: str = "GET",
    body: object = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = 10,
) -> bytes:
    parts = urlsplit(url)
    connection = http.client.HTTPSConnection(parts.netloc, context=context, timeout=timeout)
    try:
        payload = None if body is None else json.dumps(body)
        connection.request(method, parts.path, payload, {"Content-Type": "application/json", **(headers or {})})
        response = connection.getresponse()
        content = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise OSError(f'{method.title()} "{url}": {error}') from None
    finally:
        connection.close()
    if response.status >= 300:
        raise Refused(response.status, f"{url}: {response.status} {response.reason}: {content.decode()[:300].strip()}")
    return content


def trusting(ca: bytes | None, client: Path | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca:
        context.load_verify_locations(cadata=ca.decode())
    else:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if client:
        context.load_cert_chain(pki.crt(client), pki.key(client))
    return context


class Supervisor:
    """Fetches the server's CA on trust, and holds it against the token's hash if there is one."""

    def __init__(self, url: str, token: str, user: str, force_user: bool = False) -> None:
        parsed = tokens.parse(token)
        self._url = url.rstrip("/")
        try:
            self.ca = request(f"{self._url}/cacerts", trusting(None), timeout=2)
        except OSError as error:
            raise OSError(f"failed to get CA certs: {error}") from None
        actual = hashlib.sha256(self.ca).hexdigest()
        if parsed.ca_hash not in ("", actual):
            raise Refused(
                0, f"token CA hash does not match the Cluster CA certificate hash: {parsed.ca_hash} != {actual}"
            )
        self._context = trusting(self.ca)
        login = f"{user if force_user else parsed.user or user}:{parsed.password}"
        self._headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}

    def call(self, path: str, body: object = None, timeout: float = 10) -> Any:
        method = "GET" if body is None else "POST"
        return json.loads(request(self._url + path, self._context, method, body, self._headers, timeout))


class Kube:
    def __init__(self, url: str, ca: Path, client: Path) -> None:
        self._url = url
        self._context = trusting(ca.read_bytes(), client)

    def is_ready(self) -> bool:
        return request(f"{self._url}/readyz", self._context, timeout=3) == b"ok"

    def call(self, method: str, path: str, body: object = None) -> Any:
        """Below /api/v1. None if there is no such object."""
        headers = {"Content-Type": "application/strategic-merge-patch+json"} if method == "PATCH" else {}
        try:
            return json.loads(request(f"{self._url}/api/v1/{path}", self._context, method, body, headers, timeout=5))
        except Refused as error:
            if error.status == 404:
                return None
            raise
