"""A server's files, read for a recovery bundle. They hold every secret that it has."""

from __future__ import annotations

import base64
import contextlib
import glob
import grp
import os
import pathlib
import pwd
import re
import stat
from collections.abc import Iterable

from .._distributions.rke1.discovery import SSL_FOLDER
from .._distributions.rke2_k3s.folders import Folders
from .._distributions.supervisors import fenced_folder
from .._errors import LifeboatError
from .._host import files, systemd
from .._node import configuration
from .._types import Json

# What a restore does with a file: write it where there is none, also in place of a package's, or nothing.
OWN, SERVICE, KEPT = "own", "service", "kept"
_PATH = re.compile(r"(?<![\w/.])/[\w@%+.-]+(?:/[\w@%+.-]+)+")
# The system's and the installation's.
_FOREIGN = re.compile(
    r"/(proc|sys|dev|run|usr(?!/local/etc)|s?bin|lib\w*|var/(log|run)|etc/(ssl/certs|pki/ca-trust|containerd))/"
    r"|/etc/(resolv\.conf|hosts|localtime|machine-id|environment)$|.*\.(log|db|wal|lock|pid)$"
)
_ENVIRONMENT_FILE = re.compile(r"(?m)^\s*EnvironmentFile\s*=\s*-?(/\S+)")


def _owner(status: os.stat_result) -> Json:
    """By name, since a new host gives out other numbers."""
    found: Json = {"user": None, "group": None}
    with contextlib.suppress(KeyError):
        found["user"] = pwd.getpwuid(status.st_uid).pw_name
    with contextlib.suppress(KeyError):
        found["group"] = grp.getgrgid(status.st_gid).gr_name
    return found


def _closed_folder(path: str) -> os.stat_result | None:
    folders = map(os.stat, pathlib.Path(path).resolve().parents)
    return next((status for status in folders if not status.st_mode & stat.S_IXOTH), None)


def _is_configuration(path: str) -> bool:
    """Of a file that is found by the way. Programs and data are not."""
    if not os.path.isfile(path) or os.path.getsize(path) > files.MAX_CONFIG_SIZE:
        return False
    with open(path, "rb") as file:
        start = file.read(4096)
    return b"\0" not in start and not start.startswith(b"#!")


class _Collection:
    def __init__(self) -> None:
        self.entries: dict[str, Json] = {}

    def add(self, path: str, kind: str, place: str | None = None) -> None:
        place = place or os.path.normpath(path)
        if place in self.entries or not _is_configuration(path):
            return
        with open(path, "rb") as file:
            status, data = os.fstat(file.fileno()), file.read()
        mode = status.st_mode & 0o666
        # A folder may be all that guards a key, and the new host's folder may be open.
        if mode & stat.S_IROTH and (guard := _closed_folder(path)):
            status, mode = guard, mode & guard.st_mode & 0o660
        entry = {"path": place, "kind": kind, "mode": mode, **_owner(status)}
        self.entries[place] = {**entry, "data": base64.b64encode(data).decode()}

    def add_tree(self, root: str, kind: str, without: Iterable[str] = ()) -> None:
        for folder, folders, names in os.walk(root, followlinks=True):
            folders[:] = sorted(name for name in folders if os.path.join(folder, name) not in without)
            for name in sorted(names):
                if not name.startswith(".") and not name.endswith(".log"):
                    self.add(os.path.join(folder, name), kind)

    def add_named(self, text: str) -> None:
        """Add the files that a text names, and those that they name."""
        for path in map(os.path.normpath, _PATH.findall(text)):
            if path not in self.entries and not _FOREIGN.match(path):
                self.add(path, OWN)
                self.add_named(self.text(path))

    def add_unit(self, unit: str, kind: str) -> None:
        for path in systemd.source_files(unit):
            if not os.path.basename(path).startswith("zz-lifeboat"):
                self.add(path, kind if "/etc/" in path else KEPT)
                for named in _ENVIRONMENT_FILE.findall(self.text(path)):
                    self.add(named.replace("%N", unit.removesuffix(".service")), kind)

    def text(self, path: str) -> str:
        data = base64.b64decode(self.entries.get(path, {}).get("data", ""))
        return "" if b"-----BEGIN" in data[:100] else data.decode(errors="replace")


def _supervisor(found: _Collection, layout: Json, raw: Json) -> None:
    """The CAs and keys come back with the snapshot, so the bundle's copies are for a recovery by hand."""
    settings = layout["supervisor"]
    live, folder = Folders(settings["data_dir"]).live, os.path.dirname(settings["config_path"])
    for path in [*(path for path, _ in raw["texts"]), live["token"]]:
        found.add(path, KEPT)
    for pattern in ("tls/*-ca.*", "tls/etcd/*-ca.*", "tls/service*.key", "cred/encryption-*.json"):
        for path in sorted(glob.glob(os.path.join(glob.escape(os.path.dirname(live["tls"])), pattern))):
            found.add(path, KEPT)
    found.add_unit(settings["unit"], KEPT)
    found.add(os.path.join(folder, "registries.yaml"), OWN)
    texts = [text for _, text in raw["texts"]] + [found.text(os.path.join(folder, "registries.yaml"))]
    found.add_named("\n".join([*texts, *(raw["unit"] or {}).get("argv", [])]))
    for path, text in raw["files"].items():
        if text and not path.endswith(".crt"):
            found.add(path, OWN)


def _upstream(found: _Collection, layout: Json, raw: Json, kubernetes_dir: str) -> None:
    manifests = raw["kubeadm"]["folder"]
    for unit in filter(None, [*(each.get("unit") for each in layout["services"]), (raw["kubelet"] or {}).get("unit")]):
        found.add_unit(unit, SERVICE)
    if raw["etcd"]["config_path"]:
        found.add(raw["etcd"]["config_path"], SERVICE)
    for name in files.list_folder(fenced_folder(manifests)):
        found.add(os.path.join(fenced_folder(manifests), name), OWN, os.path.join(manifests, name))
    found.add_tree(manifests, OWN)
    found.add_tree(kubernetes_dir, OWN, without=[fenced_folder(manifests), os.path.join(kubernetes_dir, "tmp")])
    for section in filter(None, (layout["etcd"], layout["apiserver"])):
        needed = [*section["ca_files"], *section["certificate_files"], *section["key_files"]]
        endpoints = section.get("etcd_endpoints") or [section.get("endpoint", {})]
        needed += [endpoint.get(name) for endpoint in endpoints for name in ("ca", "cert", "key")]
        for path in filter(None, [*needed, section.get("encryption_file")]):
            found.add(path, OWN)
            if os.path.normpath(path) not in found.entries:
                raise LifeboatError(f"{path} is missing, or is no text.", f"Put {path} back.")
        for path in filter(None, [section.get("kubeconfig")]):
            found.add(path, OWN)
        for stem in (os.path.splitext(path)[0] for path in section["ca_files"]):
            for suffix in (".key", "-key.pem", "-key.key"):
                found.add(stem + suffix, OWN)
    for path in list(found.entries):
        found.add_named(found.text(path))


def gather(order: Json) -> Json:
    layout, found = order["layout"], _Collection()
    raw = configuration.collect(order["options"])
    if layout["distribution"] == "rke1":
        found.add_tree(layout["rke1"]["prefix"].rstrip("/") + SSL_FOLDER, KEPT)
    elif layout["supervisor"]:
        _supervisor(found, layout, raw["supervisor"])
    else:
        _upstream(found, layout, raw, order["options"]["kubernetes_dir"])
    return {"raw": raw, "files": list(found.entries.values())}
