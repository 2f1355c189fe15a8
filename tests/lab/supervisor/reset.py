"""`server --cluster-reset`. The order is upstream's: it destroys before it validates, and never rolls back."""

from __future__ import annotations

import os
import subprocess
import time
import zipfile
from pathlib import Path

from . import bootstrap, components, credentials, lifetime, log, member, pods, s3
from .log import Fatal, Shutdown
from .node import PROGRAMS, Node, write
from .store import Store

_DONE = (
    "Managed etcd cluster membership has been reset, restart without --cluster-reset flag now. "
    "Backup and delete ${datadir}/server/db on each peer etcd server and rejoin the nodes"
)


def remove_pods(node: Node) -> None:
    """RKE2 does this before it looks at anything else."""
    if node.settings["cluster-reset-restore-path"]:
        write(node.data / "force-restart", "")
    for name in ("kube-apiserver", "etcd"):
        pods.remove(node, name)


def check_flags(node: Node) -> None:
    """The refusals that need no look at the database. The first two apply to every start."""
    settings, token_file = node.settings, node.server / "token"
    resets, path = settings.on("cluster-reset"), settings["cluster-reset-restore-path"]
    if path and not resets:
        raise Fatal("invalid flag use; --cluster-reset required with --cluster-reset-restore-path")
    if not (node.release.is_rke2 or node.has_etcd or settings["server"]):
        raise Fatal("invalid flag use; --server is required with --disable-etcd")
    if resets and settings["server"] and node.release.has("reset refuses server"):
        raise Fatal(
            "cannot perform cluster-reset while server URL is set - remove server from configuration before resetting"
        )
    if path and not settings["token"] and not token_file.exists():
        raise Fatal(f"{token_file} does not exist, please pass --token to complete the restoration")


def find_snapshot(node: Node) -> Path | None:
    """The remaining refusals. Returns the plain file to restore, if any."""
    settings = node.settings
    member.clear_tombstone(node)
    # Upstream names the member first, so even a refused reset leaves a db/etcd behind.
    member.name(node)
    if not (given := settings["cluster-reset-restore-path"]):
        if node.reset_flag.exists():
            raise Fatal(
                "Managed etcd cluster membership was previously reset, please remove the cluster-reset flag and "
                f"start {node.product} normally. To reset again, first delete the file at {node.reset_flag}"
            )
        return None
    folder = Path(settings["etcd-snapshot-dir"] or node.server / "db/snapshots")
    path = Path(given)
    if settings.on("etcd-s3"):
        log.info(f"Retrieving etcd snapshot {given} from S3")
        path = s3.connect(s3.options(settings), None).download(given, folder)
    if not path.exists():
        raise Fatal(f"etcd: snapshot path does not exist: {path}")
    if path.is_dir():
        raise Fatal(f"etcd: snapshot path must be a file, not a directory: {path}")
    return _unzip(node, path, folder) if path.name.endswith(".zip") else path


def run(node: Node) -> None:
    components.unpack(node)
    for service in ("agent", "api-server-agent"):
        (node.agent / f"etc/{node.product}-{service}-load-balancer.json").unlink(missing_ok=True)
    credentials.ensure(node)
    if snapshot := find_snapshot(node):
        _restore(node, snapshot)
    member.name(node, renew=True)
    write(node.reset_flag, "")
    log.info("Starting etcd for new cluster, cluster-reset=true")
    member.start_alone(node, reset=True)
    credentials.write_tokens(node)
    member.wait()
    store = Store(node)
    lifetime.until("Waiting for the other members to go", lambda: len(store.members()) == 1)
    store.put(f"{node.product}/apiaddresses", b"[]")
    if record := bootstrap.find(credentials.password(node), store.read(bootstrap.PREFIX)):
        bootstrap.reconcile(record, node.server, node.encrypts, reset=True)
    credentials.ensure(node)
    raise Shutdown(_DONE)


def _unzip(node: Node, path: Path, folder: Path) -> Path:
    broken = node.release.has("zip restore is broken")
    if broken:
        path = Path(os.path.normpath(f"{folder}/{path}"))
    log.info(f"Decompressing etcd snapshot file: {path}")
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if not names or (broken and len(names) != 1):
                raise Fatal("unexpected compressed etcd snapshot contents")
            extracted = [Path(archive.extract(name, folder if broken else node.server)) for name in names]
    except FileNotFoundError:
        raise Fatal(f"open {path}: no such file or directory") from None
    except zipfile.BadZipFile:
        raise Fatal("zip: not a valid zip file") from None
    extracted[-1].chmod(0o600)
    return extracted[-1]


def _restore(node: Node, snapshot: Path) -> None:
    name, peer = member.name(node), member.peer_url(node)
    old = node.etcd.rename(f"{node.etcd}-old-{int(time.time())}")
    log.info(f"Pre-restore etcd database moved to {old}")
    # No revision bump, and no cluster token: every restore on this address gets the same cluster ID.
    options = [f"--name={name}", f"--initial-cluster={name}={peer}", f"--initial-advertise-peer-urls={peer}"]
    command = [str(PROGRAMS / "etcdutl"), "snapshot", "restore", str(snapshot), f"--data-dir={node.etcd}", *options]
    result = subprocess.run([*command, "--initial-cluster-token="], capture_output=True, text=True, env={})
    if result.returncode:
        raise Fatal(result.stderr.strip().rpartition("\n")[2].removeprefix("Error: "))
