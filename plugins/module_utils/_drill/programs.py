"""Where a host has an etcd or a kube-apiserver that a drill can start. Nothing that the kubelet watches is written."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._distributions.rke2_k3s.fence import Fence
from .._distributions.rke2_k3s.folders import Folders
from .._distributions.supervisors import StaticPod
from .._errors import LifeboatError
from .._etcd import tools
from .._host import commands, docker, files, processes
from .._types import Json

ETCD, APISERVER = "etcd", "kube-apiserver"
VARIABLES = {ETCD: "lifeboat_drill_etcd", APISERVER: "lifeboat_drill_apiserver"}
_NAMES = {ETCD: (ETCD, *tools.NAMES), APISERVER: (APISERVER,)}
_IMAGE_FOLDERS = ("/usr/local/bin", "/usr/bin")
_RKE2_CONTAINERD = "/run/k3s/containerd/containerd.sock"


class Source(NamedTuple):
    origin: str
    # Takes a private folder, and returns the server's path. etcd's tools, if there are any, lie beside it.
    obtain: Callable[[str], str]


def _installed(path: str) -> Source:
    return Source(path, lambda folder: path)


def _copy(component: str, origins: list[str], folder: str) -> str:
    for name in _NAMES[component]:
        if found := next(filter(None, (tools.in_folder(origin, name) for origin in origins)), None):
            shutil.copyfile(found, os.path.join(folder, name))
            os.chmod(os.path.join(folder, name), 0o700)
    return os.path.join(folder, component)


def _of_process(component: str, pid: int) -> Iterator[Source]:
    with contextlib.suppress(OSError):
        own = os.path.dirname(os.readlink(f"/proc/{pid}/exe"))
        origins = [f"/proc/{pid}/root{each}" for each in (own, *_IMAGE_FOLDERS)]
        if found := [each for each in origins if commands.is_binary(os.path.join(each, component))]:
            yield Source(f"the running {component}", lambda folder: _copy(component, found[:1], folder))


def _of_image(component: str, ctr: list[str], image: str) -> Iterator[Source]:
    def obtain(folder: str) -> str:
        root = files.make_folder(os.path.join(folder, "image"))
        try:
            commands.run([*ctr, "mount", image, root], timeout=120, fix="Check containerd.")
            return _copy(component, [root + each for each in _IMAGE_FOLDERS], folder)
        finally:
            with contextlib.suppress(LifeboatError):
                commands.run([*ctr, "unmount", "--rm", root])

    with contextlib.suppress(LifeboatError):
        if image in commands.run([*ctr, "list", "--quiet"], timeout=15).split():
            yield Source(f"the image {image}", obtain)


def _of_static_pod(service: Json) -> Iterator[Source]:
    pod = StaticPod(service)
    # A container that merely copies the command line must not supply a program that root runs.
    for pid in filter(pod.is_its_container, pod.pids()):
        yield from _of_process(pod.component, pid)
    yield from _of_image(pod.component, ["ctr", "--namespace=k8s.io", "images"], service["image"])


def _of_rke2(component: str, settings: Json) -> Iterator[Source]:
    folders = Folders(settings["data_dir"])
    private = folders.live["etcd"] if component == ETCD else os.path.join(folders.live["tls"], "service.key")
    for pid in Fence(settings, folders).pids(component):
        # Likewise: it must have what only that server is given, and run as root or as its owner.
        is_given = processes.same_file(f"/proc/{pid}/root{private}", private)
        if is_given and processes.owner(pid) in (0, os.stat(private).st_uid):
            yield from _of_process(component, pid)
    manifest = files.read_text(os.path.join(folders.root, "agent", "pod-manifests", f"{component}.yaml"))
    if image := re.search(r"""\bimage"?: *["']?(?:index\.(?=docker\.io/))?([^\s"',]+)""", manifest or ""):
        ctr = [os.path.join(folders.root, "bin", "ctr"), f"--address={_RKE2_CONTAINERD}", "--namespace=k8s.io"]
        yield from _of_image(component, [*ctr, "images"], image[1])


def _of_docker(component: str) -> Iterator[Source]:
    def obtain(folder: str) -> str:
        for name in _NAMES[component]:
            with contextlib.suppress(LifeboatError):
                commands.run(["docker", "cp", "-L", f"{component}:{_IMAGE_FOLDERS[0]}/{name}", folder], timeout=120)
        return os.path.join(folder, component)

    if container := docker.container(component):
        if docker.is_running(container):
            yield from _of_process(component, container["State"]["Pid"])
        yield Source(f"the container {component}", obtain)


def _sources(component: str, layout: Json) -> Iterator[Source]:
    """The server's own come first. K3s has none: its servers are parts of one program."""
    service: Json = next((each for each in layout["services"] if each["component"] == component), {})
    if "image" in service:
        yield from _of_static_pod(service)
    elif service and layout["distribution"] == "rke2":
        yield from _of_rke2(component, layout["supervisor"])
    elif service and layout["distribution"] == "rke1":
        yield from _of_docker(component)
    # A unit may start a wrapper script, which would ignore our arguments and start the real service.
    beside = os.path.join(os.path.dirname(service["program"]), component) if service.get("program") else None
    yield from (_installed(path) for path in (beside, commands.which(component)) if path and commands.is_binary(path))


def find(component: str, layout: Json, given: str | None) -> Source | None:
    """given is the program, or its folder. Raises LifeboatError if that is wrong."""
    if not given:
        return next(_sources(component, layout), None)
    path = os.path.join(given, component) if os.path.isdir(given) else given
    if not (os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK) and commands.is_binary(path)):
        message = f"{VARIABLES[component]} is {given}, where this host has no {component} binary."
        raise LifeboatError(message, "Give the absolute path of the binary, not of a script.", "drill_unavailable")
    return _installed(path)
