"""Signed requests to one bucket, in the right region."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote
from xml.etree.ElementTree import Element

from .._errors import LifeboatError
from . import documents, refusals, signing, transport
from .endpoint import DEFAULT_REGION
from .failures import invalid, persist
from .instance_profile import InstanceProfile
from .refusals import Refusal
from .settings import REGION, Settings
from .transport import Response, Route

_LONGEST_SILENCE = 30.0
# A page of 1,000 keys, each of 1,024 bytes and URL-encoded, stays well below this.
_MAX_DOCUMENT = 8 << 20
_MAX_ERROR = 1 << 16
_ACTIONS = {
    "HEAD": ("read", "s3:GetObject"),
    "GET": ("read", "s3:GetObject"),
    "PUT": ("write", "s3:PutObject"),
    "POST": ("write", "s3:PutObject"),
    "DELETE": ("delete", "s3:DeleteObject"),
}


@dataclass(frozen=True)
class Payload:
    size: int
    sha256: str
    md5: bytes
    # Called anew for each try.
    chunks: Callable[[], Iterable[bytes]]

    @classmethod
    def of(cls, data: bytes) -> Payload:
        md5 = hashlib.md5(data, usedforsecurity=False).digest()
        return cls(len(data), hashlib.sha256(data).hexdigest(), md5, lambda: [data])


@dataclass(frozen=True)
class Request:
    method: str
    # None for the bucket itself.
    key: str | None
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    payload: Payload | None = None
    # The root element of a good answer, if that is XML.
    expects: str = ""

    def __post_init__(self) -> None:
        # Such a key would address the bucket itself, or be rewritten on the way.
        if self.key is not None and (not self.key.strip("/ ") or {".", ".."} & set(self.key.split("/"))):
            raise invalid(f"{self.key!r} is not an object's key.", "Name an object, without . or .. in its path.")


@dataclass(frozen=True)
class Reply:
    headers: dict[str, str]
    document: Element


class Client:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.region = settings.region
        self.clock_skew: int | None = None
        self._profile = InstanceProfile() if settings.instance_profile and not settings.keys else None

    def url(self, key: str) -> str:
        return f"s3://{self.settings.bucket}/{key}"

    def route(self) -> Route:
        target, proxy = self.settings.route(self.region or DEFAULT_REGION)
        return Route(target, proxy, self.settings.tls, min(self.settings.timeout, _LONGEST_SILENCE))

    def not_s3(self, request: Request, what: str) -> LifeboatError:
        return refusals.not_s3(self.route(), self._describe(request)[0], what)

    def call(self, request: Request, position: Callable[[], int] = lambda: 0) -> Reply:
        """Try until the request succeeds, fails for good, or the timeout has passed without progress."""
        return persist(lambda: self.attempt(request), self.settings.timeout, position)

    def attempt(self, request: Request) -> Reply:
        if not self.region:
            self.region = self._find_region()
        try:
            return self._reply(request)
        except Refusal as error:
            # A key that may not ask for the bucket's location learns it here.
            if self.settings.region or error.code != "s3_region" or error.answer.region in ("", self.region):
                raise
            self.region = error.answer.region
        return self._reply(request)

    @contextlib.contextmanager
    def open(self, request: Request) -> Iterator[Response]:
        """One try. Yields a good answer, with its body unread."""
        route, payload = self.route(), request.payload
        bucket = [self.settings.bucket] if self.settings.lookup == "path" else []
        target = quote("/".join(["", *bucket, request.key or ""]), errors="surrogateescape")
        if request.query:
            target += "?" + signing.encode_query(request.query)
        headers = {"host": route.target.authority, **request.headers}
        if payload:
            # A bucket with Object Lock refuses a write without it.
            headers["content-md5"] = base64.b64encode(payload.md5).decode()
        if keys := self._keys():
            sha256 = payload.sha256 if payload else signing.EMPTY_SHA256
            region = self.region or DEFAULT_REGION
            headers = signing.sign(keys, region, request.method, target, headers, sha256, time.time())
        if request.method in ("PUT", "POST"):
            headers["content-length"] = str(payload.size if payload else 0)
        with transport.exchange(route, request.method, target, headers, payload.chunks() if payload else ()) as answer:
            self.clock_skew = refusals.clock_skew(answer)
            if answer.status // 100 != 2:
                raise self._explain(request, answer, answer.read(_MAX_ERROR))
            yield answer

    def _reply(self, request: Request) -> Reply:
        with self.open(request) as response:
            body = response.read(_MAX_DOCUMENT)
            document = documents.parse(body)
            # CompleteMultipartUpload sends its 200 first, and fails later.
            if document.tag == "Error":
                raise self._explain(request, response, body)
            if request.expects and document.tag != request.expects:
                # Without a length, an answer that was cut short looks like a whole one.
                if request.method == "POST" and not document.tag and "x-amz-request-id" in response.headers:
                    raise response.route.cut()
                raise self.not_s3(request, "an unexpected document")
            return Reply(response.headers, document)

    def _find_region(self) -> str:
        try:
            document = self._reply(Request("GET", None, {"location": ""})).document
        except Refusal as error:
            # Any real trouble shows again in the request that follows.
            return error.answer.region or DEFAULT_REGION
        region = (document.text or "").strip() if document.tag == "LocationConstraint" else ""
        if not REGION.fullmatch(region):
            return DEFAULT_REGION
        return "eu-west-1" if region == "EU" else region

    def _keys(self) -> signing.Keys | None:
        return self._profile.keys() if self._profile else self.settings.keys

    def _describe(self, request: Request) -> tuple[str, str]:
        if request.key is None:
            return f"list {self.url(request.query.get('prefix', self.settings.folder))}", "s3:ListBucket"
        verb, permission = _ACTIONS[request.method]
        return f"{verb} {self.url(request.key)}", permission

    def _explain(self, request: Request, response: Response, body: bytes) -> LifeboatError:
        keys, (action, permission) = self._keys(), self._describe(request)
        return refusals.explain(
            refusals.read(response, body, keys),
            response.route,
            action=action,
            permission=permission,
            region=self.region or DEFAULT_REGION,
            signed=keys is not None,
        )
