"""What an audit finds about one cluster. A finding about the whole cluster has its label for a host."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._audit.copies import UNCHECKED, stamp_in
from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._types import Json
from ...module_utils._units import duration_text, size_text
from .._checks import hosts
from .._codes import blockers
from .._evidence.situation import Situation
from .._runbooks import offsite
from .holdings import Holdings
from .rehearsal import LOCKED_OUT, Outcome, lacks_rke_config

_SAVE = "Run lifeboat.kube.snapshot, and check its schedule."
# Of preflight's warnings, those that are about today and not about the restore.
_PASSED_ON = ("quorum_lost", "etcd_alarm", "quota_near", "pki_expired", "s3_secret_only")


def _too_old(case: Json, copy: Json | None) -> str | None:
    limit = case["settings"]["max_age"]
    if not copy or (age := case["now"] - copy["created"]) <= limit:
        return None
    return f"is {duration_text(age)} old, and lifeboat_max_age is {duration_text(limit)}"


def freshness(case: Json, holdings: Holdings) -> Iterator[Finding]:
    label, newest, local = case["label"], holdings.newest("local", "offsite"), holdings.newest("local")
    if not newest:
        fix = "Run lifeboat.kube.snapshot. If the files lie elsewhere, set lifeboat_snapshot_dir or lifeboat_s3."
        yield blocker("audit_no_snapshot", "It has no snapshot that verifies.", fix, label)
    elif age := _too_old(case, newest):
        yield blocker("audit_stale", f"Its newest good snapshot {age}.", _SAVE, label)
    elif age := _too_old(case, local):
        yield warning("audit_stale", f"The bucket has a fresh snapshot, but the newest on a host {age}.", _SAVE, label)


def damage(holdings: Holdings) -> Iterator[Finding]:
    for copy in holdings.passed_over:
        yield warning("audit_damaged", f"Passed over: {copy['problem']}", copy["fix"], copy["host"])
    for name, answer in holdings.answers["local"].items():
        if count := sum(copy["state"] == UNCHECKED and not copy["problem"] for copy in answer.get("copies", [])):
            message = f"There was no time to read the oldest {count} of its snapshots."
            yield info("audit_damaged", message, "Raise lifeboat_timeout, or keep fewer.", name)


def has_offsite(situation: Situation) -> bool:
    return any(situation.s3_host(host) or host.supervisor.get("s3_secret") for host in situation.cluster.etcd_hosts)


def _bucket_problems(situation: Situation, holdings: Holdings) -> Iterator[Finding]:
    for name, answer in holdings.answers["local"].items():
        yield from (hosts.on_host(each, name, "warning") for each in answer.get("bucket", {}).get("findings", []))
    for name, answer in holdings.answers["offsite"].items():
        if error := answer.get("error"):
            yield warning(error["code"], error["message"], error["fix"], name)
    if not any(map(situation.s3_host, situation.cluster.etcd_hosts)):
        yield hosts.on_host(offsite.no_settings(), situation.cluster.etcd_hosts[0].name, "warning")


def off_site(case: Json, situation: Situation, holdings: Holdings) -> Iterator[Finding]:
    """Whoever has configured a bucket counts on it."""
    if not has_offsite(situation):
        return
    problems = list(_bucket_problems(situation, holdings))
    yield from problems
    copy, local = holdings.newest("offsite"), holdings.newest("local")
    fix = problems[0]["fix"] if problems else "Run lifeboat.kube.snapshot, which says why an upload fails."
    if not copy and problems:
        yield blocker("audit_offsite", f"Its bucket cannot be checked: {problems[0]['message']}", fix, case["label"])
    elif not copy and local:
        yield blocker("audit_offsite", "Its bucket has no snapshot that verifies.", fix, case["label"])
    elif (age := _too_old(case, copy)) and local and not _too_old(case, local):
        yield blocker("audit_offsite", f"The newest good snapshot in its bucket {age}.", fix, case["label"])


def silent_hosts(situation: Situation, holdings: Holdings) -> Iterator[Finding]:
    """These only warn. Where they leave the cluster without a snapshot or a restore, that blocks."""
    for finding in hosts.unread(situation.all_hosts, set(), placed=None):
        yield hosts.on_host(finding, finding["host"], "warning" if finding["severity"] == "blocker" else None)
    for name, answer in holdings.answers["local"].items():
        if error := answer.get("error"):
            yield warning("host_unreadable", f"Its snapshots were not checked: {error['message']}", error["fix"], name)
    for host in situation.cluster.etcd_hosts:
        yield from (each for each in hosts.snapshot_folder(host, needed=False) if each["severity"] == "warning")


def restorability(case: Json, outcome: Outcome) -> Iterator[Finding]:
    label = case["label"]
    for found in blockers(outcome.findings):
        if found["code"] in LOCKED_OUT:
            yield blocker(found["code"], found["message"], found["fix"], found["host"] or label)
        else:
            cause = f"{found['code']} on {found['host']}" if found["host"] else found["code"]
            message = f"A restore would be blocked by {cause}: {found['message']}"
            yield blocker("audit_preflight", message, found["fix"], label)
    for found in outcome.findings:
        if found["code"] in _PASSED_ON and found["severity"] == "warning":
            yield warning(found["code"], found["message"], found["fix"], found["host"] or label)
    if lacks_rke_config(case):
        message = "Without its cluster.yml, whether `rke` could restore it is not known."
        yield warning("audit_preflight", message, "Audit it in a run with its lifeboat_rke_config.", label)
    if any(node.get("rancher_managed") for node in case["nodes"].values()):
        message = "Rancher would restore it. Rancher's snapshot records, its token and its agents were not checked."
        fix = "Run lifeboat.kube.rancher_cluster_restore without lifeboat_confirm, which only plans."
        yield info("audit_preflight", message, fix, label)


def drill(case: Json, record: Json | None) -> Iterator[Finding]:
    label, limit, fix = case["label"], case["settings"]["max_drill_age"], "Run lifeboat.kube.drill."
    if not record:
        yield warning("audit_drill", "No drill is on record.", fix, label)
    elif record["outcome"] != "passed":
        yield warning("audit_drill", f"The drill of {record['finished']} failed: {record.get('error')}", fix, label)
    elif (age := case["now"] - (stamp_in(record["finished"]) or 0)) > limit:
        message = f"The last drill was {duration_text(age)} ago, and lifeboat_max_drill_age is {duration_text(limit)}."
        yield warning("audit_drill", message, fix, label)


def set_aside(case: Json, entries: list[Json]) -> Iterator[Finding]:
    if entries:
        size, names = sum(each["size"] for each in entries), ", ".join(sorted({each["host"] for each in entries}))
        message = f"{size_text(size)} of set-aside data and copies, with the Secrets of their time, is on {names}."
        yield warning("audit_set_aside", message, "Once no undo is needed, run lifeboat.kube.purge.", case["label"])
