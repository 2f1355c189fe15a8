"""One HTTP exchange on a connection of its own, with every network failure put into words."""

from __future__ import annotations

import contextlib
import http.client
import socket
import ssl
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .._errors import LifeboatError
from .endpoint import Endpoint
from .failures import Transient
from .proxies import Proxy

CHUNK = 1 << 20
# Python's timeout covers a whole sendall, so a slow link needs small ones.
_SEND_SIZE = 1 << 16
_NOT_YET_VALID, _EXPIRED, _WRONG_NAME, _WRONG_ADDRESS = 9, 10, 62, 64
_TLS_FIXES = {
    _NOT_YET_VALID: "Check this host's clock, then the server's certificate and aws_ca_bundle.",
    _EXPIRED: "Check this host's clock, then renew the server's certificate or the one in aws_ca_bundle.",
    _WRONG_NAME: "Set endpoint_url to a name in the certificate. If only the bucket's name is extra, "
    "set bucket_lookup to path.",
    _WRONG_ADDRESS: "Set endpoint_url to a name in the certificate.",
}


@dataclass(frozen=True)
class Route:
    target: Endpoint
    proxy: Proxy | None
    tls: ssl.SSLContext | None
    # Seconds of silence after which a connection counts as dead.
    silence: float

    def __str__(self) -> str:
        return self.target.url + (f" through the proxy {self.proxy.endpoint.url}" if self.proxy else "")

    @property
    def fix(self) -> str:
        if self.proxy:
            return f"Check {self.proxy.source} and endpoint_url. To go direct, add the endpoint to no_proxy."
        return "Check endpoint_url, the server and the firewall. If this host needs a proxy, set proxy."

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except socket.gaierror as error:
            host = (self.proxy.endpoint if self.proxy else self.target).host
            message = f"This host cannot resolve {host}: {error.strerror}."
            fix = (
                self.fix
                if self.proxy
                else "Check endpoint_url and DNS. If only the bucket's name is extra, set bucket_lookup to path."
            )
            if error.errno == socket.EAI_NONAME:
                raise LifeboatError(message, fix, "s3_unreachable") from None
            raise Transient(message, fix) from None
        except socket.timeout:
            raise Transient(f"{self} was silent for {self.silence:g} s.", self.fix) from None
        except OSError as error:
            raise Transient(f"The connection to {self} failed: {error.strerror or error}.", self.fix) from None
        except http.client.IncompleteRead:
            raise self.cut() from None
        except http.client.HTTPException:
            raise LifeboatError(f"{self} does not speak HTTP.", self.fix, "s3_unreachable") from None

    def cut(self) -> Transient:
        return Transient(f"The connection to {self} ended in the middle of an answer.", self.fix)


class Response:
    def __init__(self, route: Route, raw: http.client.HTTPResponse) -> None:
        self.route = route
        self.status = raw.status
        self.headers = {name.lower(): value for name, value in raw.getheaders()}
        self._raw = raw

    def chunks(self) -> Iterator[bytes]:
        while True:
            with self.route.explained():
                # Unlike read, read1 loses nothing that arrived before a failure.
                chunk = self._raw.read1(CHUNK)
            if not chunk:
                break
            yield chunk
        if self._raw.length:
            raise self.route.cut()

    def read(self, limit: int) -> bytes:
        """The body, cut off at the limit."""
        body = bytearray()
        for chunk in self.chunks():
            body += chunk
            if len(body) >= limit:
                break
        return bytes(body[:limit])


@contextlib.contextmanager
def exchange(
    route: Route, method: str, target: str, headers: Mapping[str, str], body: Iterable[bytes] = ()
) -> Iterator[Response]:
    """Follows no redirect. An error from body, such as a failing disk, passes as it is."""
    if route.proxy and not route.tls:
        target, headers = route.target.url + target, {**headers, **route.proxy.headers}
    with contextlib.ExitStack() as stack:
        with route.explained():
            connection = _connect(route, stack)
        raw = stack.enter_context(http.client.HTTPResponse(connection, method=method))
        fields = {**headers, "User-Agent": "lifeboat.kube", "Accept-Encoding": "identity", "Connection": "close"}
        broken = None
        try:
            _send(route, connection, [_head(method, target, fields)])
            _send(route, connection, body)
        except Transient as error:
            # A server may refuse a request and hang up before it has read the body. Its answer says why.
            broken = error
            connection.settimeout(min(route.silence, 1))
        try:
            with route.explained():
                raw.begin()
        except LifeboatError as error:
            raise broken or error from None
        if broken and raw.status < 300:
            raise broken
        if route.proxy and raw.status == 407:
            raise _proxy_refusal(route, raw.status)
        yield Response(route, raw)


def _head(method: str, target: str, headers: Mapping[str, str]) -> bytes:
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    if not all(line.isascii() and line.isprintable() for line in lines):
        raise LifeboatError("A request to S3 would hold a stray character.", "Check endpoint_url.", "s3_unreachable")
    return "\r\n".join([*lines, "", ""]).encode()


def _send(route: Route, connection: socket.socket, chunks: Iterable[bytes]) -> None:
    for chunk in chunks:
        with route.explained():
            for start in range(0, len(chunk), _SEND_SIZE):
                connection.sendall(chunk[start : start + _SEND_SIZE])


def _connect(route: Route, stack: contextlib.ExitStack) -> socket.socket:
    first = route.proxy.endpoint if route.proxy else route.target
    connection = stack.enter_context(socket.create_connection((first.host, first.port), route.silence))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not route.tls:
        return connection
    if route.proxy:
        address = route.target.host_and_port
        connection.sendall(_head("CONNECT", address, {"Host": address, **route.proxy.headers}))
        with http.client.HTTPResponse(connection, method="CONNECT") as answer:
            answer.begin()
            if answer.status // 100 != 2:
                raise _proxy_refusal(route, answer.status)
    try:
        return stack.enter_context(route.tls.wrap_socket(connection, server_hostname=route.target.host.rstrip(".")))
    except (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError):
        raise
    except ssl.SSLCertVerificationError as error:
        fix = _TLS_FIXES.get(error.verify_code, "Set aws_ca_bundle to the CA that signed the server's certificate.")
        message = f"The certificate of {route} is not trusted: {error.verify_message.rstrip('.')}."
        raise LifeboatError(message, fix, "s3_tls") from None
    except ssl.SSLError as error:
        raise LifeboatError(
            f"The TLS handshake with {route} failed: {error.reason}.",
            "If the server speaks plain HTTP, start endpoint_url with http://, or give no scheme and set insecure.",
            "s3_tls",
        ) from None


def _proxy_refusal(route: Route, status: int) -> LifeboatError:
    message = f"The way to {route} is closed: the proxy answered HTTP {status}."
    if status >= 500:
        return Transient(message, route.fix)
    fix = "Set proxy to http://USER:PASSWORD@HOST:PORT, with the right login." if status == 407 else route.fix
    return LifeboatError(message, fix, "s3_unreachable")
