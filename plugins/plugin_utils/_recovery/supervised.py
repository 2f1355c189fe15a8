"""A new server of RKE2 or K3s. Its settings and the token suffice: the CAs and keys come out of the snapshot."""

from __future__ import annotations

import contextlib
import posixpath

import yaml

from ...module_utils._distributions.rke2_k3s import command_line
from ...module_utils._errors import LifeboatError
from ...module_utils._host.addresses import split_address
from ...module_utils._recovery.gathering import KEPT, OWN
from ...module_utils._types import Json
from .._evidence.supervisor_config import Config, is_true
from . import archive
from .succession import Heir, Substitution, url_at

_DROPPED = ("config", "token", "token-file", "cluster-reset", "cluster-reset-restore-path")
_ADDRESSES = ("node-ip", "node-external-ip", "advertise-address", "bind-address")
_HEADER = "# Written by lifeboat.kube from a recovery bundle. It is yours to edit.\n"


def _last(settings: Json, name: str) -> str:
    return "".join(settings.get(name, [])[-1:])


def keeps_node_name(heir: Heir) -> bool:
    is_explicit = _last(heir.old["settings"], "node-name") and heir.name.lower() == heir.old["name"].lower()
    return bool(is_explicit or not heir.is_renamed)


def _point_at_an_heir(settings: Json, heir: Heir, heirs: list[Heir], bundle: Json) -> None:
    """The server that this one joined through may not come back."""
    url = _last(heir.old["settings"], "server")
    gone = [
        server for server in [*bundle["servers"], *bundle["absent"]] if not any(server is each.old for each in heirs)
    ]
    with contextlib.suppress(ValueError):
        if not url or not any(split_address(url)[0] in server["names"] for server in gone):
            return
        first = next((each for each in heirs if not is_true(_last(each.old["settings"], "disable-etcd"))), heir)
        if first is not heir:
            settings["server"] = [url_at(url, first.address or first.hostname)]
            return
        del settings["server"]
        if bundle["distribution"] == "k3s":
            settings["cluster-init"] = ["true"]


def settings_for(heir: Heir, heirs: list[Heir], bundle: Json, own_addresses: list[str]) -> Json:
    substitution = Substitution(heirs)
    settings = {
        name: list(map(substitution.apply, values))
        for name, values in heir.old["settings"].items()
        if name not in _DROPPED
    }
    if heir.has_moved:
        for name in _ADDRESSES:
            items = [item.strip() for value in settings.pop(name, []) for item in value.split(",")]
            if kept := [item for item in items if item in (*own_addresses, "0.0.0.0", "::")]:
                settings[name] = [",".join(kept)]
        settings.setdefault("node-ip", [str(heir.address)])
    if not keeps_node_name(heir):
        settings.pop("node-name", None)
    _point_at_an_heir(settings, heir, heirs, bundle)
    return {**settings, "token": [bundle["extras"]["token"].strip()]}


def files_for(heir: Heir, heirs: list[Heir], bundle: Json, raw: Json) -> list[Json]:
    """One file holds what the old server had in its files, on its command line and in its environment."""
    found = raw["supervisor"]
    if not found or command_line.role(found["unit"]["argv"]) != "server":
        product = bundle["distribution"]
        fix = f"Install {product} {bundle['kubernetes_version'] or ''} as a server, and do not start it."
        raise LifeboatError(f"It has no {product} server's unit.", fix, "bundle_mismatch")
    if "token" not in bundle["extras"]:
        raise LifeboatError("The bundle holds no token.", "Choose another snapshot.", "bundle_mismatch")
    settings = settings_for(heir, heirs, bundle, raw["addresses"])
    unit = Config(found["product"], [], found["unit"]["argv"], found["unit"]["environment"])
    if "token" in unit.flags or unit.get("token-file"):
        fix = "Install it again without one: the bundle brings the token."
        raise LifeboatError(f"{found['unit']['unit']} sets a token of its own.", fix, "host_not_blank")
    document = {name: values[0] if len(values) == 1 else values for name, values in settings.items()}
    config = {"path": found["config_path"], "kind": OWN, "mode": 0o600, "user": None, "group": None}
    others = [entry for entry in heir.old["files"] if entry["kind"] != KEPT and entry["path"] != config["path"]]
    # Were it left out, the old token file would lie there as if it counted.
    others = [entry for entry in others if entry["path"] != _last(heir.old["settings"], "token-file")]
    others = [entry for entry in others if posixpath.dirname(entry["path"]) != f"{config['path']}.d"]
    return [*others, archive.with_text(config, _HEADER + yaml.safe_dump(document, width=1 << 20))]


def paths_to_read(server: Json) -> list[str]:
    """What discovery would find through the configuration, if it were there."""
    return list(filter(None, (_last(server["settings"], name) for name in ("data-dir", "agent-token-file"))))


def furnished(raw: Json, files: list[Json]) -> Json:
    """The host's raw evidence as it will be."""
    found, texts = raw["supervisor"], {entry["path"]: archive.text_of(entry) for entry in files}
    config = [(found["config_path"], texts[found["config_path"]])]
    read = {path: texts.get(path, text) for path, text in found["files"].items()}
    return {**raw, "supervisor": {**found, "texts": config, "files": read}}
