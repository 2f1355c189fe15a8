"""The three images, as root filesystems for `docker import`."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from tests.lab import tools
from tests.lab.cache import cached
from tests.lab.commands import run
from tests.lab.files import write
from tests.lab.rke1 import releases

# Each archive's name in Docker, and the Dockerfile lines that it gets.
IMAGES = {
    "etcd.tar": (releases.ETCD_IMAGE, ["CMD /usr/local/bin/etcd"]),
    "tools.tar": (releases.TOOLS_IMAGE, ["CMD sh", "VOLUME /opt/rke-tools"]),
    "kubernetes.tar": (releases.KUBERNETES_IMAGE, [f"ENV LAB_KUBERNETES_VERSION=v{tools.KUBERNETES_VERSION}"]),
}

_INSIDE = Path(__file__).with_name("inside")
_HOME = "usr/lib/lab-rke"
_GLIBC = (
    "/lib64/ld-linux-x86-64.so.2",
    *(f"/lib/x86_64-linux-gnu/{name}" for name in ("libc.so.6", "libpthread.so.0", "libresolv.so.2")),
)
_UNUSED = ("asyncio", "unittest", "pydoc_data", "multiprocessing", "_pyrepl", "test", "_test*", "_codecs_*", "config-*")


def archives(base: Path, busybox: Path) -> Path:
    """A folder with the files in IMAGES. `base` is the hosts' root filesystem, which lends its Python."""
    etcd, kubernetes = tools.etcd_bin("3.5"), tools.kubernetes_bin()

    def build(folder: Path) -> None:
        # Like upstream's since 3.5.7, the etcd image has no shell.
        _new_root(folder / "etcd", base, etcd.iterdir())
        root = _new_root(folder / "tools", base, [etcd / "etcdctl"])
        programs = {"opt/rke-tools/rke-etcd-backup": "backup", "usr/bin/cert-deployer": "certificates"}
        _add_scripting(root, base, busybox, {**programs, "usr/bin/nginx-proxy": "proxy"})
        write(root / "opt/rke-tools/entrypoint.sh", '#!/bin/sh\nexec "$@"\n', 0o755)
        root = _new_root(folder / "kubernetes", base, [kubernetes / "kube-apiserver", kubernetes / "kubectl"])
        _add_scripting(root, base, busybox, {"usr/local/bin/kubelet": "kubelet"})
        for name in IMAGES:
            root = (folder / name).with_suffix("")
            run("tar", "--create", "--file", folder / name, "--directory", root, ".")
            shutil.rmtree(root)

    sources = [path.read_text() for path in (Path(__file__), *sorted(_INSIDE.glob("*.py")))]
    return cached("images-rke1", [sources, *map(str, (base, busybox, etcd, kubernetes))], build, keep_others=False)


def _new_root(root: Path, base: Path, programs: Iterable[Path]) -> Path:
    run("install", "-D", "--mode=755", "--target-directory", root / "usr/local/bin", *programs)
    run("install", "--directory", "--mode=1777", root / "tmp")
    _borrow(root, base, _GLIBC)
    return root


def _borrow(root: Path, base: Path, paths: Iterable[str]) -> None:
    # Absolute links must resolve inside the base, not on this machine.
    paths = list(paths)
    for path, real in zip(paths, run("chroot", base, "realpath", *paths).split()):
        run("install", "-D", base / real.lstrip("/"), root / path.lstrip("/"))


def _add_scripting(root: Path, base: Path, busybox: Path, programs: dict[str, str]) -> None:
    """A shell, Python, and a program for each module of inside/ in `programs`."""
    run("install", "-D", busybox, root / "bin/busybox")
    run("chroot", root, "/bin/busybox", "--install", "-s", "/bin")
    (library,) = base.glob("usr/lib/python3.*")
    shutil.copytree(library, root / library.relative_to(base), symlinks=True, ignore=shutil.ignore_patterns(*_UNUSED))
    (tls,) = library.glob("lib-dynload/_ssl.*")
    linked = run("chroot", base, "ldd", "/usr/bin/python3", f"/{tls.relative_to(base)}")
    _borrow(root, base, {"/usr/bin/python3", *re.findall(r"=> (/\S+)", linked)})
    shutil.copytree(_INSIDE, root / _HOME / "inside", ignore=shutil.ignore_patterns("__pycache__"))
    for path, module in programs.items():
        write(root / path, f'#!/bin/sh\nPYTHONPATH=/{_HOME} exec python3 -BS -m inside.{module} "$@"\n', 0o755)
