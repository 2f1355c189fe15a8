"""Just enough of S3. Like upstream's client, it speaks only TLS."""

import base64
import hashlib
import hmac
import http.client
import os
import ssl
import time
from urllib.parse import quote
from xml.etree import ElementTree


class Bucket:
    def __init__(self, endpoint, name, region, ca):
        self._endpoint, self._name, self._region = endpoint, name, region or "us-east-1"
        self._access, self._secret = (_decoded(os.environ.get(f"S3_{part}_KEY")) for part in ("ACCESS", "SECRET"))
        self._tls = ssl.create_default_context(cadata=_decoded(ca) or None)
        try:
            if not self._access:
                raise OSError("the stand-in has no IAM roles")
            if "/" in endpoint:
                raise OSError("Endpoint url cannot have fully qualified paths.")
            self._call("HEAD")
        except OSError as error:
            raise OSError(f"failed to set s3 server: failed to check s3 bucket:{name}, err:{error}") from None

    def keys(self, prefix):
        listing = self._call("GET", query={"delimiter": "/", "list-type": "2", "prefix": prefix})
        return [key.text for key in ElementTree.fromstring(listing).findall("{*}Contents/{*}Key")]

    def is_versioned(self):
        return b">Enabled<" in self._call("GET", query={"versioning": ""})

    def get(self, key):
        return self._call("GET", key)

    def put(self, key, content):
        self._call("PUT", key, body=content)

    def delete(self, key):
        self._call("DELETE", key)

    def _call(self, method, key="", query=None, body=b""):
        path = quote(f"/{self._name}/{key}")
        parameters = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted((query or {}).items()))
        connection = http.client.HTTPSConnection(self._endpoint, context=self._tls, timeout=20)
        target = f"{path}?{parameters}" if parameters else path
        connection.request(method, target, body, self._signed_headers(method, path, parameters, body))
        response = connection.getresponse()
        if response.status >= 300:
            raise OSError(f"{response.status} {response.reason}")
        return response.read()

    def _signed_headers(self, method, path, parameters, body):
        now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body).hexdigest()
        headers = {"host": self._endpoint, "x-amz-content-sha256": digest, "x-amz-date": now}
        names, scope = ";".join(headers), f"{now[:8]}/{self._region}/s3/aws4_request"
        request = "\n".join([method, path, parameters, *(f"{k}:{v}" for k, v in headers.items()), "", names, digest])
        message = "\n".join(["AWS4-HMAC-SHA256", now, scope, hashlib.sha256(request.encode()).hexdigest()])
        signature = f"AWS4{self._secret}".encode()
        for part in (*scope.split("/"), message):
            signature = hmac.digest(signature, part.encode(), "sha256")
        fields = f"Credential={self._access}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
        return {**headers, "authorization": f"AWS4-HMAC-SHA256 {fields}"}


def _decoded(text):
    return base64.b64decode(text or "").decode()
