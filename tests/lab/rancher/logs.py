"""A container's log, and the kubelet endpoint from which the API server reads it."""

from __future__ import annotations

import time
from collections.abc import Mapping
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from tests.lab.rancher.objects import timestamp


class Log:
    def __init__(self) -> None:
        self._lines: list[tuple[float, str]] = []

    def info(self, message: str) -> None:
        self._add("36mINFO", message)

    def warning(self, message: str) -> None:
        self._add("33mWARN", message)

    def error(self, message: str) -> None:
        self._add("31mERRO", message)

    def read(self, query: Mapping[str, str]) -> bytes:
        since = time.time() - int(query["sinceSeconds"]) if "sinceSeconds" in query else 0.0
        if "sinceTime" in query:
            since = datetime.fromisoformat(query["sinceTime"].replace("Z", "+00:00")).timestamp()
        stamped = query.get("timestamps") == "true"
        lines = [f"{timestamp(at)} {line}" if stamped else line for at, line in self._lines[:] if at >= since]
        if "tailLines" in query:
            lines = lines[max(0, len(lines) - int(query["tailLines"])) :]
        return "".join(lines).encode()[: int(query.get("limitBytes", 0)) or None]

    def _add(self, level: str, message: str) -> None:
        # The operator colours its log even without a terminal.
        text = f"\x1b[{level}\x1b[0m[{time.strftime('%Y/%m/%d %H:%M:%S', time.gmtime())}] {message} "
        self._lines += [(time.time(), f"{line}\n") for line in text.splitlines()]


def handler(logs: Mapping[tuple[str, str], Log]) -> type[BaseHTTPRequestHandler]:
    class ContainerLogs(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            parts = url.path.strip("/").split("/")
            if len(parts) != 4 or parts[0] != "containerLogs":
                self.send_error(404)
                return
            body = logs.get((parts[1], parts[3]), Log()).read(dict(parse_qsl(url.query)))
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    return ContainerLogs
