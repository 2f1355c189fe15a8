"""A folder in an S3 bucket. Network and server failures are LifeboatError; those of local files stay OSError."""

from __future__ import annotations

import contextlib
import io
import os
import tempfile
import time

from .._errors import LifeboatError
from .._host import files
from .._types import Json, Progress
from .._units import size_text, time_text
from . import documents, listing, reading, writing
from .client import Client, Payload, Request
from .refusals import Refusal
from .settings import folder as as_folder
from .settings import parse


class Bucket:
    def __init__(self, settings: Json) -> None:
        self.client = Client(parse(settings))

    def key(self, name: str) -> str:
        return self.client.settings.folder + name.lstrip("/")

    def url(self, key: str) -> str:
        return self.client.url(key)

    def list(self, folder: str | None = None) -> list[Json]:
        """The objects under prefix, or under another folder of the bucket. Each name is relative to that folder."""
        return listing.objects(self.client, self.key("") if folder is None else as_folder(folder))

    def head(self, key: str) -> Json | None:
        try:
            return reading.describe(self.client, key)
        except LifeboatError as error:
            if error.code == "snapshot_missing":
                return None
            raise

    def upload(self, path: str, key: str, metadata: Json, progress: Progress) -> Json:
        return writing.upload(self.client, path, key, metadata, progress)

    def download(self, key: str, path: str, progress: Progress, max_size: int | None = None) -> Json:
        found = reading.describe(self.client, key)
        self._limit(key, found, max_size)
        path = os.path.abspath(path)
        descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".lifeboat-")
        try:
            with open(descriptor, "wb") as file:
                sha256 = reading.stream(self.client, key, found, file.write, progress, "downloaded")
                file.flush()
                os.fsync(descriptor)
            files.rename(temporary, path)
        finally:
            files.remove(temporary)
        return {"sha256": sha256, **found}

    def put_bytes(self, key: str, data: bytes) -> None:
        payload = Payload.of(data)
        self.client.call(Request("PUT", key, headers=writing.object_headers({}, payload.sha256), payload=payload))

    def get_bytes(self, key: str, limit: int) -> bytes | None:
        """None if there is no such object. Raises snapshot_too_large above the limit."""
        found = self.head(key)
        return None if found is None else self._get(key, found, limit)

    def get_listed(self, entry: Json, limit: int) -> bytes:
        """An entry of `list`, in one request."""
        return self._get(entry["key"], {**entry, "metadata": {}}, limit)

    def _get(self, key: str, found: Json, limit: int) -> bytes:
        self._limit(key, found, limit)
        buffer = io.BytesIO()
        reading.stream(self.client, key, found, buffer.write, lambda _: None, "read")
        return buffer.getvalue()

    def lock_on(self, key: str) -> str | None:
        """Name the Object Lock that is in force. S3 shows one only to a key that may ask for it."""
        try:
            headers = self.client.call(Request("HEAD", key)).headers
        except Refusal:
            # This tells an object that has gone from a refusal, and explains the refusal.
            self.head(key)
            return None
        if headers.get("x-amz-object-lock-legal-hold", "").upper() == "ON":
            return "a legal hold"
        with contextlib.suppress(ValueError):
            until = documents.iso_time(headers.get("x-amz-object-lock-retain-until-date", ""))
            if until >= int(time.time()) - (self.client.clock_skew or 0):
                return f"Object Lock until {time_text(until)}"
        return None

    def delete(self, key: str) -> bool:
        """Return whether the bucket keeps it as an earlier version. An object that is already gone is no error."""
        try:
            return self.client.call(Request("DELETE", key)).headers.get("x-amz-delete-marker", "").lower() == "true"
        except LifeboatError as error:
            if error.code != "snapshot_missing":
                raise
        return False

    def _limit(self, key: str, found: Json, limit: int | None) -> None:
        if limit is not None and found["size"] > limit:
            raise LifeboatError(
                f"{self.url(key)} has {size_text(found['size'])}, over the limit of {size_text(limit)}.",
                "Check that this is the right object.",
                "snapshot_too_large",
            )
