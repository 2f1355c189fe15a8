"""A real MinIO with one bucket, and botocore as an independent client."""

from __future__ import annotations

import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.lab import ports, tools
from tests.lab.commands import execute, wait_for
from tests.lab.errors import LabError
from tests.lab.files import write
from tests.lab.pki import Authority

VERSION = "2025.01.20.14.49.07"
# BUCKET.DOMAIN addresses a bucket. No DNS knows the name: a test's proxy maps it.
DOMAIN = "s3.test"
# Runs behind prefix_command, since only there is the server sure to be reachable.
_READY = """
import http.client, ssl, sys
host, port, ca = sys.argv[1:]
options = {"context": ssl.create_default_context(cafile=ca)} if ca else {}
connection = (http.client.HTTPSConnection if ca else http.client.HTTPConnection)(host, int(port), timeout=5, **options)
connection.request("GET", "/minio/health/cluster")
sys.exit(connection.getresponse().status != 200)
"""


def minio_bin() -> Path:
    return tools.from_conda_forge("minio", [f"minio-server=={VERSION}"]) / "minio"


class Minio:
    """`prefix_command` must keep the environment and the process group, as `ip netns exec NAME` does."""

    def __init__(
        self,
        root: Path,
        tls: bool = False,
        address: str = "127.0.0.1",
        prefix_command: Sequence[object] = (),
        region: str = "",
    ) -> None:
        self.root = Path(root)
        self.address = address
        self.region = region
        self.bucket = "snapshots"
        self.access_key = "AK" + secrets.token_hex(8)
        self.secret_key = "SK" + secrets.token_hex(16)
        self.ca_file = self.root / "ca.crt" if tls else None
        self._prefix = [str(word) for word in prefix_command]
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Minio:
        self._binary = tools.require(minio_bin)
        with ExitStack() as stack:
            self.port = ports.reserve(stack)
            self.endpoint = f"{'https' if self.ca_file else 'http'}://{self.address}:{self.port}"
            # On a single drive, MinIO takes a folder for a bucket. That needs no client.
            (self.root / "data" / self.bucket).mkdir(parents=True, exist_ok=True)
            (self.root / "certs").mkdir(exist_ok=True)
            if self.ca_file:
                authority = Authority("minio-ca")
                write(self.ca_file, authority.own.cert)
                pair = authority.issue("minio", serves=[self.address, DOMAIN, f"*.{DOMAIN}"], client=False)
                pair.save(self.root / "certs/public.crt", self.root / "certs/private.key")
            stack.callback(self.stop)
            self.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self) -> None:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_SITE_REGION": self.region,
            "MINIO_DOMAIN": DOMAIN,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            # Accepts a folder on the root disk, and reserves less memory.
            "MINIO_CI_CD": "on",
        }
        command = [*self._prefix, str(self._binary), "server", "--quiet", "--certs-dir", str(self.root / "certs")]
        command += ["--address", f"{self.address}:{self.port}", str(self.root / "data")]
        with open(self.root / "minio.log", "ab") as log:
            self._process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        process = self._process
        probe = [*self._prefix, sys.executable, "-ISc", _READY, self.address, self.port, self.ca_file or ""]
        wait_for("MinIO", lambda: process.poll() is not None or execute(*probe), timeout=90)
        if process.poll() is not None:
            raise LabError(f"MinIO exited with {process.returncode}: {(self.root / 'minio.log').read_text()[-2000:]}")

    def stop(self) -> None:
        """Abruptly, as a crash would."""
        process, self._process = self._process, None
        if process and process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait(20)

    def settings(self, **changes: Any) -> dict[str, Any]:
        """The options of s3_info."""
        trust = {"aws_ca_bundle": str(self.ca_file)} if self.ca_file else {}
        keys = {"access_key": self.access_key, "secret_key": self.secret_key}
        return {"endpoint_url": self.endpoint, "bucket": self.bucket, **keys, **trust, **changes}

    def client(self, service: str = "s3") -> Any:
        """A botocore client. It works where this process can reach the address."""
        import botocore.config
        import botocore.session

        return botocore.session.Session().create_client(
            service,
            endpoint_url=self.endpoint,
            region_name=self.region or "us-east-1",
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            verify=str(self.ca_file) if self.ca_file else None,
            config=botocore.config.Config(
                proxies={},
                s3={"addressing_style": "path"},
                defaults_mode="legacy",
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            ),
        )

    def upload(self, file: Path, key: str) -> None:
        """Works wherever the server is, as the client runs beside it."""
        signed = [
            "--aws-sigv4",
            f"aws:amz:{self.region or 'us-east-1'}:s3",
            "--user",
            f"{self.access_key}:{self.secret_key}",
        ]
        options = ["--fail", "--noproxy", "*", "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", *signed]
        execute(*self._prefix, "curl", *options, "--upload-file", file, f"{self.endpoint}/{self.bucket}/{key}")

    def temporary_keys(self, policy: str = "") -> Mapping[str, str]:
        """Keys with a session token from MinIO's STS, limited by a policy in JSON."""
        limits = {"Policy": policy} if policy else {}
        role = {"RoleArn": "arn:minio:iam:::role/unused", "RoleSessionName": "test"}
        found = self.client("sts").assume_role(**role, **limits)["Credentials"]
        names = {"access_key": "AccessKeyId", "secret_key": "SecretAccessKey", "session_token": "SessionToken"}
        return {ours: found[theirs] for ours, theirs in names.items()}
