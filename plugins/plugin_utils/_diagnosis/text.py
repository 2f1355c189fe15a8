"""A diagnosis on the screen."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._types import Json
from .._output.findings import finding_lines
from .._output.text import HOSTS, WIDTH, printable, some

_INDENT = "    "
_BRIEF = 3


def _grouped(entries: list[Json], *fields: str) -> list[list[Json]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple(entry[name] for name in fields)].append(entry)
    return list(groups.values())


def _hosts(group: list[Json]) -> str:
    hosts = list(dict.fromkeys(each["host"] for each in group if each["host"]))
    return f" [{some(hosts, HOSTS)}]" if hosts else ""


def _origin(entry: Json) -> str:
    parts = [" ".join(filter(None, (entry["host"], entry["source"])))]
    if entry["count"] > 1:
        span = f" from {entry['first']} to {entry['last']}" if entry["first"] and entry["last"] else ""
        parts.append(f"{entry['count']} times{span}")
    elif entry["first"]:
        parts.append(f"at {entry['first']}")
    return f"({', '.join(parts)})"


def _cause(number: int, group: list[Json], with_cluster: bool) -> Iterator[str]:
    first = group[0]
    where = f" at {first['address']}" if first["address"] else ""
    where += f" in cluster {first['cluster']}" if with_cluster and first["cluster"] else ""
    yield f"{number}. {first['kind'].upper()} {first['id']}{_hosts(group)}{where}: {first['title']}"
    yield f"{_INDENT}| {first['evidence']}"
    yield f"{_INDENT}{_origin(first)}"
    yield from textwrap.wrap(
        f"Fix: {first['fix']}", WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT, break_on_hyphens=False
    )
    is_for_host = first["host"] and not first["command"].startswith(("ansible", "kubectl", "helm"))
    place = f", on {first['host']}" if is_for_host else ""
    yield f"{_INDENT}Next{place}: {first['command']}"


def _last_errors(errors: list[Json], is_explained: bool, shown: int) -> Iterator[str]:
    """Beside a cause from a log, only a fatal line that no signature knows is worth the room."""
    errors = [each for each in errors if each["fatal"] or not is_explained][:shown]
    if errors:
        yield "Other fatal lines" if is_explained else "The last errors"
    for error in errors:
        yield f"{_INDENT}| {error['evidence']}"
        yield f"{_INDENT}{_origin(error)}"


def _gaps(logs: list[Json]) -> Iterator[str]:
    for group in _grouped([log for log in logs if not log["complete"]], "problem"):
        sources = some(list(dict.fromkeys(log["source"] for log in group)), HOSTS)
        yield f"Not read in full, {sources}{_hosts(group)}: {group[0]['problem'] or 'Only the newest lines were read.'}"


def _set_aside(diagnosis: Json) -> Iterator[str]:
    for group in _grouped(diagnosis["overcome"], "id"):
        last = max((each["last"] for each in group if each["last"]), default=None)
        yield f"Over by now, {group[0]['id']}{_hosts(group)}: {group[0]['title']}" + (
            f" (last at {last})" if last else ""
        )
    for group in _grouped(diagnosis["harmless"], "id"):
        count = sum(each["count"] for each in group)
        yield f"Harmless, {group[0]['id']}{_hosts(group)}: {group[0]['title']} (lines: {count})"


def lines(diagnosis: Json, *, is_brief: bool) -> list[str]:
    groups = _grouped(diagnosis["causes"], "id", "cluster", "address")
    is_explained = any(each["kind"] == "cause" for each in diagnosis["causes"])
    with_cluster = len({each["cluster"] for each in diagnosis["causes"] if each["cluster"]}) > 1
    found = ["DIAGNOSIS, most likely first" if is_explained else "DIAGNOSIS: no known cause was found."]
    for number, group in enumerate(groups[:_BRIEF] if is_brief else groups, 1):
        found += _cause(number, group, with_cluster)
    if is_brief and len(groups) > _BRIEF:
        found.append(f"In the report too: {some([group[0]['id'] for group in groups[_BRIEF:]], HOSTS)}.")
    logs = {log["source"] for log in diagnosis["logs"] if log["lines"]}
    is_logged = any(each["kind"] == "cause" and each["source"] in logs for each in diagnosis["causes"])
    found += _last_errors(diagnosis["last_errors"], is_logged, _BRIEF if is_brief else len(diagnosis["last_errors"]))
    found += [] if is_brief else _set_aside(diagnosis)
    return list(map(printable, [*found, *_gaps(diagnosis["logs"])]))


def summary(report: Json) -> str:
    """What the runbook `diagnose` says around its diagnosis."""
    diagnosis = report["diagnosis"]
    read = [log for log in diagnosis["logs"] if log["lines"]]
    causes = len({each["id"] for each in diagnosis["causes"] if each["kind"] == "cause"})
    counts = f"known causes: {causes}, logs read: {len(read)}, lines: {sum(log['lines'] for log in read)}"
    findings = finding_lines(report["findings"], with_info=False)
    return "\n".join(["", *findings, "", f"DIAGNOSED ({counts}). Nothing has been changed.", ""])
