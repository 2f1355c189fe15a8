"""Private: stores a recovery bundle beside each snapshot that this run has saved."""

from __future__ import annotations

import base64
import json
import os
import time

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..module_utils._errors import LifeboatError
from ..module_utils._findings import blocker
from ..module_utils._snapshot.bootstrap import token_fits
from ..module_utils._types import Json
from ..module_utils._units import time_text
from ..modules.node_info import ARGUMENT_SPEC
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._options import HOST_OPTIONS
from ..plugin_utils._recovery import archive, contents, keys
from ..plugin_utils._runbooks.fleet import Fleet
from ..plugin_utils._secrets import Secrets


class ActionModule(LifeboatAction):
    """The servers' parts meet on the board, encrypted with a key that only this run's memory holds."""

    def perform(self, arguments: Json) -> Json:
        self.request = arguments["request"]
        self.board = Board(self.request["run"])
        if arguments["stage"] == "begin":
            return self._begin(arguments["nodes"])
        begun = self.variable("_lifeboat_bundling")
        self.cipher = AESGCM(bytes.fromhex(begun["key"]))
        try:
            if arguments["stage"] == "gather":
                return self._gather(arguments["layout"])
            return self._store(self.board.of("bundle", begun["clusters"][self.host]))
        except LifeboatError as error:
            self._fail(f"{arguments['stage']} {self.host}", self.host, error)
            return {"changed": False}

    def _fail(self, name: str, host: str, error: LifeboatError) -> None:
        message = f"The recovery bundle is missing or incomplete: {error.message}"
        self.board.add_section(f"bundle {name}", {}, findings=[blocker("bundle_failed", message, error.fix, host)])

    def _saves(self) -> dict[str, Json]:
        return {
            each["host"]: each["result"] for each in self.board.steps() if each["step"] == "save" and each["result"]
        }

    def _begin(self, nodes: Json) -> Json:
        fleet, saves, clusters = Fleet(self.request, nodes, []), self._saves(), {}
        for situation in fleet.situations:
            if not (wanted := situation.settings["bundle_recipients"]):
                continue
            label = fleet.label(situation)
            try:
                count = len(keys.recipients(wanted, self.request["working_dir"]))
            except LifeboatError as error:
                self._fail(label, situation.cluster.etcd_hosts[0].name, error)
                continue
            outline = contents.outline(situation)
            names = [server["name"] for server in outline["servers"]]
            if self.request["check_mode"]:
                line = f"{label}: each snapshot would get a recovery bundle, for {count} of age's recipients."
                self.board.add_section(f"bundle {label}", {}, [line])
            elif saves.keys() & names:
                self.board.put("bundle", {"outline": outline, "recipients": wanted}, names[0])
                clusters.update(dict.fromkeys(names, names[0]))
        savers = sorted(clusters.keys() & saves)
        return {"changed": False, "key": os.urandom(32).hex(), "clusters": clusters, "savers": savers}

    def _gather(self, layout: Json) -> Json:
        spec: Json = ARGUMENT_SPEC
        options = {name: self.variable(f"lifeboat_{name}") or spec[name].get("default") for name in HOST_OPTIONS}
        options["state_dir"] = layout["state_dir"]
        gathered = self.order("_recovery_info", {"work": "gather", "layout": layout, "options": options})
        part, nonce = contents.server_part(layout, options, gathered), os.urandom(12)
        sealed = nonce + self.cipher.encrypt(nonce, json.dumps(part).encode(), None)
        self.board.put("bundle-part", {"sealed": base64.b64encode(sealed).decode()}, self.host)
        return {"changed": False}

    def _part(self, host: str) -> Json:
        sealed = base64.b64decode(self.board.of("bundle-part", host).get("sealed", ""))
        return dict(json.loads(self.cipher.decrypt(sealed[:12], sealed[12:], None))) if sealed else {}

    def _contents(self, outline: Json, saved: Json) -> Json:
        """A server that could not be read has failed the run. A bundle without it is still better than none."""
        parts = {server["name"]: self._part(server["name"]) for server in outline["servers"]}
        tokens = [token for part in parts.values() for token in part.pop("tokens", [])]
        servers = [{**server, **parts[server["name"]]} for server in outline["servers"] if parts[server["name"]]]
        if not servers:
            raise LifeboatError("No server's files could be read.", "See the other findings.")
        extras = {}
        if outline["distribution"] == "rke1":
            extras = contents.rke_files(self.request["rke"], self.board.get("provider").get("rke_state"))
        elif hashes := saved["token_hashes"]:
            tokens += filter(None, [Secrets(self.board).of(self.host).get("given_token")])
            if not (token := next((each for each in tokens if token_fits(each, hashes)), None)):
                raise LifeboatError("No token on the servers opens the snapshot.", "Set lifeboat_token.")
            extras = {"token": f"{token}\n"}
        return {
            **outline,
            "created": time_text(time.time()),
            "snapshot": {name: saved[name] for name in ("sha256", "revision", "cluster_uid")},
            "servers": servers,
            "absent": outline["absent"] + [server for server in outline["servers"] if not parts[server["name"]]],
            "extras": extras,
        }

    def _store(self, cluster: Json) -> Json:
        saved, owner = self._saves()[self.host], self.board.get("decision")["saves"][self.host]["s3_of"]
        recipients = keys.recipients(cluster["recipients"], self.request["working_dir"])
        sealed = keys.encrypt(archive.pack(self._contents(cluster["outline"], saved)), recipients)
        order = {
            "work": "store",
            "path": saved["path"],
            "url": saved.get("url"),
            "data": base64.b64encode(sealed).decode(),
        }
        order["s3"] = Secrets(self.board).of(owner)["s3"] if owner else None
        stored = self.order("_recovery", order, self.request["options"]["timeout"] + 120)
        entry = {"cluster": saved["cluster"], "host": self.host, "path": stored["path"], "url": stored["url"]}
        line = f"{self.host}:{stored['path']} (recovery bundle{', also in S3' if stored['url'] else ''})"
        self.board.add_section(f"bundle store {self.host}", {"bundles": [entry]}, [line])
        return {"changed": True}
