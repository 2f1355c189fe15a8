"""Every object in a folder, however many pages that takes."""

from __future__ import annotations

from urllib.parse import unquote_plus
from xml.etree.ElementTree import Element

from .._types import Json
from . import documents
from .client import Client, Request

PAGE_SIZE = 1000


def page_request(folder: str, size: int, token: str = "") -> Request:
    # Encoded, because XML cannot hold every key.
    query = {"list-type": "2", "encoding-type": "url", "prefix": folder, "max-keys": str(size)}
    return Request("GET", None, {**query, "continuation-token": token} if token else query, expects="ListBucketResult")


def objects(client: Client, folder: str) -> list[Json]:
    found: dict[str, Json] = {}
    token, tokens = "", {""}
    while True:
        request = page_request(folder, PAGE_SIZE, token)
        page = client.call(request).document
        try:
            entries = [_entry(each, folder, page.findtext("EncodingType") == "url") for each in page.iter("Contents")]
        except ValueError:
            raise client.not_s3(request, "an object that has no size or time") from None
        found.update((each["key"], each) for each in entries)
        if page.findtext("IsTruncated") != "true":
            return [found[key] for key in sorted(found) if key.startswith(folder) and not key.endswith("/")]
        token = page.findtext("NextContinuationToken", "")
        if token in tokens:
            # Part of a listing would make an old snapshot pass for the latest.
            raise client.not_s3(request, "part of a listing and no way to the rest")
        tokens.add(token)


def _entry(element: Element, folder: str, encoded: bool) -> Json:
    key = element.findtext("Key", "")
    key = unquote_plus(key) if encoded else key
    return {
        "key": key,
        "name": key[len(folder) :],
        "size": int(element.findtext("Size", "")),
        "modified": documents.iso_time(element.findtext("LastModified", "")),
        "etag": element.findtext("ETag", "").strip('"'),
    }
