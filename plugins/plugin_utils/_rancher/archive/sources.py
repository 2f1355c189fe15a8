"""An archive on the controller or in S3, as the modules' options name it."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator

from ....module_utils._errors import LifeboatError
from ....module_utils._host import files
from ....module_utils._s3 import settings
from ....module_utils._s3.bucket import Bucket
from ....module_utils._snapshot.archive import DEFAULT_MAX_UNPACKED_SIZE
from ....module_utils._types import Json, Progress
from ..._evidence.s3 import environment_keys
from ..._kube.connection import private_folder
from .members import too_large
from .reader import Archive, read, unreadable

OPTIONS: dict[str, Json] = {
    "s3": {"type": "dict", "options": settings.OPTIONS},
    "encryption_config": {"type": "raw", "no_log": True},
    "max_unpacked_size": {"type": "bytes", "default": "16G"},
}
_VARIABLES = {"endpoint_url": "AWS_URL", "region": "AWS_REGION", "aws_ca_bundle": "AWS_CA_BUNDLE"}


def split_url(url: str) -> tuple[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    if not bucket or not key or key.endswith("/"):
        raise LifeboatError(f"{url} names no file.", "Write s3://BUCKET/FOLDER/FILE.", "archive_missing")
    return bucket, key


@contextlib.contextmanager
def scratch(filename: str) -> Iterator[str]:
    """A private path for a copy, which holds Secrets. The name is kept, as it tells the cluster."""
    with tempfile.TemporaryDirectory(dir=private_folder()) as folder:
        yield os.path.join(folder, os.path.basename(filename)[-250:].strip(".") or "archive")


def download(s3: Json, key: str, path: str, limit: int, progress: Progress = lambda text: None) -> None:
    """Raises LifeboatError."""
    bucket = Bucket(s3)
    try:
        bucket.download(key, path, progress, limit)
    except LifeboatError as error:
        if error.code == "snapshot_missing":
            fix = "Check the bucket, the folder and the file's name."
            raise LifeboatError(f"{bucket.url(key)} does not exist.", fix, "archive_missing") from None
        raise (too_large(limit) if error.code == "snapshot_too_large" else error) from None


def _configuration(given: str | Json | None) -> str | None:
    if not given or not isinstance(given, str):
        return json.dumps(given) if given else None
    if "\n" in given or given.lstrip().startswith("{"):
        return given
    with contextlib.suppress(OSError, ValueError, LifeboatError):
        if text := files.read_text(os.path.expanduser(given)):
            return text
    # It is not quoted: it may be a key.
    fix = "Give the path of an EncryptionConfiguration on the controller, or its content."
    raise LifeboatError("encryption_config is no file that can be read.", fix, "config_invalid")


def _with_environment(s3: Json) -> Json:
    given = {name: value for name, value in s3.items() if value is not None}
    keys = {} if "access_key" in given else environment_keys()
    return {**{name: os.environ.get(variable) for name, variable in _VARIABLES.items()}, **keys, **given}


def open_archive(
    path_or_url: str, s3: Json | None, encryption_config: str | Json | None, max_unpacked_size: int | None
) -> Archive:
    """An archive that cannot be had is not valid, and has a finding. An unreadable key file raises LifeboatError."""
    text, limit = _configuration(encryption_config), max_unpacked_size or DEFAULT_MAX_UNPACKED_SIZE
    if not path_or_url.startswith("s3://"):
        return read(os.path.expanduser(path_or_url), encryption_config=text, max_unpacked_size=limit)
    try:
        bucket, key = split_url(path_or_url)
        with scratch(key) as path:
            download({**_with_environment(s3 or {}), "bucket": bucket}, key, path, limit)
            return read(path, encryption_config=text, max_unpacked_size=limit)
    except LifeboatError as error:
        return unreadable(path_or_url, error)
