"""The Kubernetes API as plain JSON, with paged lists and retries that end. Safe to share between threads."""

from __future__ import annotations

import contextlib
import json
import random
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import urlencode

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json
from . import connection

T = TypeVar("T")
R = TypeVar("R")

WORKERS = 16
PAGE_SIZE = 500
# The user agent, and so the name in managedFields.
MANAGER = "lifeboat"
MERGE_PATCH = "application/merge-patch+json"
_JSON = "application/json"
_METADATA_ONLY = f"{_JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{_JSON}"
_TRANSIENT = (429, 502, 503, 504)
# A wrong address is reported soon. An API server that has answered before gets the whole deadline.
_FIRST_CONTACT = 5


class ApiError(LifeboatError):
    """status is 0 if there was no answer."""

    def __init__(self, status: int, message: str) -> None:
        if status in (401, 403):
            super().__init__(message, "Use a cluster administrator's credentials.", "api_denied")
        elif not status or status in _TRANSIENT:
            super().__init__(message, "Check the API server and the kubeconfig's address.", "api_unreachable")
        else:
            super().__init__(message, "Correct what the API server reports.")
        self.status = status


def _refusal(method: str, path: str, status: int, body: bytes) -> ApiError:
    reason = ""
    with contextlib.suppress(ValueError, LookupError, TypeError):
        reason = str(json.loads(body)["message"])
    return ApiError(status, f"{method} {path}: {status} {reason[:600]}".strip())


def _may_pass(status: int, body: bytes) -> bool:
    if status == 500:
        return b"etcdserver: leader changed" in body or b"etcdserver: request timed out" in body
    # A cache that cannot be filled answers 429 for ever, and quotes the cause.
    is_lasting = b"conversion webhook" in body or b"invalid group/version" in body
    return (not status or status in _TRANSIENT) and not is_lasting


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """After an error, what has not begun is dropped."""
    pool = ThreadPoolExecutor(max_workers=WORKERS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


class Api:
    """timeout is how long one request is retried for. Every failure is an ApiError."""

    def __init__(self, options: Json, timeout: float = 300) -> None:
        self.configuration = connection.configure(options)
        from kubernetes.client import rest

        self.timeout = timeout
        self.configuration.connection_pool_maxsize = WORKERS
        self._pool = rest.RESTClientObject(self.configuration).pool_manager
        self._has_answered = False

    def _once(self, method: str, url: str, body: bytes | None, headers: Json) -> tuple[int, bytes, float]:
        """Returns the status, the body, and the pause that the server asks for."""
        import urllib3

        token = connection.authorization(self.configuration)
        limits = urllib3.Timeout(connect=5, read=min(max(self.timeout, 10), 75))
        headers = {**headers, "User-Agent": MANAGER, **({"Authorization": token} if token else {})}
        try:
            response = self._pool.request(method, url, body=body, headers=headers, timeout=limits, retries=False)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            return 0, json.dumps({"message": f"no answer from {self.configuration.host}: {error}"}).encode(), 0
        self._has_answered = True
        pause = response.headers.get("Retry-After", "")
        return response.status, response.data, min(int(pause), 10) if pause.isdecimal() else 0

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Json | None = None,
        content_type: str = _JSON,
        accept: str = _JSON,
        timeout: float | None = None,
    ) -> bytes:
        """A POST that is retried may find its own object, and fail with 409."""
        parameters = urlencode({name: value for name, value in (query or {}).items() if value is not None})
        url = f"{self.configuration.host.rstrip('/')}{path}{'?' if parameters else ''}{parameters}"
        data = None if body is None else json.dumps(body).encode()
        started, pause = time.monotonic(), 0.1
        while True:
            status, answer, asked = self._once(method, url, data, {"Accept": accept, "Content-Type": content_type})
            if 200 <= status < 300:
                return answer
            allowed = self.timeout if timeout is None else timeout
            allowed = allowed if self._has_answered else min(allowed, _FIRST_CONTACT)
            if not _may_pass(status, answer) or time.monotonic() - started >= allowed:
                raise _refusal(method, path, status, answer)
            time.sleep(max(asked, pause * random.uniform(0.5, 1.5)))
            pause = min(pause * 2, 3)

    def request(self, method: str, path: str, body: Any = None, **options: Any) -> Json:
        try:
            return dict(json.loads(self.send(method, path, body, **options)))
        except (ValueError, TypeError):
            raise ApiError(0, f"What answers at {self.configuration.host} is not a Kubernetes API.") from None

    def get(self, path: str) -> Json | None:
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
        return None

    def pages(
        self, path: str, *, labels: str | None = None, fields: str | None = None, metadata_only: bool = False
    ) -> Iterator[list[Json]]:
        """Of a resource that is not served, there are none. Items may lack `kind` and `apiVersion`."""
        query: Json = {"limit": PAGE_SIZE, "labelSelector": labels, "fieldSelector": fields}
        accept = _METADATA_ONLY if metadata_only else _JSON
        seen: set[str] = set()
        advanced, restarted = time.monotonic(), False
        while True:
            try:
                page = self.request("GET", path, query=query, accept=accept)
            except ApiError as error:
                if error.status == 404:
                    return
                # A slow reader's revision was compacted. Start again, without repeating any.
                is_stuck = time.monotonic() - advanced > self.timeout
                if error.status != 410 or not query.pop("continue", None) or (restarted and is_stuck):
                    raise
                restarted = True
                continue
            fresh = [item for item in page.get("items") or [] if item["metadata"].get("uid") not in seen]
            seen.update(filter(None, (item["metadata"].get("uid") for item in fresh)))
            yield fresh
            if fresh:
                advanced = time.monotonic()
            if not (token := page.get("metadata", {}).get("continue")):
                return
            query["continue"] = token

    def items(
        self, path: str, *, labels: str | None = None, fields: str | None = None, metadata_only: bool = False
    ) -> Iterator[Json]:
        return (
            item
            for page in self.pages(path, labels=labels, fields=fields, metadata_only=metadata_only)
            for item in page
        )

    def patch(self, path: str, changes: Json) -> Json:
        return self.request("PATCH", path, changes, content_type=MERGE_PATCH)

    def delete(self, path: str, options: Json | None = None) -> bool:
        """Returns whether it was there."""
        try:
            self.send("DELETE", path, options)
        except ApiError as error:
            if error.status != 404:
                raise
            return False
        return True

    def update(self, path: str, change: Callable[[Json], Json | None], known: Json | None = None) -> Json | None:
        """Read, change and write until there is no conflict. change gives None to leave it. None if it has gone."""
        deadline = time.monotonic() + self.timeout
        while current := known or self.get(path):
            if (changed := change(current)) is None:
                return current
            try:
                return self.request("PUT", path, changed)
            except ApiError as error:
                if error.status not in (404, 409) or time.monotonic() >= deadline:
                    raise
            known = None
            time.sleep(random.uniform(0, 0.1))
        return None
