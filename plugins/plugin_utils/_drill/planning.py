"""From a cluster's evidence to its drill: first who looks at what, then who restores which file."""

from __future__ import annotations

from ...module_utils._drill.programs import APISERVER, ETCD
from ...module_utils._drill.scratch import PREFIX
from ...module_utils._errors import LifeboatError
from ...module_utils._findings import Finding, blocker
from ...module_utils._types import Json
from .._checks import fit
from .._codes import blockers, settle
from .._evidence.host import Host
from .._evidence.selection import Selection
from .._evidence.situation import Situation
from .._runbooks import offsite, source
from .._secrets import Secrets
from . import keys, sites

# The slowest disk that is waited for, in bytes a second.
_SLOWEST = 2e6
# How long a download or a copy waits for its drill, besides the time that others may take before it.
_HOLD = 3600
# With these the snapshot would not restore, so they fail the drill. Other blockers only keep it from running.
_FAILURES = ("snapshot_corrupt", "token_mismatch")


def _programs(situation: Situation) -> Json:
    return {ETCD: situation.settings["drill_etcd"], APISERVER: situation.settings["drill_apiserver"]}


def _reading(situation: Situation) -> tuple[str | None, Json] | None:
    """Who reads the snapshot, with None for the controller, and the order."""
    members = situation.cluster.etcd_hosts
    chosen = source.selection(situation, members)
    order = {"path": chosen.path} if chosen.path else None
    if chosen.host and not order:
        order = offsite.download_order(situation, Selection(), members)
    more = {"for_rke": situation.cluster.distribution == "rke1", "without_index": True}
    return (
        (chosen.host, {**order, **more, "max_unpacked_size": situation.options["max_unpacked_size"]}) if order else None
    )


def begin(situation: Situation, label: str, number: int, total: int) -> Json:
    """The drill, with the `surveys` that each host is to make."""
    request = situation.request
    drill: Json = {
        "name": f"{PREFIX}{request['run']}-{number}",
        "cluster": situation.cluster.name,
        "label": label,
        "step": "drill" if total == 1 else f"drill {number} ({label})",
        "hold": total * (_HOLD + 4 * request["options"]["timeout"]),
        "surveys": {},
        "on_controller": None,
        "findings": sites.wrong_host(situation),
    }
    if drill["findings"] or situation.settings_findings:
        return drill
    hosts, candidates, reading = (
        {host.name: host for host in situation.all_hosts},
        sites.candidates(situation),
        _reading(situation),
    )

    def order(host: Host) -> Json:
        own = {"state_dir": host.layout["state_dir"], "layout": host.layout, "check_mode": request["check_mode"]}
        return dict(drill["surveys"].setdefault(host.name, {**own, "name": drill["name"], "hold": drill["hold"]}))

    for host in [*situation.cluster.servers, *candidates]:
        own_file = keys.file_on(host) if host in situation.cluster.servers else None
        programs = _programs(situation) if host in candidates else None
        drill["surveys"][host.name] = {**order(host), "encryption_file": own_file, "programs": programs}
    if reading and reading[0]:
        drill["surveys"][reading[0]] = {**order(hosts[reading[0]]), "snapshot": reading[1]}
    elif reading:
        drill["on_controller"] = reading[1]
    return drill


def _facts(situation: Situation, chosen: Selection) -> Json:
    surveyed = situation.surveyed("snapshot")
    facts = {**surveyed.get("info", {}), "host": chosen.host, "path": chosen.path}
    facts.update(reference=chosen.reference if chosen.path else situation.wanted)
    names = ("host", "path", "reference", "sha256", "size", "unpacked_size", "compression", "etcd_version")
    return {
        **{name: facts.get(name) for name in (*names, "revision", "key_count", "resources")},
        "created": chosen.created or surveyed.get("created"),
    }


def _checks(situation: Situation, chosen: Selection) -> list[Finding]:
    found = list(source.findings(situation, chosen))
    for survey in situation.surveys:
        if error := survey.get("error"):
            found.append(blocker("drill_unavailable", error["message"], error["fix"], survey["host"]))
    if situation.snapshot:
        found += [finding for check in (fit.manifest, fit.origin, fit.alarms) for finding in check(situation)]
    return found


def _order(situation: Situation, drill: Json, host: Host, site: Json, found: keys.Keys) -> Json:
    snapshot, timeout = drill["snapshot"], situation.options["timeout"]
    allowance = timeout + snapshot["unpacked_size"] / _SLOWEST
    # It cannot start without its namespaces, which a wildcard encrypts too.
    can_start = situation.snapshot["cluster_uid"] or not found.unopened
    return {
        "name": drill["name"],
        "state_dir": host.layout["state_dir"],
        "layout": host.layout,
        "programs": _programs(situation),
        "with_api": bool(site[APISERVER] and sites.wants_api(situation) and can_start),
        "snapshot": {**snapshot, "path": snapshot["path"] if snapshot["host"] == host.name else None},
        "max_unpacked_size": situation.options["max_unpacked_size"],
        "keys": found.text,
        "unopened": found.unopened,
        "timeout": allowance,
        "deadline": 4 * allowance,
    }


def settle_drill(situation: Situation, drill: Json, secrets: Secrets) -> Json:
    """Add the `order` and its `host`, or the `failure` that is certain already, or just what blocks it."""
    drill = {**drill, "host": None, "order": None, "failure": None, "keys": [], "key_problem": None}
    drill["recorders"] = [host.name for host in situation.cluster.etcd_hosts]
    if not drill["surveys"]:
        return drill
    chosen = source.selection(situation, situation.cluster.etcd_hosts)
    drill["snapshot"], found = _facts(situation, chosen), _checks(situation, chosen)
    placed, opened = None, keys.Keys()
    if situation.snapshot:
        try:
            opened = keys.choose(situation, secrets)
        except LifeboatError as error:
            found.append(blocker(error.code, error.message, error.fix))
        placed, obstacles = sites.choose(situation, chosen)
        found += obstacles + (sites.travel_space(situation, chosen, placed[0]) if placed else [])
    blocking = blockers(settle(found, situation.options["accept"]))
    drill.update(findings=found, failure=next((each for each in blocking if each["code"] in _FAILURES), None))
    if placed and not blocking:
        host, site = placed
        drill.update(host=host.name, site=site, keys=opened.tried, key_problem=opened.problem)
        drill.update(order=_order(situation, drill, host, site, opened), wants_api=sites.wants_api(situation))
    return drill
