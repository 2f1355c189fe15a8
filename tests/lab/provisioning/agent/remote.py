"""The agent's one Secret in the management cluster."""

from __future__ import annotations

import base64
import http.client
import json
import re
import ssl
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any
from urllib.parse import urlsplit


class Remote:
    def __init__(self, connection_info: dict[str, str]) -> None:
        fields = dict(re.findall(r"^ +([\w-]+): (\S+)$", connection_info["kubeConfig"], re.MULTILINE))
        self._address = urlsplit(fields["server"]).netloc
        self._trust = ssl.create_default_context(cadata=base64.b64decode(fields["certificate-authority-data"]).decode())
        self._headers = {"Authorization": f"Bearer {fields['token']}", "Content-Type": "application/merge-patch+json"}
        self._name = connection_info["secretName"]
        self._secrets = f"/api/v1/namespaces/{connection_info['namespace']}/secrets"
        self._connection = self._connect(20)

    def get(self) -> dict[str, Any]:
        return self._call("GET", None)

    def patch(self, body: dict[str, Any]) -> dict[str, Any]:
        return self._call("PATCH", json.dumps(body))

    def watch(self, changed: Callable[[], object]) -> None:
        """Never returns."""
        target = f"{self._secrets}?watch=true&fieldSelector=metadata.name%3D{self._name}"
        while True:
            with suppress(OSError, http.client.HTTPException), closing(self._connect(None)) as connection:
                connection.request("GET", target, headers=self._headers)
                for _ in connection.getresponse():
                    changed()
            time.sleep(1)

    def _connect(self, timeout: float | None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self._address, timeout=timeout, context=self._trust)

    def _call(self, method: str, body: str | None) -> dict[str, Any]:
        try:
            self._connection.request(method, f"{self._secrets}/{self._name}", body, self._headers)
            response = self._connection.getresponse()
            answer = json.loads(response.read())
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            raise OSError(str(error)) from error
        if response.status != 200:
            raise OSError(answer.get("message"))
        return dict(answer)
