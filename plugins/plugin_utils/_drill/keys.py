"""The encryption keys that a restore of the snapshot would run with, and what they open."""

from __future__ import annotations

import base64
import json
import posixpath
from dataclasses import dataclass, field

from ...module_utils._distributions.rke1.discovery import SSL_FOLDER
from ...module_utils._errors import LifeboatError
from ...module_utils._snapshot.bootstrap import BOOTSTRAP_FOLDER, fitting_password
from ...module_utils._types import Json
from .._evidence import bootstrap, encryption
from .._evidence.documents import load_yaml
from .._evidence.host import Host
from .._evidence.situation import Situation
from .._secrets import Secrets

_ENCRYPTED = "k8s:enc:"


@dataclass
class Keys:
    # For the throw-away API server. Secret.
    text: str | None = field(default=None, repr=False)
    # Each key that the snapshot uses, as `encryption.try_keys` gives it.
    tried: list[Json] = field(default_factory=list)
    # How the values start that the throw-away API server is given no key for, though production may have one.
    unopened: list[str] = field(default_factory=list)
    origin: str = ""

    @property
    def problem(self) -> str | None:
        for key in self.tried:
            if key["verdict"] in ("wrong", "missing"):
                state = "has another key of that name" if key["verdict"] == "wrong" else "does not have it"
                return f"The data needs the {key['provider']} key {key['key_name']}, and {self.origin} {state}."
        return None


def file_on(host: Host) -> str | None:
    if host.apiserver and host.layout["distribution"] == "rke1":
        return posixpath.join(host.layout["rke1"]["prefix"], SSL_FOLDER.lstrip("/"), "encryption.yaml")
    return host.apiserver.get("encryption_file") or None


def without_kms(text: str) -> str:
    """A KMS plugin is production's, so it is not called. `try_keys` has accepted the text."""
    document = load_yaml(text, "")
    for entry in document["resources"]:
        entry["providers"] = [each for each in entry["providers"] if not each.get("kms")] or [{"identity": {}}]
    return json.dumps(document, default=str)


def _decoded(pairs: list[list[str]]) -> encryption.Samples:
    return [(base64.b64decode(key), base64.b64decode(value)) for key, value in pairs]


def _tried(text: str | None, origin: str, surveyed: Json) -> Keys:
    tried = encryption.try_keys(text, origin, _decoded(surveyed["samples"]))
    unopened = [f"{_ENCRYPTED}kms:"] if any(key["provider"] == "kms" for key in tried) else []
    return Keys(without_kms(text) if text else None, tried, unopened, origin)


def _from_bootstrap(situation: Situation, secrets: Secrets, surveyed: Json) -> Keys:
    """RKE2 and K3s keep the keys in the snapshot, under the token."""
    hashes = surveyed["info"]["token_hashes"]
    token = secrets.token_for(hashes, [host.name for host in situation.cluster.hosts])
    if not (fitting := fitting_password(token, hashes) if token else None):
        fix = "Set lifeboat_token to the server token that was in force when the snapshot was taken."
        raise LifeboatError("No token at hand opens the snapshot.", fix, "token_mismatch")
    record = dict(_decoded(surveyed["records"])).get(BOOTSTRAP_FOLDER + b"/" + fitting[1].encode(), b"")
    text = bootstrap.open_record(record, fitting[0]).get("EncryptionConfig", b"").decode(errors="replace")
    return _tried(text or None, "the snapshot's own encryption configuration", surveyed)


def _from_state(surveyed: Json) -> list[Keys]:
    """`rke` brings back the keys of the state file in the zip."""
    try:
        text = json.loads(surveyed["rke_archive"]["state"])["desiredState"]["encryptionConfig"]
        return [_tried(text, "the snapshot's state file", surveyed)] if text else []
    except (LifeboatError, LookupError, TypeError, ValueError, RecursionError):
        return []


def choose(situation: Situation, secrets: Secrets) -> Keys:
    """Raises LifeboatError."""
    surveyed = situation.surveyed("snapshot")
    if situation.cluster.is_seeding:
        return _from_bootstrap(situation, secrets, surveyed)
    texts = {each["host"]: each.get("encryption_text") for each in situation.surveys if not each.get("error")}
    today = [
        _tried(texts[host.name], f"{file_on(host) or 'the API server'} on {host.name}", surveyed)
        for host in situation.cluster.api_hosts
        if host.name in texts
    ]
    # Every API server must read the data, so the worst counts.
    today.sort(key=lambda keys: not keys.problem)
    if found := [keys for keys in _from_state(surveyed) if not keys.problem] + today:
        return found[0]
    unproven = [{**each, "verdict": "unproven"} for each in surveyed["info"]["encryption"]]
    return Keys(None, unproven, [_ENCRYPTED] if unproven else [])
