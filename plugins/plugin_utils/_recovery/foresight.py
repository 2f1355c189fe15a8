"""A blank host as it will be once it has a server's files. The ordinary checks run on that first."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...module_utils._distributions.registry import SEEDING
from ...module_utils._distributions.rke2_k3s.folders import Folders
from ...module_utils._findings import Finding, blocker, warning
from ...module_utils._host.files import certificates_in
from ...module_utils._recovery import marker
from ...module_utils._recovery.gathering import OWN
from ...module_utils._types import Json
from ...module_utils._units import parse_version
from .._action import LifeboatAction
from .._board import Board
from .._evidence import s3
from .._output.text import some
from . import archive, opening, succession, supervised, upstream


class Foresight:
    """Raises LifeboatError."""

    def __init__(self, action: LifeboatAction, request: Json, options: Json) -> None:
        self._action, self._options, board = action, options, Board(request["run"])
        found = board.get("recovery")
        self._bundle = opening.open_bundle(action, found, request["working_dir"])
        hosts = {name: board.of("new-host", name) for name in request["options"]["new"]}
        heirs = succession.match(request["options"]["replaces"], hosts, self._bundle["servers"])
        self._heir, self._heirs = heirs[action.host], list(heirs.values())
        self._product = self._bundle["distribution"] if self._bundle["distribution"] in SEEDING else None
        raw, self.files = self._supervised() if self._product else self._upstream()
        self.marker = self._marker(found, request["run"])
        self.answer = {
            "raw": {**raw, "furnished": {**self.marker, "is_foreseen": True, "is_first": not raw["furnished"]}},
            "options": options,
            "storage": self._installed["storage"],
        }

    def _read_installation(self, units: list[str], also_read: list[str]) -> Json:
        order = {"options": self._options, "units": units, "product": self._product, "also_read": also_read}
        self._installed = self._action.order("_recovery_info", {"work": "installation", **order})
        return dict(self._installed["raw"])

    def _supervised(self) -> tuple[Json, list[Json]]:
        raw = self._read_installation([], supervised.paths_to_read(self._heir.old))
        if raw["supervisor"] and self._options["config_file"]:
            raw["supervisor"]["config_path"] = self._options["config_file"]
        files = supervised.files_for(self._heir, self._heirs, self._bundle, raw)
        return supervised.furnished(raw, files), files

    def _upstream(self) -> tuple[Json, list[Json]]:
        raw = self._read_installation(upstream.units_of(self._heir.old), [])
        upstream.require_installed(self._heir.old, self._installed, self._options)
        files = upstream.files_for(self._heir, self._heirs, self._bundle)
        return upstream.furnished(raw, self._heir, self._heirs, files), files

    def _marker(self, found: Json, run: str) -> Json:
        heirs = {heir.old["name"]: heir for heir in self._heirs}
        former = [
            {
                **{name: server.get(name) for name in ("name", "node", "names", "peer_urls")},
                "heir": heir.name if (heir := heirs.get(server["name"])) else None,
                "new_address": heir.address if heir and heir.has_moved else None,
            }
            for server in [*self._bundle["servers"], *self._bundle["absent"]]
        ]
        return {
            "format": marker.FORMAT,
            "run": run,
            "snapshot": found["reference"],
            "bundle": {
                "place": found["place"],
                **{name: self._bundle.get(name) for name in ("sha256", "created", "snapshot")},
            },
            **{name: self._bundle[name] for name in ("cluster", "cas", "etcd_ca_data")},
            "former": former,
            "paths": sorted(entry["path"] for entry in self.files),
        }

    def order(self, layout: Json) -> Json:
        """For the host, to inspect itself by or to be furnished by. Without the files."""
        old, settings, etcd = self._heir.old, layout["supervisor"], layout["etcd"] or {}
        must_lack = [str(entry.get("unfenced", entry["path"])) for entry in self.files if entry["kind"] == OWN]
        units = [settings["unit"]] if settings else upstream.units_of(old)
        if settings:
            # A registry's mirrors and the like may be part of the installation.
            must_lack = [*Folders(settings["data_dir"]).live.values(), f"{settings['data_dir']}/agent/server-ca.crt"]
        else:
            must_lack = [
                path for path in must_lack if path.startswith(old["kubernetes_dir"] + "/") or _is_key(path, layout)
            ]
            must_lack += [posixpath.join(etcd["data_dir"], "member")] if etcd else []
        return {
            "state_dir": layout["state_dir"],
            "paths": self.marker["paths"],
            "must_lack": must_lack,
            "configurations": [settings["config_path"]] if settings else [],
            "fence": [unit for unit in units if unit != "kubelet"],
            "enable": units,
            "folders": [] if settings or not old["kubelet"] else [old["manifests"]],
            "users": [each["user"] for each in layout["services"] if each.get("unit") and each["user"]],
            "programs": [each["program"] for each in layout["services"] if each.get("program")],
        }

    def complete(self, layout: Json, state: Json) -> list[Finding]:
        """Put the files that are not there yet into the host's state, and check what only a new host can lack."""
        seen = self._action.order("_recovery_info", {"work": "inspect", **self.order(layout)})
        texts = {entry["path"]: archive.text_of(entry) for entry in self.files}
        pki, apiserver = state["pki"], state["apiserver"]
        pki["certificates"].update(
            {path: certificates_in(texts[path]) for path in pki["certificates"] if path in texts}
        )
        pki["missing_keys"] = [path for path in pki["missing_keys"] if path not in texts]
        state["obstacles"] = [f"No drop-in can be written for {unit}." for unit in seen["unfenceable"]]
        if apiserver and seen["has_kubectl"] and layout["apiserver"]["kubeconfig"] in texts:
            apiserver["kubectl_problem"] = None
        return [*self._blockers(seen), *self._differences()]

    def text(self, path: str) -> str | None:
        return next((archive.text_of(entry) for entry in self.files if entry["path"] == path), None)

    def _blockers(self, seen: Json) -> Iterator[Finding]:
        if seen["in_use"]:
            fix = "Wipe it, or use another host. If it is a server of this cluster still, restore without the bundle."
            yield blocker("host_not_blank", f"It is not blank: it has {some(seen['in_use'], 3)}.", fix)
        for folder in seen["unwritable"]:
            yield blocker("not_privileged", f"Cannot write to {folder}.", "Run with --become.")
        for user in seen["missing_users"]:
            yield blocker(
                "config_invalid", f"A service runs as {user}, who does not exist.", f"Run `useradd -r {user}`."
            )
        for path in seen["missing_programs"]:
            yield blocker(
                "bundle_mismatch", f"The old server's unit starts {path}, which is not here.", "Install it there."
            )

    def _differences(self) -> Iterator[Finding]:
        then, now = self._bundle.get("kubernetes_version"), self._installed["kubelet_version"]
        if now and then and parse_version(now)[:2] != parse_version(then)[:2]:
            message = f"The control plane is {then}, and this host's kubelet {now.split()[-1]}."
            yield blocker("version_skew", message, f"Install the kubelet of {then}.")
        if self._product:
            own = s3.proxy_variables(self.answer["raw"]["supervisor"]["unit"]["environment"])
            if lacking := [
                name.upper() for name, value in self._heir.old["proxies"].items() if value and not own[name]
            ]:
                message = f"The old server's unit had {', '.join(lacking)}, and this one's has not."
                yield warning("host_replaced", message, "If this host needs a proxy, add it to the unit's environment.")


def _is_key(path: str, layout: Json) -> bool:
    return any(path in section["key_files"] for section in (layout["etcd"], layout["apiserver"]) if section)
