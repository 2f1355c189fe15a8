"""What a member is to prune, and whether it may: decided with the plan, and again once the snapshots are saved."""

from __future__ import annotations

from ...module_utils._errors import LifeboatError
from ...module_utils._retention import names
from ...module_utils._retention.run import open_sources
from ...module_utils._s3.settings import folder
from ...module_utils._types import Json
from ...module_utils._units import duration_text
from .._board import Board
from .._codes import blockers, is_accepted, settle
from .._evidence.host import Host
from .._evidence.situation import Situation
from .._options import for_cluster

SECTION = "retention"
_RULES = ("count", "age", "daily", "weekly")
_DECISIVE = ("lifeboat_retain", "lifeboat_snapshot", "lifeboat_bundle")
_MAX_CLOCK_OFFSET = 3600
# Why nothing may be deleted, and what to do about it.
Hold = tuple[str, str]


def _policy(settings: Json) -> Json:
    return {rule: settings[f"retain_{rule}"] for rule in _RULES}


def _cluster_hold(situation: Situation) -> Hold | None:
    """A lost rule keeps nothing, a lost name prunes another job's files, and lost recipients end the bundles."""
    request, cluster = situation.request, situation.cluster
    unknown = " ".join(
        each["message"] + each["fix"] for each in request["findings"] if each["code"] == "variable_unknown"
    )
    if situation.settings_findings or any(name in unknown for name in _DECISIVE):
        return "one of the cluster's variables is wrong or misspelt", "Correct it."
    unread = [host.name for member in situation.membership.absent if (host := situation.unread_host(member.names))]
    settings, _ = for_cluster(request, [*(host.name for host in cluster.hosts), *unread])
    if _policy(settings) != _policy(situation.settings):
        return f"{', '.join(unread)} cannot be read, and has other rules", "Set the rules for the cluster's group."
    if situation.membership.rivals:
        return "the members are not one cluster", "See cluster_split."
    return None


def _clock_hold(situation: Situation, host: Host) -> Hold | None:
    offset = abs(host.storage["clock"] - situation.request["started"])
    if offset <= _MAX_CLOCK_OFFSET:
        return None
    return f"the clocks of this host and the controller differ by {duration_text(offset)}", "Set the wrong one."


def _bucket(situation: Situation, host: Host) -> list[str] | None:
    """Members may have a bucket or a folder each."""
    if not (owner := situation.s3_host(host)):
        return None
    endpoint, bucket, prefix = (str(owner.layout["s3"].get(key) or "") for key in ("endpoint_url", "bucket", "prefix"))
    try:
        return [endpoint, bucket, folder(prefix)]
    except LifeboatError:
        return [endpoint, bucket, prefix]


def planned(situation: Situation, savers: list[Host]) -> dict[str, Json]:
    """Each saving host's part, or nothing if the cluster has no rule."""
    policy, cluster = _policy(situation.settings), situation.cluster
    if not any(policy.values()) or situation.request["runbook"] != "snapshot":
        return {}
    # Another cluster may be restored from a snapshot of this one.
    sources = {each["plan"]: each for host in situation.all_hosts for each in open_sources(host.journal)}
    shared = {
        "policy": policy,
        "sources": list(sources.values()),
        "hosts": [host.name for host in cluster.hosts],
        "members": {host.name: host.etcd["name"] for host in savers},
        "prefix": next((host.apiserver.get("prefix") for host in cluster.api_hosts), None) or "/registry",
        "needs_bundle": bool(situation.settings["bundle_recipients"]),
    }
    hold = _cluster_hold(situation)
    return {
        host.name: {**shared, "hold": hold or _clock_hold(situation, host), "bucket": _bucket(situation, host)}
        for host in savers
    }


class Turn:
    """One cluster's saves, as they have gone. Each of its hosts comes to the same conclusions by itself."""

    def __init__(self, request: Json, board: Board, saves: dict[str, Json]) -> None:
        self._request, self._board, self._saves = request, board, saves
        self._sections = [each for each in board.sections() if not each["name"].startswith(SECTION)]

    def _saved(self, host: str) -> Json | None:
        return None if self._request["check_mode"] else self._board.of("step", f"save {host}").get("result")

    def _bundle(self, host: str) -> Json:
        bundles = (each for section in self._sections for each in section["fields"].get("bundles", []))
        return next((each for each in bundles if each["host"] == host), {})

    def hold(self, host: str) -> Hold | None:
        save = self._saves[host]
        part = save["retention"]
        if part["hold"]:
            return part["hold"][0], part["hold"][1]
        if not self._request["check_mode"] and not self._saved(host):
            return "this host has no new, verified snapshot", "See why its save failed."
        found = [each for section in self._sections for each in section["findings"]]
        failed = blockers(settle(found, self._request["options"]["accept"]))
        lacks_bundle = part["needs_bundle"] and not self._request["check_mode"] and not self._bundle(host)
        if lacks_bundle or any(each["host"] in ("", *part["hosts"]) for each in failed):
            return "the new snapshot has no recovery bundle", "See why the bundle failed."
        return None

    def _is_in_bucket(self, host: str) -> bool:
        if self._request["check_mode"]:
            return bool(self._saves[host]["s3_of"])
        needs_bundle = self._saves[host]["retention"]["needs_bundle"]
        return bool((self._saved(host) or {}).get("url") and (not needs_bundle or self._bundle(host).get("url")))

    def _pruners(self, host: str) -> list[str]:
        members = self._saves[host]["retention"]["members"]
        return [name for name in sorted(members) if name in self._saves and not self.hold(name)]

    def steward(self, host: str) -> str | None:
        """The one host that prunes this host's bucket: the first whose new snapshot was read back from it."""
        bucket = self._saves[host]["retention"]["bucket"]
        sharers = (name for name in self._pruners(host) if self._saves[name]["retention"]["bucket"] == bucket)
        return next(filter(self._is_in_bucket, sharers), None)

    def order(self, host: str, layout: Json) -> Json:
        save, options = self._saves[host], self._request["options"]
        part, taken = save["retention"], save.get("taken")
        return {
            **{name: part[name] for name in ("policy", "sources", "prefix")},
            **{name: self._request[name] for name in ("run", "check_mode")},
            "layout": layout,
            "cluster": save["origin"]["cluster"],
            "label": options["snapshot_name"],
            "time": names.run_of(taken["prefix"] if taken else save["file_name"], options["snapshot_name"]),
            "saved": self._saved(host),
            "folder": taken["folder"] if taken else layout["snapshot_dir"],
            "peers": [part["members"][name] for name in self._pruners(host) if name != host],
            "wary": not is_accepted("retention_held", host, options["accept"]),
            "timeout": options["timeout"],
        }
