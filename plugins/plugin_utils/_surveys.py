"""The controller's part of a survey: it tries keys and tokens, and keeps them and the indexes out of any result."""

from __future__ import annotations

import base64

from ..module_utils._errors import LifeboatError, failure
from ..module_utils._etcd import index
from ..module_utils._snapshot.bootstrap import token_hashes
from ..module_utils._types import Json
from ._board import Board
from ._evidence import bootstrap, encryption, loss
from ._rke import state_file
from ._secrets import Secrets

# The host gives up by itself once a download stalls.
DOWNLOAD_ALLOWANCE = 3600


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
    texts = {"snapshot": archive["state"], "local": kept.get("rke_state")}
    states = {source: state_file.examine(text, samples, kept.get("custom_keys")) for source, text in texts.items()}
    return {"name": archive["name"], "states": states}


def known_snapshot(board: Board, order: Json) -> Json:
    """What an earlier survey has read. A run over many clusters names one in each order, as `cluster`."""
    return board.of("snapshot", order.get("cluster", ""))


def for_host(board: Board, order: Json) -> Json:
    return {**order, "snapshot_members": known_snapshot(board, order).get("members", [])}


def digest(board: Board, order: Json, survey: Json) -> Json:
    """From a host's answer to what the planners take."""
    known = known_snapshot(board, order)
    if snapshot := survey.get("snapshot"):
        known = {name: snapshot.pop(name, []) for name in ("index", "samples", "records")} | snapshot["info"]
        board.put("snapshot", known, order.get("cluster", ""))
        if archive := snapshot.pop("rke_archive", None):
            kept = {} if order.get("without_provider") else board.of("provider", "")
            survey["rke"] = _try_states(archive, kept, _pairs(known["samples"]))
    present = survey.get("present", {}).pop("index", None)
    if present and known.get("valid"):
        survey["loss"] = loss.compare(
            _index(present), _index(known["index"]), survey["present"]["prefix"] or known["prefix"]
        )
    if "encryption_text" in survey:
        samples = _pairs(known.get("samples", []))
        survey["keys"] = encryption.try_keys(survey.pop("encryption_text"), order["encryption_file"], samples)
    if "token_hosts" in order and (known.get("valid") if known else present):
        hashes = known["token_hashes"] if known else token_hashes(_index(present))
        survey["bootstrap"] = _try_tokens(Secrets(board), order["token_hosts"], hashes, known)
    return survey
