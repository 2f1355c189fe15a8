"""Container images, put together from local binaries so that the lab needs no container registry."""

from __future__ import annotations

import hashlib
import io
import json
import re
import tarfile
from collections.abc import Mapping
from pathlib import Path

from tests.lab import tools
from tests.lab.cache import cached
from tests.lab.commands import run

REPOSITORY = "lab.invalid"
PAUSE = f"{REPOSITORY}/pause:3.10.1"
ETCD_TAG = f"{tools.ETCD_VERSIONS['3.5']}-0"

_BIN = "usr/local/bin"
# Upstream's servers are static. These builds need glibc, even where ldd says otherwise.
_GLIBC = (
    "/lib64/ld-linux-x86-64.so.2",
    *(f"/lib/x86_64-linux-gnu/{name}" for name in ("libc.so.6", "libpthread.so.0", "libresolv.so.2")),
)


def archives(base: Path) -> Path:
    """A folder with NAME.tar for each image that kubeadm runs. `base` is the hosts' root filesystem."""
    etcd, kubernetes = tools.etcd_bin("3.5"), tools.kubernetes_bin()

    def build(folder: Path) -> None:
        glibc = _libraries(base, *_GLIBC)
        pause = {"pause": base / "usr/bin/catatonit"}
        _write_archive(folder / "pause.tar", PAUSE, pause, {"Entrypoint": ["/pause", "-P"]})
        files = {f"{_BIN}/{name}": etcd / name for name in ("etcd", "etcdctl", "etcdutl")}
        reference = f"{REPOSITORY}/etcd:{ETCD_TAG}"
        _write_archive(folder / "etcd.tar", reference, {**files, **glibc}, {"Cmd": [f"/{_BIN}/etcd"]})
        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"):
            files = {f"{_BIN}/{name}": kubernetes / name, **glibc}
            for helper in ("nft", "conntrack") if name == "kube-proxy" else ():
                files[f"{_BIN}/{helper}"] = base / "usr/sbin" / helper
                needed = re.findall(r"/\S+", run("chroot", base, "ldd", f"/usr/sbin/{helper}"))
                files.update(_libraries(base, *needed))
            reference = f"{REPOSITORY}/{name}:v{tools.KUBERNETES_VERSION}"
            _write_archive(folder / f"{name}.tar", reference, files, {"Cmd": [f"/{_BIN}/{name}"]})

    return cached("images", [Path(__file__).read_text(), str(base), str(etcd), str(kubernetes)], build)


def _libraries(base: Path, *paths: str) -> dict[str, Path]:
    # Absolute links must resolve inside the base, not on this machine.
    targets = run("chroot", base, "realpath", *paths).split()
    return {path.lstrip("/"): base / target.lstrip("/") for path, target in zip(paths, targets)}


def _add(archive: tarfile.TarFile, name: str, data: bytes, mode: int = 0o644) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(data), mode
    archive.addfile(entry, io.BytesIO(data))


def _layer(files: Mapping[str, Path]) -> bytes:
    folders = {"etc", "tmp", *(str(parent) for name in files for parent in Path(name).parents)} - {"."}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        for folder in sorted(folders):
            entry = tarfile.TarInfo(folder)
            entry.type, entry.mode = tarfile.DIRTYPE, 0o1777 if folder == "tmp" else 0o755
            layer.addfile(entry)
        for name, source in files.items():
            _add(layer, name, source.read_bytes(), 0o755)
    return buffer.getvalue()


def _write_archive(path: Path, reference: str, files: Mapping[str, Path], command: Mapping[str, list[str]]) -> None:
    """An OCI archive with one layer."""
    with tarfile.open(path, "w") as archive:

        def blob(kind: str, content: object) -> dict[str, object]:
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            digest = hashlib.sha256(data).hexdigest()
            _add(archive, f"blobs/sha256/{digest}", data)
            return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

        layer = blob("layer.v1.tar", _layer(files))
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Env": [f"PATH=/{_BIN}"], **command},
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
        }
        content = {"schemaVersion": 2, "config": blob("config.v1+json", config), "layers": [layer]}
        manifest = {**blob("manifest.v1+json", content), "annotations": {"io.containerd.image.name": reference}}
        _add(archive, "index.json", json.dumps({"schemaVersion": 2, "manifests": [manifest]}).encode())
        _add(archive, "oci-layout", b'{"imageLayoutVersion": "1.0.0"}')
