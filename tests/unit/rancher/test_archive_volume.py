"""Reading the operator's volume, from a server on loopback that speaks the exec protocol."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.api import Api
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher import operator, volume

POD = {"metadata": {"name": "p", "namespace": operator.NAMESPACE}, "spec": {"containers": [{"name": "c"}]}}
SUCCESS = b"\3" + json.dumps({"status": "Success"}).encode()
FAILURE = b"\3" + json.dumps({"status": "Failure", "message": "exit code 1"}).encode()


class Exec(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.asked = (parse_qs(urlsplit(self.path).query)["command"], self.headers["Authorization"])
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Protocol", "v4.channel.k8s.io")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.end_headers()
        self.wfile.write(b"".join(bytes([0x82, len(frame)]) + frame for frame in self.server.frames))
        self.close_connection = True

    def log_message(self, *_):
        pass


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setattr(operator, "pod", lambda api: POD)
    monkeypatch.delenv("K8S_AUTH_KUBECONFIG", raising=False)

    def copy(*frames):
        with HTTPServer(("127.0.0.1", 0), Exec) as server:
            server.frames = frames
            threading.Thread(target=server.handle_request, daemon=True).start()
            api = Api({"host": f"http://127.0.0.1:{server.server_port}", "api_key": "token"}, 10)
            api.configuration.proxy = None
            volume.copy(api, "a b.tar.gz", str(tmp_path / "copy"), 10)
        assert server.asked == (["cat", "/var/lib/backups/a b.tar.gz"], "Bearer token")
        return (tmp_path / "copy").read_bytes()

    return copy


def test_bytes_arrive_as_they_are(copy):
    assert copy(b"\1", b"\1\xff\0", b"\2noise", b"\1\n", SUCCESS) == b"\xff\0\n"


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        ([b"\2cat: x: No such file or directory", FAILURE], "archive_missing"),
        ([FAILURE], "archive_unverified"),
        ([b"\1half"], "archive_unverified"),
        ([b"\1" + bytes(11), SUCCESS], "archive_too_large"),
    ],
)
def test_failures(copy, frames, code):
    with pytest.raises(LifeboatError) as raised:
        copy(*frames)
    assert raised.value.code == code
