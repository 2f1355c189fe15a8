"""The containers that do one thing and exit, as Docker's API takes them. Their binds decide what they can see."""

from __future__ import annotations

import base64
from collections.abc import Sequence

from tests.lab.rke1 import releases
from tests.lab.rke1.certificates import CA, cert_path, key_path
from tests.lab.rke1.cluster import Cluster, Node
from tests.lab.rke1.services import ETCD_DATA, Spec, kubernetes_bind

_SNAPSHOTS = "/opt/rke/etcd-snapshots/"
_SCRATCH = "/opt/rke/etcd-snapshots-restore/"
# A link at the snapshot folder resolves on the host for the first bind, and in the container for the second.
_BACKUP_BIND = f"{_SNAPSHOTS}:/backup"
_PARENT_BIND = "/opt/rke/:/opt/rke/"
_CLIENT = ("--cacert", cert_path(CA), "--cert", cert_path("kube-node"), "--key", key_path("kube-node"))

S3 = dict[str, str]


def save(node: Node, name: str, s3: S3 | None) -> Spec:
    words = [*_CLIENT, f"--endpoints={node.internal_address}:2379", "--once"]
    return _backup_tool("save", name, words, [kubernetes_bind(node)], s3)


def extract_state(name: str, s3: S3 | None) -> Spec:
    return _backup_tool("extractstatefile", name, [], [], s3)


def serve(node: Node, name: str) -> Spec:
    return _backup_tool("serve", name, _CLIENT, [kubernetes_bind(node)])


def download_from_peer(node: Node, name: str, peer: Node) -> Spec:
    spec = _backup_tool(
        "download", name, ["--local-endpoint", peer.internal_address, *_CLIENT], [kubernetes_bind(node)]
    )
    spec["HostConfig"]["RestartPolicy"] = {"Name": "on-failure"}
    return spec


def download_from_s3(node: Node, name: str, s3: S3) -> Spec:
    return _backup_tool("download", name, [], [kubernetes_bind(node)], s3)


def clean_up(name: str, s3: S3 | None) -> Spec:
    return _backup_tool("delete", name, ["--cleanup"], [], s3)


def checksum(name: str) -> Spec:
    path = f"'{_SNAPSHOTS}{name}'"
    script = f"md5sum {path} | head -c 32"
    if releases.NOTICES_MISSING_SNAPSHOT:
        script = f"test -f {path} && {script} || echo 'snapshot file does not exist' >&2"
    return _shell(script, [_PARENT_BIND])


def wipe(folders: Sequence[str]) -> Spec:
    script = f"find {' '.join(folders)} -mindepth 1 -maxdepth 1 -exec rm -rf {{}} +"
    return _shell(script, [f"{folder}:{folder}" for folder in folders])


def restore(cluster: Cluster, node: Node, name: str) -> Spec:
    """The name reaches the shell unquoted, as upstream's does."""
    member = f"--name=etcd-{node.name} --initial-advertise-peer-urls=https://{node.internal_address}:2380"
    peers = f"--initial-cluster={cluster.peers} --initial-cluster-token=etcd-cluster-1"
    steps = (
        f"rm -rf {_SCRATCH}",
        f"/usr/local/bin/etcdctl snapshot restore {_SNAPSHOTS}{name} --data-dir={_SCRATCH} {member} {peers}",
        f"mv {_SCRATCH}* {ETCD_DATA}",
        f"rm -rf {_SCRATCH}",
    )
    binds = [_PARENT_BIND, f"{node.path('/var/lib/etcd')}:{ETCD_DATA.rstrip('/')}", kubernetes_bind(node)]
    return _shell(" && ".join(steps), binds)


def fix_permissions(node: Node, user: str) -> Spec:
    script = f"chmod 700 {ETCD_DATA}" + (f" && chown -R {user} {ETCD_DATA}" if user else "")
    return _shell(script, [f"{node.path('/var/lib/etcd')}:{ETCD_DATA}"])


def deploy_certificates(node: Node, environment: Sequence[str]) -> Spec:
    return _job(["cert-deployer"], [kubernetes_bind(node)], environment)


def deploy_file(node: Node) -> Spec:
    """Something to copy a file into."""
    return _job(["true"], [kubernetes_bind(node)])


def _backup_tool(action: str, name: str, words: Sequence[str], binds: Sequence[str], s3: S3 | None = None) -> Spec:
    command = ["/opt/rke-tools/rke-etcd-backup", "etcd-backup", action, "--name", name, *words]
    # Old releases run an old image. Here one image plays both.
    environment = [] if releases.ZIPS_SNAPSHOTS else ["LAB_NO_ZIP=1"]
    if s3 is not None:
        settings = {
            "backup": "true",
            "endpoint": s3["endpoint"],
            "bucketName": s3["bucket_name"],
            "region": s3.get("region"),
            "endpoint-ca": _encoded(s3.get("custom_ca")),
            "folder": releases.HAS_S3_FOLDER and s3.get("folder"),
        }
        command += [f"--s3-{flag}={value}" for flag, value in settings.items() if value]
        environment += [f"S3_{key.upper()}={_encoded(s3.get(key))}" for key in ("access_key", "secret_key")]
    return _job(command, [_BACKUP_BIND, *binds], environment)


def _encoded(text: str | None) -> str:
    return base64.b64encode((text or "").encode()).decode()


def _shell(script: str, binds: Sequence[str]) -> Spec:
    return _job(["sh", "-c", script], binds)


def _job(command: Sequence[str], binds: Sequence[str], environment: Sequence[str] = ()) -> Spec:
    host = {"Binds": list(binds), "NetworkMode": "host", "RestartPolicy": {"Name": "no"}}
    return {"Image": releases.TOOLS_IMAGE, "Cmd": list(command), "Env": list(environment), "HostConfig": host}
