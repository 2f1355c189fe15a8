"""Private: gathers the costly evidence, and keeps indexes and keys out of the task's result."""

from __future__ import annotations

import base64

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._etcd import index
from ..module_utils._node import manifest
from ..module_utils._node.survey import survey_snapshot
from ..module_utils._snapshot.bootstrap import token_hashes
from ..module_utils._types import Json
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._evidence import bootstrap, encryption, loss
from ..plugin_utils._rke import state_file
from ..plugin_utils._secrets import Secrets

# The host gives up by itself once a download stalls.
_DOWNLOAD_ALLOWANCE = 3600


def _index(text: str) -> index.Index:
    return index.unpack(base64.b64decode(text))


def _pairs(encoded: list[list[str]]) -> list[tuple[bytes, bytes]]:
    return [(base64.b64decode(key), base64.b64decode(value)) for key, value in encoded]


def _try_tokens(secrets: Secrets, hosts: list[Json], hashes: list[str], snapshot: Json) -> Json:
    hosts = [{**secrets.of(host["name"]), **host} for host in hosts]
    token = secrets.token_for(hashes, [host["name"] for host in hosts])
    result = {"token_hashes": hashes, "fits": bool(token), "given": any(host["given_token"] for host in hosts)}
    if not token or not snapshot:
        return result
    try:
        records, samples = dict(_pairs(snapshot["records"])), _pairs(snapshot["samples"])
        return {**result, **bootstrap.examine(token, hashes, records, samples, hosts)}
    except LifeboatError as error:
        return {**result, "error": failure(error)}


def _try_states(archive: Json, kept: Json, samples: encryption.Samples) -> Json:
    texts = {"snapshot": archive["state"], "local": kept["rke_state"]}
    states = {source: state_file.examine(text, samples, kept["custom_keys"]) for source, text in texts.items()}
    return {"name": archive["name"], "states": states}


def _read_on_controller(order: Json) -> Json:
    snapshot = survey_snapshot(order)
    if snapshot["info"]["valid"]:
        snapshot["created"] = manifest.origin(order["path"])["created"]
    return {"snapshot": snapshot}


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        request, order = arguments["request"], arguments["order"]
        try:
            survey = self._survey(Board(request["run"]), order, request["options"]["timeout"])
        except LifeboatError as error:
            survey = {"error": failure(error)}
        return {"changed": False, "survey": {**survey, "host": order["host"]}}

    def _survey(self, board: Board, order: Json, timeout: int) -> Json:
        known = board.get("snapshot")
        if "snapshot" in order:
            self.say(f"reading {order['snapshot'].get('path', 'the snapshot from S3')}")
        secrets = Secrets(board)
        for part in filter(None, [order.get("bucket"), order.get("snapshot", {}).get("s3")]):
            part["settings"] = secrets.of(part["settings_of"])["s3"]
            timeout = max(timeout, _DOWNLOAD_ALLOWANCE) if "wanted" in part else timeout
        if order["host"] is None:
            survey = _read_on_controller(order["snapshot"])
        else:
            survey = self.order("_survey", {**order, "snapshot_members": known.get("members", [])}, timeout + 120)
        if snapshot := survey.get("snapshot"):
            known = {name: snapshot.pop(name, []) for name in ("index", "samples", "records")} | snapshot["info"]
            board.put("snapshot", known)
            if archive := snapshot.pop("rke_archive", None):
                survey["rke"] = _try_states(archive, board.get("provider"), _pairs(known["samples"]))
        present = survey.get("present", {}).pop("index", None)
        if present and known.get("valid"):
            survey["loss"] = loss.compare(
                _index(present), _index(known["index"]), survey["present"]["prefix"] or known["prefix"]
            )
        if "encryption_text" in survey:
            samples = _pairs(known.get("samples", []))
            survey["keys"] = encryption.try_keys(survey.pop("encryption_text"), order["encryption_file"], samples)
        if "token_hosts" in order and (known.get("valid") if "snapshot" in order else present):
            hashes = known["token_hashes"] if "snapshot" in order else token_hashes(_index(present))
            survey["bootstrap"] = _try_tokens(secrets, order["token_hosts"], hashes, known)
        return survey
