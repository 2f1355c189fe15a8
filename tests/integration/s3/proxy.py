"""A forward proxy that takes every name for 127.0.0.1, and can tamper with plain HTTP."""

import base64
import contextlib
import http.client
import select
import socket
from urllib.parse import urlsplit

from tests.unit.s3.servers import Reply


class Proxy:
    def __init__(self):
        self.login = None
        self._faults = []

    def fault(self, method, text, action, times=1):
        """Let action answer requests whose URL holds text. It may call forward."""
        self._faults.append((method, text, iter([action] * times)))

    def seen(self, method, text=""):
        return [each for each in self.requests if each.command == method and text in each.path]

    def answer(self, request):
        if self.login and request.headers["proxy-authorization"] != f"Basic {base64.b64encode(self.login).decode()}":
            return Reply(407)
        if request.command == "CONNECT":
            return _tunnel(request)
        for method, text, actions in self._faults:
            if request.command == method and text in request.path and (action := next(actions, None)):
                return action(request)
        return forward(request)


def forward(request, body=None):
    url = urlsplit(request.path)
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", url.port, timeout=60)) as connection:
        body = request.read_body() if body is None else body
        connection.request(request.command, f"{url.path}?{url.query}", body or None, dict(request.headers))
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders() if name != "Transfer-Encoding"}
        return Reply(response.status, response.read(), headers)


def _tunnel(request):
    near = request.connection
    with socket.create_connection(("127.0.0.1", int(request.path.rpartition(":")[2]))) as far:
        near.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        with contextlib.suppress(ConnectionError):
            while ready := select.select([near, far], [], [], 60)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    return
                (far if ready[0] is near else near).sendall(data)
