"""RKE2's static pods: processes under a shim that outlive the supervisor. The kubelet never sees them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pwd
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import yaml

from . import lifetime, log
from .children import ENVIRONMENT
from .node import Node, write

NAMES = ("etcd", "kube-apiserver", "kube-controller-manager")
_STATE = Path("/run/lab-pods")
_lock = threading.Lock()


def manifest(node: Node, name: str) -> Path:
    return node.agent / "pod-manifests" / f"{name}.yaml"


def keep(node: Node, argv: Sequence[str], files: Sequence[Path], folder: Path | None = None, salt: str = "") -> None:
    """Adopt the running pod unless its arguments or `files` have changed. With `folder`, it sees only its mounts."""
    name = argv[0]
    uid = hashlib.sha256(repr([argv, salt, [file.read_bytes() for file in files]]).encode()).hexdigest()
    mounts = [folder, *files] if folder else []
    user = pwd.getpwnam("etcd") if name == "etcd" and node.settings["profile"] else None
    spec: dict[str, object] = {
        "hostNetwork": True,
        "containers": [{"name": name, "image": f"lab.invalid/{name}", "command": [name], "args": list(argv[1:])}],
        "volumes": [{"name": f"file{n}", "hostPath": {"path": str(path)}} for n, path in enumerate(mounts)],
    }
    if user:
        spec["securityContext"] = {"runAsUser": user.pw_uid, "runAsGroup": user.pw_gid}
        subprocess.run(["chown", "-R", "etcd:etcd", *mounts], check=True)
    labels = {"component": name, "tier": "control-plane"}
    metadata = {"name": name, "namespace": "kube-system", "uid": uid[:32], "labels": labels}
    write(manifest(node, name), yaml.safe_dump({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
    command = [*(["setpriv", "--reuid=etcd", "--regid=etcd", "--clear-groups"] if user else []), *argv]
    if mounts:
        command = ["unshare", "--mount", "sh", "-ec", _container(node, mounts, command)]

    def sync() -> None:
        wanted = manifest(node, name).exists()
        found = _shim(name)
        if found and (not wanted or found[1] != uid):
            stop(name)
        with _lock:
            if wanted and not _shim(name) and not lifetime.ending.is_set():
                _start(node, name, uid, command)

    sync()
    lifetime.repeat(sync, 1)


def remove(node: Node, name: str) -> None:
    if manifest(node, name).exists():
        manifest(node, name).unlink()
        log.info(f"Removed {name} static pod manifest")
        stop(name)


def stop(name: str) -> None:
    with _lock:
        # An API server would drain for a minute.
        for how in (signal.SIGTERM, signal.SIGKILL) if name == "etcd" else (signal.SIGKILL,):
            if found := _shim(name):
                for child in subprocess.run(["pgrep", "-P", str(found[0])], capture_output=True).stdout.split():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(int(child), how)
            deadline = time.monotonic() + (2 if how == signal.SIGTERM else 20)
            while _shim(name) and time.monotonic() < deadline:
                time.sleep(0.02)


def _container(node: Node, mounts: Sequence[Path], command: Sequence[str]) -> str:
    """As in a container, the folders above a mount are new. They get the supervisor's umask, which may lock etcd out.

    A mount also follows its folder when that is renamed on the host.
    """
    stage = _STATE / "root"
    steps: list[Sequence[object]] = [("mkdir", "-p", stage), ("mount", "-t", "tmpfs", "-o", "mode=755", "pod", stage)]
    for path in mounts:
        inside = stage / path.relative_to(node.data)
        steps += [("mkdir", "-p", inside.parent), ("mkdir" if path.is_dir() else "touch", inside)]
        steps.append(("mount", "--bind", path, inside))
    steps += [("mount", "--rbind", stage, node.data), ("exec", *command)]
    return "\n".join(shlex.join(map(str, step)) for step in steps)


def _start(node: Node, name: str, uid: str, command: Sequence[str]) -> None:
    # A shell under the shim's name, which reads its script from a file so that its command line stays a shim's.
    shim = node.bin / "containerd-shim-runc-v2"
    if not shim.exists():
        shutil.copy("/bin/sh", shim)
    script = write(_STATE / f"{name}.sh", f"{shlex.join(command)} </dev/null\nexit\n")
    output = Path(f"/var/log/pods/kube-system_{name}-{node.name}/{name}/0.log")
    output.parent.mkdir(parents=True, exist_ok=True)
    argv = [
        str(shim),
        "-s",
        "--",
        "-namespace",
        "k8s.io",
        "-id",
        uid,
        "-address",
        "/run/k3s/containerd/containerd.sock",
    ]
    with script.open() as source, output.open("a") as sink:
        process = subprocess.Popen(
            argv, stdin=source, stdout=sink, stderr=sink, cwd="/", env=ENVIRONMENT, start_new_session=True
        )
    write(_STATE / f"{name}.pid", str(process.pid))
    # The kernel fills in the command line a moment after the exec has succeeded.
    while process.poll() is None and not _shim(name):
        time.sleep(0.005)
    lifetime.spawn(process.wait)


def _shim(name: str) -> tuple[int, str] | None:
    """The pid and the id of a pod's shim."""
    with contextlib.suppress(OSError, ValueError):
        pid = int((_STATE / f"{name}.pid").read_text())
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        return pid, words[words.index("-id") + 1]
    return None
