"""Ask etcd or an API server from the controller."""

from __future__ import annotations

import http.client
import json
import ssl
import tempfile
import time
from collections.abc import Callable
from typing import Any

from tests.lab.rke1.certificates import CA, Bundle
from tests.lab.rke1.log import Failure

_PATIENCE = 90


class Client:
    def __init__(self, bundle: Bundle, identity: str, address: str, port: int) -> None:
        self._server = (address, port)
        self._tls = ssl.create_default_context(cadata=bundle[CA]["certificatePEM"])
        with tempfile.NamedTemporaryFile("w") as pair:
            pair.write(bundle[identity]["certificatePEM"] + bundle[identity]["keyPEM"])
            pair.flush()
            self._tls.load_cert_chain(pair.name)

    def call(self, method: str, path: str, body: object = None) -> Any:
        """None for what does not exist."""
        connection = http.client.HTTPSConnection(*self._server, context=self._tls, timeout=10)
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            connection.request(method, path, body and json.dumps(body), {"Content-Type": kind})
            response = connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            raise Failure(str(error)) from None
        finally:
            connection.close()
        answer = json.loads(text) if text.startswith("{") else {"message": text}
        if response.status == 404:
            return None
        if response.status >= 400:
            raise Failure(answer.get("message", text))
        return answer


def await_success(attempt: Callable[[], object], complaint: str) -> None:
    deadline, detail = time.monotonic() + _PATIENCE, "not found"
    while time.monotonic() < deadline:
        try:
            if attempt():
                return
        except Failure as error:
            detail = str(error)
        time.sleep(0.2)
    raise Failure(f"{complaint}: {detail}")
