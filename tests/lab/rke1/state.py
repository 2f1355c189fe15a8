"""The .rkestate file."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

import yaml

from tests.lab.files import encryption_config
from tests.lab.rke1 import certificates, log
from tests.lab.rke1.cluster import ConfigFile
from tests.lab.rke1.log import Failure

State = dict[str, Any]

# Their keys are the user's own.
_VERBATIM = ("labels", "extra_args", "custom_config")


def empty() -> State:
    return {"desiredState": {}, "currentState": {}}


def parse(text: bytes) -> State:
    try:
        return {**empty(), **json.loads(text)}
    except (ValueError, TypeError) as error:
        raise Failure(f"invalid JSON: {error}") from None


def read(path: Path) -> State:
    try:
        return parse(path.read_bytes())
    except OSError as error:
        reason = f"open {path.absolute()}: {str(error.strerror).lower()}"
        raise Failure(f"[state] Can not find RKE state file: {reason}") from None
    except Failure as error:
        raise Failure(f"[state] failed to unmarshal the state file: {error}") from None


def read_or_empty(path: Path) -> State:
    try:
        return read(path)
    except Failure:
        return empty()


def write(path: Path, state: State) -> None:
    """In place, and with no copy kept."""
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            json.dump(state, file, indent=2)
    except OSError as error:
        raise Failure(f"[state] Failed to write state file: {error}") from None
    log.info(f"Successfully Deployed state file at [{path}]")


def refuse_legacy_cluster(config: ConfigFile) -> None:
    """A kubeconfig with no state file is taken for a cluster of v0.1, whose certificates the nodes would hold."""
    if not config.state_path.exists() and config.kubeconfig_path.exists():
        log.info("[state] Possible legacy cluster detected, trying to upgrade")
        reason = "Certificate /etc/kubernetes/.tmp/kube-ca.pem is not found"
        raise Failure(f"Failed to fetch cluster certs from nodes, aborting upgrade: {reason}")


def desired(config: ConfigFile, before: State) -> State:
    """Keeps the keys in `before`, and makes any that it lacks."""
    result = {
        "rkeConfig": as_json(config.settings),
        "certificatesBundle": certificates.complete(before.get("certificatesBundle") or {}, config),
    }
    if config.encryption.get("enabled"):
        custom = config.encryption.get("custom_config")
        fresh = yaml.safe_dump(custom) if custom else encryption_config("aescbc")
        result["encryptionConfig"] = before.get("encryptionConfig") or fresh
    return result


def as_json(settings: Any) -> Any:
    """cluster.yml's settings under the names that the state file gives them."""
    if isinstance(settings, list):
        return [as_json(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    return {_json_name(key): value if key in _VERBATIM else as_json(value) for key, value in settings.items()}


def _json_name(key: str) -> str:
    return "s3BackupConfig" if key == "s3backupconfig" else re.sub(r"[-_](.)", lambda found: found[1].upper(), key)
