"""Fills in a signature's command for one host, with the options that the operator has just typed."""

from __future__ import annotations

import shlex
from string import Template

from ...module_utils._types import Json
from .._output import command
from .sighting import Sighting

_RUNBOOKS = ("preflight", "restore", "cluster_reset", "snapshot", "verify", "diagnose")
_RUNBOOKS_OF_RANCHER = ("rancher_cluster_restore", "rancher_server_rollback")
_ONLY_FOR_THIS_RUN = ("lifeboat_log_hours", "lifeboat_log_lines", "lifeboat_support_bundle")
_UNKNOWN_COMMAND = {"words": ["-i", "INVENTORY", "--become"], "variables": {}}


def runbook_command(typed: Json | None, runbook: str, variables: Json | None = None) -> str:
    typed = typed or {**_UNKNOWN_COMMAND, **({"words": []} if runbook.startswith("rancher_server") else {})}
    kept = {name: value for name, value in typed["variables"].items() if name not in _ONLY_FOR_THIS_RUN}
    return command.render({**typed, "variables": kept}, variables or {}, runbook)


class Advice:
    """typed is the request's command. places has, by host, its `product`, `unit`, `data_dir` and the like."""

    def __init__(self, typed: Json | None, places: dict[str | None, Json]) -> None:
        self._places = places
        self._runbooks = {name: runbook_command(typed, name) for name in (*_RUNBOOKS, *_RUNBOOKS_OF_RANCHER)}

    def cluster(self, seen: Sighting) -> str | None:
        return seen.values.get("cluster") or self._places.get(seen.host, {}).get("cluster")

    def command(self, seen: Sighting) -> str:
        place = {**self._places.get(None, {}), **self._places.get(seen.host, {})}
        product = place.get("product") or "rke2"
        words = {
            "product": product,
            "unit": place.get("unit") or ("k3s" if product == "k3s" else "rke2-server"),
            "data_dir": place.get("data_dir") or f"/var/lib/rancher/{product}",
            "config": place.get("config") or f"/etc/rancher/{product}/config.yaml",
            "host": seen.host or "HOST",
            "namespace": place.get("namespace") or "fleet-default",
            "name": place.get("name") or "CLUSTER",
        }
        values = {**{name: shlex.quote(str(word)) for name, word in words.items()}, **self._runbooks}
        values["log"] = place.get("log") or f"journalctl -u {values['unit']} -n 200"
        if place.get("is_provisioned"):
            # These would refuse its cluster.
            values.update(dict.fromkeys(("preflight", "restore", "cluster_reset"), values["rancher_cluster_restore"]))
        return seen.values.get("command") or Template(seen.signature.command).substitute(values)
