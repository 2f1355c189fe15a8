"""Where the operator keeps archives: its volume, or a bucket."""

from __future__ import annotations

import base64
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tests.lab.errors import LabError
from tests.lab.rancher.api import Api, Json, path
from tests.lab.rancher.objects import secret_values

MOUNT = "/var/lib/backups"


class Volume:
    label = "PV"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, name: str, data: bytes) -> None:
        (self._folder / name).write_bytes(data)

    def get(self, name: str) -> bytes:
        try:
            return (self._folder / name.lstrip("/")).read_bytes()
        except OSError as error:
            reason = str(error.strerror).lower()
            raise LabError(f"error opening tarball backup file open {MOUNT}/{name}: {reason}") from None


class Bucket:
    label = "S3"

    def __init__(self, api: Api, settings: Json) -> None:
        self._api = api
        self._settings = settings
        self._name = settings["bucketName"]

    def put(self, name: str, data: bytes) -> None:
        with self._client() as client:
            client.put_object(Bucket=self._name, Key=self._key(name), Body=data, ContentType="application/gzip")

    def get(self, name: str) -> bytes:
        key = self._key(name)
        with self._client() as client:
            try:
                return bytes(client.get_object(Bucket=self._name, Key=key)["Body"].read())
            except client.exceptions.NoSuchKey:
                missing = f"no backup files found with prefix [{key}] in bucket [{self._name}]"
                raise LabError(f"failed to download s3 backup: {missing}") from None

    def _key(self, name: str) -> str:
        folder = self._settings.get("folder")
        return f"{folder.removesuffix('/')}/{name}" if folder else name

    @contextmanager
    def _client(self) -> Iterator[Any]:
        import botocore.config
        import botocore.exceptions
        import botocore.session

        settings = self._settings
        failure = f"failed to check if s3 bucket [{self._name}] exists, error"
        if not re.fullmatch(r"(127\.0\.0\.1|localhost):\d+", settings["endpoint"]):
            raise LabError(f"{failure}: the lab reaches only 127.0.0.1:PORT, not {settings['endpoint']}")
        if not settings.get("credentialSecretName"):
            raise LabError(f"{failure}: the lab has no IAM role")
        keys = self._keys()
        config = botocore.config.Config(
            proxies={},
            s3={"addressing_style": "path"},
            defaults_mode="legacy",
            retries={"total_max_attempts": 1},
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with tempfile.TemporaryDirectory() as folder:
            client = botocore.session.Session().create_client(
                "s3",
                endpoint_url=f"https://{settings['endpoint']}",
                region_name=settings.get("region") or "us-east-1",
                aws_access_key_id=keys["accessKey"],
                aws_secret_access_key=keys["secretKey"],
                verify=self._trust(Path(folder, "ca.pem")),
                config=config,
            )
            with closing(client):
                try:
                    client.head_bucket(Bucket=self._name)
                    yield client
                except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
                    absent = "(404)" in str(error)
                    raise LabError(f"s3 bucket [{self._name}] not found" if absent else f"{failure}: {error}") from None

    def _keys(self) -> dict[str, str]:
        name, namespace = self._settings["credentialSecretName"], self._settings.get("credentialSecretNamespace", "")
        keys = secret_values(self._api.get(path("v1", "secrets", name, namespace)))
        if missing := [key for key in ("accessKey", "secretKey") if key not in keys]:
            raise LabError(f"malformed secret [{name}] in namespace [{namespace}], not found: [{','.join(missing)}]")
        return keys

    def _trust(self, file: Path) -> str | bool:
        if self._settings.get("insecureTLSSkipVerify"):
            return False
        if not (authority := self._settings.get("endpointCA")):
            return True
        try:
            file.write_bytes(base64.b64decode(authority, validate=True))
        except ValueError:
            return str(authority)
        return str(file)
