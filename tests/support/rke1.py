"""The lab's RKE1 cluster, as its operator has it: a folder with cluster.yml, the state, a key and `rke`."""

import base64
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.lab.commands import each, run
from tests.lab.minio import Minio
from tests.lab.rke1 import launcher, releases
from tests.support import runbooks

SNAPSHOTS = "/opt/rke/etcd-snapshots"
# Runs inside the lab's network, where the test process is not.
_S3_CALL = """
import json, sys, botocore.config, botocore.session
options, operation, parameters = json.load(sys.stdin)
config = botocore.config.Config(proxies={}, request_checksum_calculation="when_required")
client = botocore.session.Session().create_client("s3", config=config, **options)
print(json.dumps(getattr(client, operation)(**parameters), default=str))
"""


class Result(NamedTuple):
    code: int
    output: str


class Operator(runbooks.Operator):
    """Inside the lab's network, since rke dials the nodes' addresses itself."""

    def __init__(self, cluster, folder, version=None):
        super().__init__(cluster.lab.inventory, folder, {releases.VARIABLE: version or ""})
        self.environment["PATH"] = f"{cluster.bin}:{self.environment['PATH']}"
        self._lab = cluster.lab

    def start(self, command):
        return super().start([*self._lab.in_network(), *command])


class Rke1:
    hosts = ("r1", "r2", "r3")
    members = ("r1", "r2")

    def __init__(self, lab, folder):
        self.lab, self.folder = lab, Path(folder)
        self.config, self.state = self.folder / "cluster.yml", self.folder / "cluster.rkestate"
        self.bin = launcher.install(self.folder / "bin").parent
        for name in ("id", self.config.name, self.state.name):
            shutil.copy(lab.rke_files / name, self.folder)
        self.edit(lambda settings: settings.update(ssh_key_path=str(self.folder / "id")))

    def rke(self, *words, version=None):
        """By hand, in the folder."""
        result = subprocess.run(
            [*self.lab.in_network(), self.bin / "rke", *words],
            cwd=self.folder,
            env={**os.environ, releases.VARIABLE: version or ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        return Result(result.returncode, result.stdout)

    def operator(self, folder, version=None):
        return Operator(self, folder, version)

    def edit(self, change):
        """`change` alters the parsed cluster.yml in place."""
        settings = yaml.safe_load(self.config.read_text())
        change(settings)
        self.config.write_text(yaml.safe_dump(settings, sort_keys=False))

    def on(self, hosts, script, check=True):
        return each(lambda host: self.lab.run(host, script, check), hosts)

    def containers(self, host):
        """Each container's state, such as "running", by name."""
        lines = self.lab.run(host, "docker ps --all --format '{{.Names}} {{.State}}'").splitlines()
        return dict(line.split() for line in lines)

    def kubectl(self, *words):
        return self.lab.kubectl("--request-timeout=20s", *words, host="r1")

    def write(self, value):
        self.kubectl("delete", "secret,configmap", "scenario", "--ignore-not-found")
        self.kubectl("create", "configmap", "scenario", f"--from-literal=value={value}")
        self.kubectl("create", "secret", "generic", "scenario", f"--from-literal=value={value}")

    def read(self):
        """The ConfigMap comes from the watch cache, which is what goes stale. The Secret must decrypt."""
        items = json.loads(self.kubectl("get", "--raw", "/api/v1/namespaces/default/configmaps?resourceVersion=0"))
        (value,) = [item["data"]["value"] for item in items["items"] if item["metadata"]["name"] == "scenario"]
        secret = self.kubectl("get", "secret", "scenario", "-o", "jsonpath={.data.value}")
        assert base64.b64decode(secret).decode() == value
        return value

    @contextmanager
    def s3(self, root, folder=""):
        """A MinIO that the hosts reach, which cluster.yml names meanwhile."""
        before = self.config.read_text()
        with Minio(root, tls=True, address=self.lab.gateway, prefix_command=self.lab.in_network()) as minio:
            s3 = {
                "endpoint": f"{minio.address}:{minio.port}",
                "bucket_name": minio.bucket,
                "folder": folder,
                "access_key": minio.access_key,
                "secret_key": minio.secret_key,
                "custom_ca": minio.ca_file.read_text(),
            }
            self.edit(lambda file: file["services"].setdefault("etcd", {}).update(backup_config={"s3backupconfig": s3}))
            try:
                yield minio
            finally:
                self.config.write_text(before)

    def keys_in(self, minio):
        return [item["Key"] for item in self.s3_call(minio, "list_objects_v2").get("Contents", [])]

    def s3_call(self, minio, operation, **parameters):
        """One of botocore's operations on the bucket."""
        options = {
            "endpoint_url": minio.endpoint,
            "region_name": "us-east-1",
            "aws_access_key_id": minio.access_key,
            "aws_secret_access_key": minio.secret_key,
            "verify": str(minio.ca_file),
        }
        request = json.dumps([options, operation, {"Bucket": minio.bucket, **parameters}])
        return json.loads(run(*self.lab.in_network(), sys.executable, "-c", _S3_CALL, input=request))
