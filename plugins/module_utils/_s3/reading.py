"""Read an object to its end, across broken connections, and check what arrived."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

from .._errors import LifeboatError
from .._types import Json, Progress
from . import documents, metadata
from .client import Client, Request
from .failures import persist
from .meter import Meter
from .refusals import Refusal
from .transport import Response


def describe(client: Client, key: str) -> Json:
    """Return size, modified, etag and metadata. Raises snapshot_missing if there is no such object."""
    request = Request("HEAD", key)
    try:
        headers = client.call(request).headers
    except Refusal:
        # An answer to HEAD has no body, so it cannot tell a missing object from a missing bucket, or say why it denies.
        client.call(Request("GET", key, headers={"range": "bytes=0-0"}))
        headers = client.call(request).headers
    size, modified = headers.get("content-length", ""), documents.http_time(headers.get("last-modified", ""))
    if not size.isdecimal() or modified is None:
        raise client.not_s3(request, "no size or time")
    return {"size": int(size), "modified": modified, "etag": _etag(headers), "metadata": metadata.from_headers(headers)}


def stream(
    client: Client, key: str, found: Json, write: Callable[[bytes], object], progress: Progress, verb: str
) -> str:
    """Pass each byte of the object that describe found to write, once. Return their SHA-256."""
    digest, meter = hashlib.sha256(), Meter(progress, verb, found["size"])

    def corrupt(problem: str, fix: str) -> LifeboatError:
        return LifeboatError(f"{client.url(key)} {problem}.", fix, "s3_corrupt")

    def attempt() -> None:
        headers = {"if-match": f'"{found["etag"]}"'} if found["etag"] else {}
        if meter.position():
            headers["range"] = f"bytes={meter.position()}-"
        with client.open(Request("GET", key, headers=headers)) as response:
            if _etag(response.headers) not in ("", found["etag"]):
                raise corrupt("was replaced while it was read", "Run again.")
            offset = _start(response)
            if offset is None or offset > meter.position():
                raise corrupt("was sent from the wrong offset", "Check proxy, and run again.")
            for chunk in response.chunks():
                # A server that ignores Range starts over.
                fresh = chunk[meter.position() - offset :]
                offset += len(chunk)
                if offset > found["size"]:
                    raise corrupt(f"is longer than its stated {found['size']} bytes", "Check proxy, and run again.")
                digest.update(fresh)
                write(fresh)
                meter.reach(offset)
                if offset == found["size"]:
                    return
            raise response.route.cut()

    if found["size"]:
        persist(attempt, client.settings.timeout, meter.position)
    recorded = found["metadata"].get(metadata.SHA256)
    if recorded and recorded.lower() != digest.hexdigest():
        raise corrupt(
            f"is damaged: its SHA-256 is {digest.hexdigest()}, but it was uploaded with {recorded[:64]}",
            "Use another copy, and check the storage behind endpoint_url.",
        )
    return digest.hexdigest()


def _etag(headers: dict[str, str]) -> str:
    return headers.get("etag", "").removeprefix("W/").strip('"')


def _start(response: Response) -> int | None:
    if response.status != 206:
        return 0
    first = response.headers.get("content-range", "").removeprefix("bytes ").partition("-")[0]
    return int(first) if first.isdecimal() else None
