"""The snapshots that a cluster has: what its hosts are to check, and what they have found."""

from __future__ import annotations

from collections import defaultdict

from ...module_utils._audit.copies import FOREIGN, GOOD
from ...module_utils._types import Json
from .._codes import is_accepted
from .._evidence.host import Host
from .._evidence.situation import Situation

_NO_CHECKSUM = "snapshot_no_checksum"


def _owner(situation: Situation, host: Host) -> Host | None:
    return situation.s3_host(host) if host.etcd else None


def _identity(situation: Situation) -> Json:
    lead, urls = situation.membership.lead, [member.peer_urls for member in situation.membership.members]
    urls += [host.etcd["peer_urls"] for host in situation.cluster.etcd_hosts]
    return {
        "name": situation.cluster.name,
        "uid": lead.status.get("cluster_uid") if lead else None,
        "peer_urls": sorted({url for each in urls for url in each}),
    }


def orders(situation: Situation, now: float) -> dict[str, Json]:
    """`sharers` are the hosts that use the same bucket and folder. The first that reaches it checks it for all."""
    common = {
        "cluster": _identity(situation),
        "now": now,
        "max_unpacked_size": situation.options["max_unpacked_size"],
        "for_rke": situation.cluster.distribution == "rke1",
    }
    found, sharers = {}, defaultdict(list)
    for host in situation.cluster.hosts:
        files = [file for file in host.storage.get("snapshots", []) if file["listed"] and situation.took_snapshot(file)]
        if host.etcd or files:
            accept = [_NO_CHECKSUM] if is_accepted(_NO_CHECKSUM, host.name, situation.options["accept"]) else []
            own = {"files": files, "accept": accept, "state_dir": host.layout["state_dir"], "s3_of": None}
            found[host.name] = {**common, **own}
        if owner := _owner(situation, host):
            place = tuple(str(owner.layout["s3"].get(name)) for name in ("endpoint_url", "bucket", "prefix"))
            sharers[place].append(host.name)
            found[host.name].update(s3_of=owner.name, sharers=sharers[place])
    return found


def bucket_order(order: Json, host: str, answers: dict[str, Json]) -> Json | None:
    """answers are the sharers' about their files. None if the bucket is not this host's to check."""
    buckets = {name: answers[name].get("bucket", {}) for name in order["sharers"]}
    if host != next((name for name, bucket in buckets.items() if bucket.get("usable")), None):
        return None
    return {**order, "files": [], "twins": [twin for bucket in buckets.values() for twin in bucket.get("twins", [])]}


class Holdings:
    def __init__(self, local: dict[str, Json], offsite: dict[str, Json]) -> None:
        """Each maps a host to its answer."""
        self.answers = {"local": local, "offsite": offsite}
        found = [
            {**copy, "where": where, "host": host}
            for where, answers in self.answers.items()
            for host, answer in sorted(answers.items())
            for copy in answer.get("copies", [])
        ]
        # Uploading a file again does not make it newer.
        first: dict[str, float] = {}
        for copy in (copy for copy in found if copy["state"] == GOOD):
            first[copy["sha256"]] = min(copy["created"], first.get(copy["sha256"], copy["created"]))
        for copy in (copy for copy in found if copy["state"] == GOOD and copy["where"] == "offsite"):
            copy["created"] = first[copy["sha256"]]
        found.sort(key=lambda copy: -copy["created"])
        self.passed_over = [copy for copy in found if copy["problem"]]
        self.copies = [copy for copy in found if copy["state"] != FOREIGN]

    def newest(self, *places: str) -> Json | None:
        return next((copy for copy in self.copies if copy["state"] == GOOD and copy["where"] in places), None)

    def to_restore(self) -> tuple[Json, Json] | None:
        """The newest good copy, and what reading it has shown. At the same age a local one comes first."""
        for copy in self.copies:
            survey = self.answers[copy["where"]][copy["host"]].get("survey")
            if survey and copy["state"] == GOOD and copy["sha256"] == survey["info"]["sha256"]:
                return copy, survey
        return None

    def last_drill(self) -> Json | None:
        found = [answer["drill"] for answer in self.answers["local"].values() if answer.get("drill")]
        return max(found, key=lambda record: str(record["finished"]), default=None)
