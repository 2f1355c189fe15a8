"""A cluster's preflight within an audit: the real one, on a snapshot that has been read already."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._types import Json
from .._checks import rke1
from .._codes import blockers
from .._evidence.situation import Situation
from .._runbooks import decide, walk
from .._runbooks import plan as plans
from .._runbooks.fleet import Fleet

LOCKED_OUT = ("token_mismatch", "encryption_key_missing", "rke_state_unusable")
_UNPROVEN = ("encryption_key_unproven", "step_failed", "config_invalid", "snapshot_corrupt")


@dataclass
class Outcome:
    preflight: str | None = None
    opens: bool | None = None
    findings: list[Json] = field(default_factory=list)


def situation_of(case: Json, surveys: list[Json]) -> Situation:
    return Fleet(case["request"], case["nodes"], surveys).situations[0]


def lacks_rke_config(case: Json) -> bool:
    return bool(case["distribution"] == "rke1" and not case["request"]["rke"])


def _pinned(case: Json, copy: Json) -> tuple[Json, Json]:
    """The request and the evidence under which the planner picks this copy. Other hosts may have its path too."""
    request, nodes = case["request"], dict(case["nodes"])
    for name, node in case["nodes"].items():
        if name != copy["host"] and (storage := (node.get("private") or {}).get("storage")):
            others = [file for file in storage.get("snapshots", []) if file["path"] != copy["path"]]
            nodes[name] = {**node, "private": {**node["private"], "storage": {**storage, "snapshots": others}}}
    return {**request, "options": {**request["options"], "snapshot": copy["path"]}}, nodes


def orders(case: Json, copy: Json | None) -> dict[str, Json]:
    """The planner's orders, less the reading of the snapshot and the bucket. Unfenced members are always probed."""
    found: dict[str, Json] = {}
    if copy and not lacks_rke_config(case):
        waves = decide.survey_orders(*_pinned(case, copy))
        for host, order in {**waves["first"], **waves["second"]}.items():
            if parts := {name: part for name, part in order.items() if name not in ("host", "snapshot", "bucket")}:
                found[host] = parts
    situation = situation_of(case, [])
    if plans.unfenced(situation) and not any("probes" in order for order in found.values()):
        found.setdefault(situation.cluster.etcd_hosts[0].name, {})["probes"] = walk.probe_order(situation)
    for order in (order for order in found.values() if "present" in order):
        order["present"]["without_index"] = True
    return {host: {**order, "cluster": case["key"]} for host, order in found.items()}


def _opens(situation: Situation, found: list[Json]) -> bool | None:
    """None where there was nothing to try the keys with. Accepting a finding does not prove anything."""
    codes = {each["code"] for each in found if each["severity"] == "blocker" or each.get("accepted")}
    if codes.intersection(LOCKED_OUT):
        return False
    if situation.cluster.is_seeding:
        was_tried = bool(situation.surveyed("bootstrap"))
    elif situation.cluster.distribution == "rke1":
        was_tried = bool(rke1.fitting_state(situation))
    else:
        was_tried = not situation.snapshot["encryption"] or any("keys" in survey for survey in situation.surveys)
    return True if was_tried and not codes.intersection(_UNPROVEN) else None


def outcome(case: Json, copy: Json | None, surveys: list[Json]) -> Outcome:
    if not copy:
        return Outcome()
    situation = situation_of(case, surveys)
    if lacks_rke_config(case):
        return Outcome(opens=_opens(situation, []))
    decision = decide.decide(*_pinned(case, copy), [{"survey": survey} for survey in surveys])
    # Rancher would do that restore.
    found = [each for each in decision["findings"] if each["code"] != "rancher_managed"]
    return Outcome("blocked" if blockers(found) else "passed", _opens(situation, found), found)
