"""The raw files of an RKE2 or K3s host, for the controller to parse. They hold secrets."""

from __future__ import annotations

import contextlib
import glob
import os
import re

from ..._errors import LifeboatError
from ..._etcd import data_dir
from ..._host import commands, files, processes
from ..._host.addresses import default_address
from ..._types import Json
from . import command_line, unit
from .folders import Folders

PRODUCTS = ("rke2", "k3s")
TOKEN_FILES = ("token-file", "agent-token-file")
NODE_PASSWORD = "/etc/rancher/node/password"
_OWN_KEYS = re.compile(
    r"""(?m)^[\s{]*["']?(agent-token|cluster-init|cni|datastore-endpoint|disable|disable-etcd|etcd-s3[\w-]*|etcd-snapshot[\w-]*
    |node-[\w-]+|profile|secrets-encryption|server|tls-san|token|token-file|write-kubeconfig[\w-]*)\+?["']?\s*:""",
    re.VERBOSE,
)


def unit_names() -> list[str]:
    named = sorted(
        os.path.basename(path)[: -len(".service")] for path in glob.glob("/etc/systemd/system/k3s-*.service")
    )
    return list(dict.fromkeys(["rke2-server", "rke2-agent", "k3s", "k3s-agent", *named]))


def _product(name: str) -> str:
    return name.partition("-")[0]


def _signs_of_use(described: Json) -> tuple[bool, bool, bool]:
    return described["active"], described["fenced"], described["enabled"]


def is_in_use(described: Json) -> bool:
    return any(_signs_of_use(described))


def choose_unit(units: dict[str, Json], distribution: str) -> Json | None:
    """RKE2's archive installs both units, and one of them is in use."""
    own = [
        {**units[name], "product": _product(name)}
        for name in unit_names()
        if name in units and command_line.role(units[name]["argv"]) and distribution in ("auto", _product(name))
    ]
    if len(running := [each["unit"] for each in own if each["active"]]) > 1:
        message = f"{' and '.join(running)} both run on this host."
        raise LifeboatError(message, "Stop one, or set lifeboat_distribution.", "distribution_unsupported")
    return max(own, key=_signs_of_use, default=None)


def product_of_file(path: str, distribution: str) -> str | None:
    """Whose configuration a file is, where no unit says so."""
    if distribution != "auto":
        return distribution if distribution in PRODUCTS else None
    if named := [part for part in path.split("/") if part in PRODUCTS]:
        return named[-1]
    text = "\n".join(text for _, text in config_texts(path))
    if "containers" in text or not _OWN_KEYS.search(text):
        return None
    return "k3s" if re.search(r"cluster-init|flannel-|datastore-endpoint|:6443|k3s", text) else "rke2"


def config_texts(path: str) -> list[tuple[str, str]]:
    drop_ins = [name for name in files.list_folder(f"{path}.d") if name.lower().endswith((".yaml", ".yml"))]
    paths = [path, *(os.path.join(f"{path}.d", name) for name in drop_ins)]
    return [(each, text) for each in paths if (text := files.read_text(each)) is not None]


def _candidates(name: str, texts: list[tuple[str, str]], described: Json, product: str) -> list[str]:
    """Every path that the setting may have. Reading them all saves a second call once the controller has parsed."""
    pattern = rf"""(?<![\w-]){name}["']?\s*:\s*["']?(/[^"'\r\n]*?)\s*(?:["',}}]|\s#|$)"""
    found = [path for _, text in texts for path in re.findall(pattern, text, re.MULTILINE)]
    found += command_line.flags(described.get("argv", [])).get(name, [])
    found.append(described.get("environment", {}).get(f"{product}_{name}".upper().replace("-", "_"), ""))
    return [path for path in found if path]


def _server_files(folders: Folders) -> Json:
    """Tokens and addresses are also looked for in what a walk has set aside."""
    operations = [folders.aside(name) for name in folders.operations()]
    tokens = [files.read_text(each["token"]) for each in [folders.live, *operations]]
    configs = (files.read_text(os.path.join(each["etcd"], "config")) for each in [folders.live, *operations])
    return {
        "exists": os.path.isdir(folders.server),
        "tokens": [token.strip() for token in tokens if token],
        "etcd_configs": list(filter(None, configs)),
        "has_etcd": any(
            data_dir.wal_files(data_dir.default_wal_dir(each["etcd"])) for each in [folders.live, *operations]
        ),
    }


def _version(program: str) -> str | None:
    with contextlib.suppress(LifeboatError):
        if match := re.search(r"version (v\S+)", commands.run([program, "--version"])):
            return match[1]
    return None


def collect(product: str, described: Json | None, config_file: str | None, also_read: list[str]) -> Json:
    """described is the unit, if there is one. also_read names token files and data directories that were missed."""
    service = {**described, "argv": unit.argv(described)} if described else {}
    environment = service.get("environment", {})
    named = command_line.flags(service.get("argv", [])).get("config", [""])[-1]
    path = config_file or environment.get(f"{product.upper()}_CONFIG_FILE") or named
    path = path or f"/etc/rancher/{product}/config.yaml"
    texts = config_texts(path)
    if config_file and not texts:
        raise LifeboatError(f"{config_file} does not exist.", "Correct lifeboat_config_file.", "config_invalid")
    default = f"/var/lib/rancher/{product}"
    roots = {default, *_candidates("data-dir", texts, service, product), *also_read}
    token_files = [each for name in TOKEN_FILES for each in _candidates(name, texts, service, product)]
    found = {each: files.read_text(each) for each in [*token_files, *also_read]}
    for certificate in (f"{root}/agent/{name}" for root in roots for name in ("server-ca.crt", "client-kubelet.crt")):
        found[certificate] = "\n".join(files.read_certificates(certificate))
    is_own = os.path.basename(service.get("program", "")) == product
    return {
        "product": product,
        "unit": {**service, "age": processes.age(service["pid"]) if service["pid"] else None} if service else None,
        "version": _version(service["program"]) if is_own else None,
        "config_path": path,
        "texts": texts,
        "default_data_dir": default,
        "default_address": default_address(),
        "files": found,
        "servers": {root: _server_files(Folders(root)) for root in roots},
        "node_password": files.read_text(NODE_PASSWORD),
    }
