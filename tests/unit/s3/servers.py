"""Small loopback servers, and a guard that keeps every test away from other hosts."""

from __future__ import annotations

import contextlib
import os
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._s3 import failures


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr(failures, "_FIRST_PAUSE", 0.01)
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def failure(function, *arguments, **options) -> LifeboatError:
    with pytest.raises(LifeboatError) as caught:
        function(*arguments, **options)
    return caught.value


def codes(result):
    return [each["code"] for each in result["findings"]]


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    # Hang up after this many bytes of the body.
    cut: int | None = None


def error(status, name, message="", more="", **headers):
    return Reply(status, f"<Error><Code>{name}</Code><Message>{message}</Message>{more}</Error>".encode(), headers)


class Handler(BaseHTTPRequestHandler):
    def read_body(self):
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def serve(self):
        self.server.requests.append(self)
        reply = self.server.answer(self)
        if reply is None:
            return
        self.send_response_only(reply.status)
        for name, value in {"content-length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        with contextlib.suppress(ConnectionError):
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(reply.body[: reply.cut])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = do_CONNECT = serve


@contextlib.contextmanager
def serving(answer):
    """`answer` takes a request and returns a Reply, or None to hang up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests, server.url = answer, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def canned():
    """Start a server that gives these replies in turn, and then the last one for ever."""
    with contextlib.ExitStack() as stack:

        def start(*replies):
            def answer(request):
                request.read_body()
                return replies[min(len(server.requests), len(replies)) - 1]

            server = stack.enter_context(serving(answer))
            keys = {"access_key": "the-id", "secret_key": "the-secret", "session_token": "the-token"}
            server.settings = {"endpoint_url": server.url, "bucket": "etcd", "region": "us-east-1", **keys}
            return server

        yield start
