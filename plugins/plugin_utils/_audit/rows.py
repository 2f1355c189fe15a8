"""A cluster's entry in the report's `fleet`, and the table that ends an audit."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._audit.copies import DAMAGED, END_OF_TIME, stamp_in
from ...module_utils._findings import Finding
from ...module_utils._types import Json
from ...module_utils._units import duration_text, time_text
from .._codes import blockers, settle
from .._output.text import printable
from .._runbooks import plan as plans
from .._runbooks import verify
from . import checks, rehearsal
from .holdings import Holdings

_HEADINGS = ("CLUSTER", "STATUS", "LOCAL", "OFF-SITE", "DAMAGED", "OPENS", "PREFLIGHT", "DRILL")


def blank(case: Json) -> Json:
    """For a cluster of which nothing is known."""
    return {
        **{name: case[name] for name in ("name", "label", "distribution", "hosts", "status")},
        "max_age_seconds": case["settings"]["max_age"],
        "max_drill_age_seconds": case["settings"]["max_drill_age"],
        "checked": False,
        "has_offsite": False,
        **dict.fromkeys(("local", "offsite", "opens", "preflight", "last_drill")),
        **{name: [] for name in ("snapshots", "preflight_blockers", "unfenced", "set_aside")},
    }


def _shown(copy: Json | None, now: float) -> Json | None:
    if not copy:
        return None
    age = round(now - copy["created"])
    return {
        **{name: copy[name] for name in ("where", "host", "path", "size", "state", "problem")},
        "created": time_text(min(copy["created"], END_OF_TIME)),
        "age_seconds": age if copy["problem"] else max(age, 0),
    }


def _status(findings: list[Finding], accept: list[str]) -> str:
    settled = settle(findings, accept)
    return "failed" if blockers(settled) else "warning" if any(each["severity"] != "info" for each in settled) else "ok"


def judge(case: Json, holdings: Holdings, surveys: list[Json]) -> tuple[Json, list[Finding]]:
    situation, chosen = rehearsal.situation_of(case, surveys), holdings.to_restore()
    outcome = rehearsal.outcome(case, chosen[0] if chosen else None, surveys)
    set_aside = [{"host": host.name, **each} for host in situation.cluster.servers for each in host.state["leftovers"]]
    findings = [
        *case["findings"],
        *checks.freshness(case, holdings),
        *checks.damage(holdings),
        *checks.off_site(case, situation, holdings),
        *checks.restorability(case, outcome),
        *checks.silent_hosts(situation, holdings),
        *verify.unfenced(situation, situation.surveyed("probes")),
        *checks.set_aside(case, set_aside),
        *checks.drill(case, holdings.last_drill()),
    ]
    row = {
        **blank(case),
        "checked": True,
        "status": _status(findings, situation.options["accept"]),
        **{where: _shown(holdings.newest(where), case["now"]) for where in ("local", "offsite")},
        "has_offsite": checks.has_offsite(situation),
        "snapshots": [_shown(copy, case["now"]) for copy in holdings.copies],
        "opens": outcome.opens,
        "preflight": outcome.preflight,
        "preflight_blockers": sorted({each["code"] for each in blockers(outcome.findings)}),
        "last_drill": holdings.last_drill(),
        "unfenced": [entry["name"] for entry in plans.unfenced(situation)],
        "set_aside": set_aside,
    }
    return row, findings


def _cells(row: Json, now: float) -> list[str]:
    def age(copy: Json | None) -> str:
        if not copy:
            return "none"
        return duration_text(copy["age_seconds"]) + (" (old)" if copy["age_seconds"] > row["max_age_seconds"] else "")

    status = row["status"] if row["status"] in ("ok", "warning") else row["status"].upper()
    if not row["checked"]:
        return [printable(row["label"]), status, *["?"] * (len(_HEADINGS) - 2)]
    drill = row["last_drill"]
    return [
        printable(row["label"]),
        status,
        age(row["local"]),
        age(row["offsite"]) if row["has_offsite"] else "-",
        str(sum(copy["state"] == DAMAGED for copy in row["snapshots"])),
        {True: "yes", False: "NO", None: "?"}[row["opens"]],
        row["preflight"] or "?",
        f"{drill['outcome']}, {duration_text(now - (stamp_in(drill['finished']) or 0))} ago" if drill else "never",
    ]


def table(rows: list[Json], now: float) -> Iterator[str]:
    lines = [list(_HEADINGS), *(_cells(row, now) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for cells in lines if rows else []:
        yield "  ".join(cell.ljust(width) for cell, width in zip(cells, widths)).rstrip()
    yield ""
