"""What an operator reads: plain text, one screen."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._types import Json
from ...module_utils._units import duration_text, size_text, time_text
from .._codes import ACCEPTABLE
from .._evidence.loss import EFFECTS

_WIDTH = 110
_LABEL = 10
_GROUPS, _NAMES, _HOSTS, _WARNINGS = 4, 3, 6, 6
_ACTIONS = {
    "restore": {"member": "stop, set the data aside, restore the snapshot"},
    "undo": {"member": "stop, set the data aside, put the old data back"},
}
_ROLES = {
    "control_plane": "stop the control plane, and start it again afterwards",
    "removed": "stop and disable for good; the data stays",
    "agent": "enable again",
    "untouched": "release the lock; nothing stops",
}
_EFFECTS = {"lost": "made since then", "revived": "deleted since then", "changed": "modified since then"}


def printable(text: str) -> str:
    """A name from a cluster must not be able to steer the terminal, or forge a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _some(names: list[str], shown: int, total: int | None = None) -> str:
    more = (len(names) if total is None else total) - min(shown, len(names))
    return ", ".join(names[:shown]) + (f" and {more} more" if more else "")


def _rows(label: str, texts: list[str]) -> Iterator[str]:
    for number, text in enumerate(texts):
        yield f"{label if not number else '':<{_LABEL}}{printable(text)}"


def _wrapped(text: str, indent: str) -> list[str]:
    if "ansible-playbook " in text:  # A command must stay whole, to be pasted.
        return [indent + printable(text)]
    wrapper = textwrap.TextWrapper(_WIDTH, indent, "    ", break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(printable(text))


def finding_lines(findings: list[Json], *, with_info: bool) -> Iterator[str]:
    """Every blocker, and as many warnings as fit. The same problem on several hosts is said once."""
    grouped = defaultdict(list)
    for finding in findings:
        if with_info or finding["severity"] != "info":
            label = "accepted" if finding.get("accepted") else finding["severity"]
            grouped[label, finding["code"], finding["message"], finding["fix"]].append(finding["host"])
    hidden, room = [], len(grouped) if with_info else _WARNINGS
    for (label, code, message, fix), hosts in grouped.items():
        room -= label != "blocker"
        if room < 0:
            hidden.append(code)
            continue
        where = f" [{_some(sorted(filter(None, hosts)), _HOSTS)}]" if any(hosts) else ""
        yield from _wrapped(f"{label.upper()} {code}{where}: {message}", "")
        if label != "accepted":
            accept = (
                f" (lifeboat_accept={code})"
                if label == "blocker" and code in ACCEPTABLE and "accept" in fix.lower()
                else ""
            )
            yield from _wrapped(f"Fix: {fix}{accept}", "    ")
    if hidden:
        yield f"{len(hidden)} more warnings ({', '.join(dict.fromkeys(hidden))}) are in the report."


def _snapshot_rows(snapshot: Json, now: float) -> list[str]:
    facts = f"revision {snapshot['revision']}, {snapshot['key_count']} keys, {size_text(snapshot['size'])}"
    taken = (
        f"taken {time_text(snapshot['created'])} ({duration_text(now - snapshot['created'])} ago), "
        if snapshot["created"]
        else ""
    )
    checked = "checksum and structure verified" if snapshot["has_checksum"] else "structure verified"
    return [
        f"{snapshot['host'] or 'controller'}:{snapshot['path']}",
        f"{taken}{facts}",
        f"sha256 {snapshot['sha256'][:16]}, {checked}",
    ]


def _host_rows(plan: Json, agents: list[str]) -> list[str]:
    actions = {**_ROLES, **_ACTIONS.get(plan["runbook"], {})}
    grouped = defaultdict(list)
    for name, part in sorted(plan["parts"].items()):
        stays = part.get("source", {}).get("kind") == "in_place"
        grouped["stop, and start again on the old data" if stays else actions[part["role"]]].append(name)
    if others := [name for name in agents if name not in plan["parts"]]:
        grouped["restart the kubelet"] = others
    return [f"{_some(names, _HOSTS + 1)}: {action}" for action, names in grouped.items()]


def _group_row(group: Json) -> str:
    place = f" in {group['namespace']}" if group["namespace"] else ""
    names = [name if len(name) <= 60 else name[:57] + "..." for name in group["names"]]
    rows = [f"  {group['kind']}{place}: {_some(names, shown, group['count'])}" for shown in range(_NAMES, 0, -1)]
    return next((row for row in rows if len(row) <= _WIDTH - _LABEL), rows[-1])


def _loss_lines(loss: Json) -> Iterator[str]:
    for effect in EFFECTS:
        summary = loss[effect]
        count = summary["count"]
        rows = [f"{count} object{'s' * (count != 1)} {_EFFECTS[effect]}" if count else "nothing"]
        for group in summary["groups"][:_GROUPS]:
            rows.append(_group_row(group))
        if rest := summary["groups"][_GROUPS:]:
            kinds = _some(list(dict.fromkeys(group["kind"] for group in rest)), _HOSTS)
            rows.append(f"  and {sum(group['count'] for group in rest)} more: {kinds}")
        yield from _rows(effect.capitalize(), rows)


def _purge_lines(plan: Json) -> Iterator[str]:
    entries = [(name, entry) for name, part in sorted(plan["parts"].items()) for entry in part["delete"]]
    yield from _rows("Delete", [f"{name}:{entry['path']} ({size_text(entry['size'])})" for name, entry in entries])
    total = size_text(sum(entry["size"] for _, entry in entries))
    yield from _rows("Undo", [f"None. This frees {total}, and no earlier restore can be undone afterwards."])


def plan_lines(decision: Json, now: float) -> Iterator[str]:
    plan = decision["plan"]
    note = (
        " (open: this resumes it)"
        if decision["resumed"]
        else f" (supersedes {plan['supersedes']})"
        if plan["supersedes"]
        else ""
    )
    yield f"PLAN {plan['id']}{note}"
    yield from _rows("Cluster", [f"{plan['cluster']} ({plan['distribution']})"])
    if plan["runbook"] == "purge":
        yield from _purge_lines(plan)
        return
    if plan["snapshot"]:
        yield from _rows("Snapshot", _snapshot_rows(plan["snapshot"], now))
    else:
        yield from _rows("Undoes", [f"{plan['undoes']}, back to the data from just before it"])
    yield from _rows("Hosts", _host_rows(plan, decision["agents"]))
    if decision["loss"]:
        yield from _loss_lines(decision["loss"])
    if plan["outage"]:
        yield from _rows("Outage", ["etcd and the API stop until the data is in place. Running pods keep running."])
        yield from _rows("Undo", ["Today's data is kept: lifeboat.kube.undo brings it back until you purge it."])
