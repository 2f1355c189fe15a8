"""A raw JSON client for the Kubernetes API, with one kept-alive connection per thread."""

from __future__ import annotations

import http.client
import json
import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from tests.lab.errors import LabError

Json = dict[str, Any]

_PATCHES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}


class ApiError(LabError):
    def __init__(self, status: int, body: str) -> None:
        try:
            answer = json.loads(body)
        except ValueError:
            answer = {}
        self.status = status
        self.reason = answer.get("reason", "")
        super().__init__(answer.get("message") or body.strip() or f"HTTP {status}")


def prefix(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def path(api_version: str, plural: str, name: str = "", namespace: str = "") -> str:
    parts = [prefix(api_version), *(["namespaces", namespace] if namespace else []), plural, quote(name)]
    return "/".join(part for part in parts if part)


class Api:
    """Reads, patches and deletions take a path such as /api/v1/namespaces/default. Writes take the object."""

    def __init__(self, port: int, context: ssl.SSLContext) -> None:
        self._port = port
        self._context = context
        self._connections: dict[threading.Thread, http.client.HTTPSConnection] = {}
        self._lock = threading.Lock()
        self._kinds: dict[tuple[str, str], Json] = {}

    def get(self, where: str, **query: object) -> Json:
        return self.request("GET", where, **query)

    def find(self, where: str) -> Json | None:
        """Like `get`, but None for what does not exist."""
        try:
            return self.get(where)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, where: str, **query: object) -> Sequence[Json]:
        """Each item has its apiVersion and kind, which lists of built-in types leave out."""
        answer = self.get(where, **query)
        types = {"apiVersion": answer["apiVersion"], "kind": answer["kind"].removesuffix("List")}
        return [{**types, **item} for item in answer["items"] or []]

    def watch(self, where: str) -> Iterator[Json]:
        """An event for each object that exists, then one for each change, until the server hangs up."""
        connection = http.client.HTTPSConnection("127.0.0.1", self._port, context=self._context)
        try:
            connection.request("GET", f"{where}?watch=true")
            yield from map(json.loads, connection.getresponse())
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise LabError(f"watching {where}: {error!r}") from error
        finally:
            connection.close()

    def create(self, body: Json) -> Json:
        return self.request("POST", self.path_of(body).rpartition("/")[0], body)

    def replace(self, body: Json, subresource: str = "") -> Json:
        return self.request("PUT", f"{self.path_of(body)}/{subresource}".rstrip("/"), body)

    def apply(self, body: Json, manager: str = "lab") -> Json:
        """Server-side and forced. For a CRD, it also waits until the kind is served."""
        kind = "application/apply-patch+yaml"
        result = self.request("PATCH", self.path_of(body), body, kind, fieldManager=manager, force="true")
        if body["kind"] == "CustomResourceDefinition":
            spec = body["spec"]
            for version in spec["versions"]:
                if version["served"]:
                    self.resource(f"{spec['group']}/{version['name']}", spec["names"]["kind"], timeout=60)
        return result

    def patch(self, where: str, body: object, kind: str = "merge") -> Json:
        return self.request("PATCH", where, body, _PATCHES[kind])

    def delete(self, where: str, **options: object) -> bool:
        """False if it was not there. `options` are DeleteOptions."""
        try:
            self.request("DELETE", where, options or None)
        except ApiError as error:
            if error.status != 404:
                raise
            return False
        return True

    def path_of(self, body: Json) -> str:
        resource, metadata = self.resource(body["apiVersion"], body["kind"]), body["metadata"]
        namespace = metadata.get("namespace", "default") if resource["namespaced"] else ""
        return path(body["apiVersion"], resource["name"], metadata.get("name", "-"), namespace)

    def resources(self, api_version: str) -> Sequence[Json]:
        """Discovery, without subresources. Empty for a version that is not served."""
        found = self.find(prefix(api_version)) or {}
        return [resource for resource in found.get("resources") or [] if "/" not in resource["name"]]

    def resource(self, api_version: str, kind: str, timeout: float | None = None) -> Json:
        """A kind's discovery entry. With `timeout` it is asked for afresh, since a new CRD takes a moment."""
        if timeout is None and (known := self._kinds.get((api_version, kind))):
            return known
        deadline = time.monotonic() + (10 if timeout is None else timeout)
        while True:
            found = {(api_version, resource["kind"]): resource for resource in self.resources(api_version)}
            self._kinds.update(found)
            if (api_version, kind) in found:
                return found[api_version, kind]
            if time.monotonic() >= deadline:
                raise ApiError(404, f'no matches for kind "{kind}" in version "{api_version}"')
            time.sleep(0.05)

    def request(
        self, method: str, where: str, body: object = None, content_type: str = "application/json", /, **query: object
    ) -> Json:
        answer: Json = json.loads(self.text(method, where, body, content_type, **query))
        return answer

    def text(
        self, method: str, where: str, body: object = None, content_type: str = "application/json", /, **query: object
    ) -> str:
        target = f"{where}?{urlencode(query)}" if query else where
        data = None if body is None else json.dumps(body).encode()
        for _ in range(150):
            status, answer = self._exchange(method, target, data, content_type)
            # A new CRD answers 429 while its cache fills.
            if status != 429:
                break
            time.sleep(0.1)
        if status >= 300:
            raise ApiError(status, answer)
        return answer

    def close(self) -> None:
        with self._lock:
            while self._connections:
                self._connections.popitem()[1].close()

    def _exchange(self, method: str, target: str, data: bytes | None, content_type: str) -> tuple[int, str]:
        connection = self._connection()
        while True:
            reused = connection.sock is not None
            try:
                connection.request(method, target, data, {"Content-Type": content_type})
                response = connection.getresponse()
                return response.status, response.read().decode()
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                # The server closes idle connections.
                if not reused or not isinstance(error, (ConnectionError, ssl.SSLError)):
                    raise LabError(f"{method} {target}: {error!r}") from error

    def _connection(self) -> http.client.HTTPSConnection:
        thread = threading.current_thread()
        with self._lock:
            if thread not in self._connections:
                for ended in [other for other in self._connections if not other.is_alive()]:
                    self._connections.pop(ended).close()
                self._connections[thread] = http.client.HTTPSConnection(
                    "127.0.0.1", self._port, timeout=90, context=self._context
                )
            return self._connections[thread]
