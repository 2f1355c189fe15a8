"""Store a file, in parts if it is large, and prove that it arrived."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from .._errors import LifeboatError
from .._types import Json, Progress
from . import documents, metadata, reading
from .client import Client, Payload, Request
from .meter import Meter
from .refusals import Refusal
from .transport import CHUNK

PART_SIZE = 16 << 20
_MAX_PARTS = 10_000
_ABORT_TIMEOUT = 5.0


def object_headers(user_metadata: Json, sha256: str) -> dict[str, str]:
    return {
        "content-type": "application/octet-stream",
        **metadata.to_headers({**user_metadata, metadata.SHA256: sha256}),
    }


def upload(client: Client, path: str, key: str, user_metadata: Json, progress: Progress) -> Json:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        meter = Meter(progress, "uploaded", size)
        sha256, parts = _split(file, size, Meter(progress, "hashed", size), meter)
        headers = object_headers(user_metadata, sha256)
        if len(parts) == 1:
            client.call(Request("PUT", key, headers=headers, payload=parts[0]), meter.position)
        else:
            _upload_parts(client, key, headers, parts, meter)
    _confirm(client, key, sha256, size, progress)
    return {"sha256": sha256, "size": size}


def _split(file: BinaryIO, size: int, hashed: Meter, sent: Meter) -> tuple[str, list[Payload]]:
    """Hash the whole and each part in one pass, so that the server refuses a part that has changed since."""
    whole, parts = hashlib.sha256(), []
    part_size = max(PART_SIZE, -(-size // _MAX_PARTS))
    for start in range(0, max(size, 1), part_size):
        end = min(start + part_size, size)
        sha256, md5 = hashlib.sha256(), hashlib.md5(usedforsecurity=False)
        for chunk in _chunks(file, start, end, hashed):
            for digest in (whole, sha256, md5):
                digest.update(chunk)
        chunks = functools.partial(_chunks, file, start, end, sent)
        parts.append(Payload(end - start, sha256.hexdigest(), md5.digest(), chunks))
    return whole.hexdigest(), parts


def _chunks(file: BinaryIO, start: int, end: int, meter: Meter) -> Iterator[bytes]:
    while start < end:
        chunk = os.pread(file.fileno(), min(CHUNK, end - start), start)
        if not chunk:
            raise LifeboatError(f"{file.name} shrank while it was uploaded.", "Run again.", "s3_corrupt")
        yield chunk
        start += len(chunk)
        meter.reach(start)


def _upload_parts(client: Client, key: str, headers: dict[str, str], parts: list[Payload], meter: Meter) -> None:
    begin = Request("POST", key, {"uploads": ""}, headers, expects="InitiateMultipartUploadResult")
    upload_id = client.call(begin).document.findtext("UploadId")
    if not upload_id:
        raise client.not_s3(begin, "no upload id")
    try:
        etags = []
        for number, part in enumerate(parts, 1):
            request = Request("PUT", key, {"partNumber": str(number), "uploadId": upload_id}, payload=part)
            etags.append(client.call(request, meter.position).headers.get("etag", ""))
        _complete(client, key, upload_id, etags)
    except BaseException:
        # Parts that are left behind cost money, and no listing shows them.
        hasty = Client(
            replace(client.settings, region=client.region, timeout=min(client.settings.timeout, _ABORT_TIMEOUT))
        )
        with contextlib.suppress(LifeboatError):
            hasty.call(Request("DELETE", key, {"uploadId": upload_id}))
        raise


def _complete(client: Client, key: str, upload_id: str, etags: list[str]) -> None:
    headers, payload = {"content-type": "application/xml"}, Payload.of(documents.completion(etags))
    try:
        client.call(Request("POST", key, {"uploadId": upload_id}, headers, payload, "CompleteMultipartUploadResult"))
    except Refusal as error:
        # An earlier try may have succeeded and lost its answer. Reading the object back settles that.
        if error.answer.name != "NoSuchUpload":
            raise


def _confirm(client: Client, key: str, sha256: str, size: int, progress: Progress) -> None:
    try:
        found = reading.describe(client, key)
        if found["size"] == size and reading.stream(client, key, found, len, progress, "verified") == sha256:
            return
        problem = "differs from the file that was uploaded"
    except LifeboatError as error:
        if error.code != "snapshot_missing":
            message = f"The upload could not be confirmed. {error.message}"
            raise LifeboatError(message, error.fix, error.code) from None
        problem = "is not there after its upload"
    raise LifeboatError(
        f"{client.url(key)} {problem}.", "Check that nothing else writes to this prefix, and run again.", "s3_corrupt"
    )
