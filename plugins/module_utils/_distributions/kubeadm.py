"""kubeadm: the components are static pods, and etcd's tools exist only inside its image."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator, Sequence

from .._errors import LifeboatError
from .._etcd import tools
from .._host import commands, files, processes
from .._host.environment import parse_flags
from .._host.waiting import retry
from .._types import Json
from .._units import parse_version
from .protocol import LoadYaml
from .settings import COMPONENTS
from .supervisors import StaticPod, fenced_folder
from .upstream import Upstream

_IMAGE_FOLDERS = ("usr/local/bin", "usr/bin")
_CTR = ("ctr", "--namespace=k8s.io")
_TOOLS_POD = "lifeboat-etcd-tools"


def collect(manifests: str) -> Json:
    """Like the kubelet, read every file that is not hidden: `etcd.yaml.bak` is a manifest too."""
    texts = {}
    for folder in (fenced_folder(manifests), manifests):
        for name in files.list_folder(folder):
            if not name.startswith(".") and (text := files.read_text(os.path.join(folder, name))):
                texts[name] = text
    return {"folder": manifests, "texts": texts}


def services(raw: Json, load_yaml: LoadYaml) -> list[Json]:
    found: dict[str, Json] = {}
    # A component's own file comes last, so that its settings win over a stray copy's.
    for name in sorted(raw["texts"], key=lambda name: name.removesuffix(".yaml") in COMPONENTS):
        text = raw["texts"][name]
        if not any(component in text for component in COMPONENTS):
            continue
        path = os.path.join(raw["folder"], name)
        pod = load_yaml(text, path)
        try:
            component = pod["metadata"]["name"]
            if component in COMPONENTS:
                earlier = found.get(component, {}).get("files", [])
                found[component] = {**_service(component, pod["spec"], raw["folder"]), "files": [*earlier, name]}
        except (KeyError, IndexError, TypeError, AttributeError):
            if name.startswith(COMPONENTS):
                raise LifeboatError(
                    f"{path} is not a whole Pod manifest.", f"Repair {path}.", "config_invalid"
                ) from None
    return list(found.values())


def _service(component: str, spec: Json, manifests: str) -> Json:
    container = next((each for each in spec["containers"] if each["name"] == component), spec["containers"][0])
    argv = [str(word) for word in [*(container.get("command") or []), *(container.get("args") or [])]]
    flags = parse_flags(argv)
    volumes = {volume["name"]: volume["hostPath"]["path"] for volume in spec.get("volumes", []) if "hostPath" in volume}
    mounts = {
        os.path.normpath(mount["mountPath"]): os.path.normpath(f"{volumes[mount['name']]}/{mount.get('subPath', '')}")
        for mount in container.get("volumeMounts", [])
        if mount["name"] in volumes
    }
    if component == "etcd":
        data = os.path.normpath(flags.get("data-dir", "/var/lib/etcd"))
        own = [pair for pair in mounts.items() if f"{data}/".startswith(f"{pair[0]}/")]
    else:
        own = [pair for pair in mounts.items() if pair[1].startswith(os.path.dirname(manifests) + "/")]
    user = {**(spec.get("securityContext") or {}), **(container.get("securityContext") or {})}.get("runAsUser", "")
    version = parse_version(container["image"].partition("@")[0].rpartition("/")[2].partition(":")[2])
    return {
        "component": component,
        "manifests": manifests,
        "image": container["image"],
        "version": ".".join(map(str, version)) or None,
        "command_digest": processes.command_digest(argv),
        "own_mounts": own,
        "user": str(user),
        "flags": flags,
        "environment": {entry["name"]: str(entry.get("value", "")) for entry in container.get("env") or []},
        "mounts": mounts,
    }


class Kubeadm(Upstream):
    def restore_tool(self) -> Json:
        image = self.etcd_service["image"]
        for root in self._running_roots():
            if not _program_files(root, tools.NAMES):
                return {"problem": f"The image {image} has neither etcdutl nor etcdctl.", "fix": "Use kubeadm's image."}
            return {"version": self.etcd_service["version"]}
        if self._ctr_has_image() or self._crictl_has_image():
            return {"version": self.etcd_service["version"]}
        return {
            "problem": f"etcd is not running, and neither ctr nor crictl finds its image {image}.",
            "fix": f"Start the container runtime, then run `crictl pull {image}`.",
        }

    def _running_roots(self) -> list[str]:
        # A container that merely copies etcd's command line must not supply a program that root runs.
        pod = StaticPod(self.etcd_service)
        return [f"/proc/{pid}/root" for pid in pod.pids() if pod.is_its_container(pid)]

    def _ctr_has_image(self) -> bool:
        with contextlib.suppress(LifeboatError):
            return self.etcd_service["image"] in commands.run([*_CTR, "images", "list", "--quiet"], timeout=15).split()
        return False

    def _crictl_has_image(self) -> bool:
        with contextlib.suppress(LifeboatError):
            return bool(commands.run(["crictl", "inspecti", self.etcd_service["image"]], timeout=15))
        return False

    def _copy_programs(self, names: Sequence[str], folder: str, timeout: float) -> str:
        """Once only: behind the fence there may be no kubelet to reach the image through."""
        if not os.path.isdir(folder):
            unfinished = files.make_folder(f"{folder}.partial")
            with self._image_root(os.path.dirname(folder), timeout) as root:
                for name, path in _program_files(root, names).items():
                    files.copy_tree(path, os.path.join(unfinished, name))
                    os.chmod(os.path.join(unfinished, name), 0o700)
            files.rename(unfinished, folder)
        return folder

    def _obtain_server(self, work_dir: str, timeout: float) -> str:
        server = os.path.join(self._copy_programs(["etcd"], os.path.join(work_dir, "server"), timeout), "etcd")
        commands.run([server, "--version"], fix="Use kubeadm's image.")
        return server

    def _obtain_tool(self, work_dir: str, timeout: float) -> str:
        folder = self._copy_programs(tools.NAMES, os.path.join(work_dir, "programs"), timeout)
        try:
            tool = tools.choose(lambda name: tools.in_folder(folder, name))
            if tool and tools.version_of(tool):
                return tool
        except LifeboatError as error:
            raise LifeboatError(error.message, "Set lifeboat_state_dir to a folder not mounted noexec.") from None
        raise LifeboatError(
            f"The image {self.etcd_service['image']} has no tool that can restore.", "Use kubeadm's image."
        )

    def _image_root(self, work_dir: str, timeout: float) -> contextlib.AbstractContextManager[str]:
        for root in self._running_roots():
            return contextlib.nullcontext(root)
        return self._mounted_image(work_dir) if self._ctr_has_image() else self._idle_container(work_dir, timeout)

    @contextlib.contextmanager
    def _mounted_image(self, work_dir: str) -> Iterator[str]:
        target = files.make_folder(os.path.join(work_dir, "image"))

        def unmount() -> None:
            with contextlib.suppress(LifeboatError):
                commands.run([*_CTR, "images", "unmount", "--rm", target])

        unmount()  # Left by an interrupted run.
        commands.run(
            [*_CTR, "images", "mount", self.etcd_service["image"], target], timeout=120, fix="Check containerd."
        )
        try:
            yield target
        finally:
            unmount()

    @contextlib.contextmanager
    def _idle_container(self, work_dir: str, timeout: float) -> Iterator[str]:
        """crictl cannot mount an image, so the kubelet runs it, as a gateway to nowhere that holds no data."""
        mark = files.make_folder(os.path.join(work_dir, "image"))
        manifest = os.path.join(self.etcd_service["manifests"], f"{_TOOLS_POD}.json")
        container = {
            "name": "tools",
            "image": self.etcd_service["image"],
            "imagePullPolicy": "Never",
            "command": ["etcd", "gateway", "start", "--listen-addr=127.0.0.1:0", "--endpoints=127.0.0.1:1"],
            "volumeMounts": [{"name": "mark", "mountPath": "/lifeboat", "readOnly": True}],
        }
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": _TOOLS_POD, "namespace": "kube-system"},
            "spec": {
                "hostNetwork": True,
                "containers": [container],
                "volumes": [{"name": "mark", "hostPath": {"path": mark}}],
            },
        }

        def root() -> str:
            for pid in processes.named("etcd"):
                if processes.same_file(f"/proc/{pid}/root/lifeboat", mark):
                    return f"/proc/{pid}/root"
            raise LifeboatError("The kubelet has not started it.")

        files.write_atomically(manifest, json.dumps(pod).encode())
        try:
            yield retry(root, timeout=timeout, what="a container of etcd's image", fix="Read `journalctl -u kubelet`.")
        finally:
            files.remove(manifest)


def _program_files(root: str, names: Sequence[str]) -> dict[str, str]:
    paths = ((name, tools.in_folder(os.path.join(root, folder), name)) for folder in _IMAGE_FOLDERS for name in names)
    return {name: path for name, path in paths if path}
