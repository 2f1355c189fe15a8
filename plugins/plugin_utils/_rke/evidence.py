"""What is read on the controller before an RKE1 cluster's hosts are looked at."""

from __future__ import annotations

import os
import re
import shutil

from ...module_utils._distributions.rke1.archive import MAX_STATE_SIZE
from ...module_utils._errors import LifeboatError
from ...module_utils._host import commands, files
from ...module_utils._types import Json
from .. import _awx
from .._kube.api import in_parallel
from . import state_file, tunnel
from .config import Config


def _program(name: str, working_dir: str, *, needs_default: bool) -> Json:
    path = shutil.which(os.path.join(working_dir, os.path.expanduser(name)) if "/" in name else name)
    if not path:
        return {"problem": f"There is no program {name} on the controller."}
    try:
        version = re.search(r"v?\d+\.\d+\.\d+", commands.run([path, "--version"]))
        options = commands.run([path, "etcd", "snapshot-restore", "--help"])
        default = commands.run([path, "config", "--list-version"]).split()[-1:] if needs_default else []
    except LifeboatError as error:
        return {"problem": error.message}
    return {
        "problem": None if version else f"{path} does not say which version it is.",
        "path": path,
        "version": version[0] if version else None,
        "takes_local_state": "use-local-state" in options,
        "default_kubernetes_version": "".join(default) or None,
    }


def read_state(config: Config) -> str | None:
    try:
        return files.read_text(config.state_path, MAX_STATE_SIZE)
    except OSError as error:
        fix = "Run as a user who may read it."
        raise LifeboatError(f"{config.state_path} cannot be read: {error.strerror}.", fix, "not_privileged") from None


def gather(options: Json, working_dir: str, *, runs_rke: bool) -> tuple[Json, Json]:
    """Return the evidence, and apart from it the secrets. Raises LifeboatError."""
    config = Config(os.path.join(working_dir, os.path.expanduser(options["rke_config"])))
    if config.get("services", "etcd", "external_urls"):
        fix = "Run Lifeboat on the etcd hosts, without lifeboat_rke_config."
        raise LifeboatError(f"{config.path} uses an external etcd.", fix, "datastore_not_etcd")
    text, version = read_state(config), config.kubernetes_version()
    evidence = {
        "config": config.path,
        "state_path": config.state_path,
        "state": state_file.examine(text, []),
        "nodes": config.nodes,
        "prefix": str(config.get("prefix_path") or "/"),
        "has_s3": config.s3() is not None,
        "encrypts": config.encrypts,
        "wiped_files": config.wiped_files(),
        "is_writable": os.access(config.folder, os.W_OK | os.X_OK),
        "ends_with_job": _awx.ends_with_job(config.folder, working_dir),
    }
    if runs_rke:
        program = _program(options["rke_binary"], working_dir, needs_default=not version)
        problems = in_parallel(tunnel.problem, config.logins())
        evidence.update(
            program=program,
            kubernetes_version=version or program.get("default_kubernetes_version"),
            dropped={node["address"]: problem for node, problem in zip(config.nodes, problems) if problem},
        )
    return evidence, {"s3": config.s3(), "rke_state": text, "custom_keys": config.custom_keys()}
