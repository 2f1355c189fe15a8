"""S3, by way of curl. Buckets are always addressed by path."""

from __future__ import annotations

import base64
import json
import posixpath
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from . import log
from .client import Kube
from .config import Settings
from .flags import S3_DEFAULTS
from .log import Fatal


def options(settings: Settings) -> dict[str, str]:
    found = {name: settings[f"etcd-s3-{name}"] for name in S3_DEFAULTS}
    return {**found, **{name: "true" * settings.on(f"etcd-s3-{name}") for name in ("insecure", "skip-ssl-verify")}}


def connect(given: Mapping[str, str], kube: Kube | None) -> Bucket:
    """Without `kube`, as in a restore, a config secret cannot be read."""
    secret = given["config-secret"]
    untouched = all(given[name] == value for name, value in S3_DEFAULTS.items() if name != "config-secret")
    if secret and not untouched:
        log.warning(f'Ignoring s3 configuration from etcd-s3-config-secret "{secret}" due to existing configuration')
    elif secret:
        if not kube:
            raise Fatal("cannot use S3 config secret when restoring snapshot; configuration must be set in CLI or file")
        if not (found := kube.call("GET", f"namespaces/kube-system/secrets/{secret}")):
            raise Fatal(f'failed to initialize S3 client: secrets "{secret}" not found')
        data = {key.removeprefix("etcd-s3-"): base64.b64decode(text).decode() for key, text in found["data"].items()}
        given = {**given, **data}
    elif untouched:
        raise Fatal("failed to initialize S3 client: s3 configuration was not set")
    if not given["bucket"]:
        raise Fatal("failed to initialize S3 client: s3 bucket name was not set")
    bucket = Bucket(given)
    try:
        bucket.request("", "--head")
    except FileNotFoundError:
        raise Fatal(f"failed to initialize S3 client: bucket {bucket.name} does not exist") from None
    except OSError as error:
        reason = f"failed to test for existence of bucket {bucket.name}: {error}"
        raise Fatal(f"failed to initialize S3 client: {reason}") from None
    return bucket


class Bucket:
    def __init__(self, settings: Mapping[str, str]) -> None:
        self.settings = settings
        self.name = settings["bucket"]

    def key(self, name: str) -> str:
        return posixpath.normpath(f"{self.settings['folder']}/{name}").lstrip("/")

    def download(self, name: str, folder: Path) -> Path:
        target = folder / name.lstrip("/")
        try:
            content = self.request(f"/{quote(self.key(name))}")
        except OSError as error:
            raise Fatal(f"failed to download snapshot from S3: {error}") from None
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        target.write_bytes(content)
        target.chmod(0o600)
        return target

    def upload(self, file: Path, metadata: Mapping[str, str]) -> None:
        headers = [f"-Hx-amz-meta-{name}: {value}" for name, value in metadata.items()]
        self.request(f"/{quote(self.key(file.name))}", "--upload-file", str(file), *headers)

    def delete(self, key: str) -> None:
        self.request(f"/{quote(key)}", "-XDELETE")

    def objects(self, prefix: str) -> list[tuple[str, str, int]]:
        """Time, key and size, oldest first."""
        listing = ElementTree.fromstring(self.request(f"?list-type=2&prefix={quote(prefix, safe='')}"))
        rows = [
            [entry.findtext(f"{{*}}{field}", "") for field in ("LastModified", "Key", "Size")]
            for entry in listing.findall("{*}Contents")
        ]
        return sorted((time, key, int(size)) for time, key, size in rows if int(size) and ".metadata/" not in key)

    def request(self, suffix: str, *arguments: str) -> bytes:
        settings = self.settings
        url = f"{'http' if settings['insecure'] == 'true' else 'https'}://{settings['endpoint']}/{self.name}{suffix}"
        command = ["curl", "-qsS", "--connect-timeout", "5", "--max-time", "300", "-w%{http_code}", "-K-", *arguments]
        config = {}
        if settings["access-key"]:
            config["user"] = f"{settings['access-key']}:{settings['secret-key']}"
            config["aws-sigv4"] = f"aws:amz:{settings['region']}:s3"
        if settings["session-token"]:
            config["header"] = f"x-amz-security-token: {settings['session-token']}"
        if settings["skip-ssl-verify"] == "true":
            command.append("--insecure")
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            if ca := settings["endpoint-ca"]:
                file.write(_pem(ca))
                config["cacert"] = file.name
            text = "".join(f"{name} = {json.dumps(value)}\n" for name, value in config.items())
            result = subprocess.run([*command, url], input=text.encode(), capture_output=True)
        status = result.stdout[-3:].decode()
        if result.returncode:
            raise OSError(result.stderr.decode().strip())
        if status == "404":
            raise FileNotFoundError("The specified key does not exist.")
        if not status.startswith("2"):
            raise OSError("Access Denied." if status == "403" else f"status {status}")
        return result.stdout[:-3]


def _pem(value: str) -> bytes:
    if value.startswith("-----"):
        return value.encode()
    return base64.b64decode(value) if value.startswith("LS0tLS") else Path(value).read_bytes()
