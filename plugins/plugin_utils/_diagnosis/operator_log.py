"""The diagnosis of a runbook for Rancher itself: its own errors, and the rancher-backup operator's log."""

from __future__ import annotations

import re
import time

from ...module_utils._types import Json
from .._kube.api import Api
from .._kube.resources import PODS
from .._rancher import operator
from . import inquiry, matching, ranking
from .advice import Advice
from .attachment import Result, errors
from .redaction import Redactor

SOURCE = "rancher-backup"
_LINES = 50_000
# At these levels it logs keys and whole objects.
_VERBOSE = re.compile(r"^(?:\x1b\[[0-9;]{0,9}m)?(?:DEBU|TRAC)|level=(?:debug|trace)")


def read(api: Api, request: Json) -> list[Json]:
    """Since this run began: an earlier run's failure is not this one's. Raises LifeboatError."""
    if not (pod := operator.pod(api)):
        return []
    query = {
        "container": pod["spec"]["containers"][0]["name"],
        "tailLines": _LINES,
        "sinceSeconds": max(int(time.time() - request["started"]), 0) + 1,
    }
    log = api.send("GET", f"{PODS.path_of(pod)}/log", query=query, accept="*/*", timeout=0).decode(errors="replace")
    kept = "\n".join(line for line in log.splitlines() if not _VERBOSE.search(line))
    return [matching.from_text(SOURCE, kept, request["options"]["log_lines"])]


def diagnose(request: Json, report: Json, logs: list[Json], redactor: Redactor) -> Result:
    found = [seen for log in logs if "entries" in log for seen in matching.sightings(None, [log])]
    summaries = [ranking.log_summary(None, log, redactor) for log in logs]
    advice = Advice(request["command"], {})
    diagnosis = ranking.diagnosis([*found, *inquiry.quoted(errors(report))], summaries, advice, redactor)
    return Result(diagnosis, {"hosts": {}, "rancher": None}, [{**log, "host": None} for log in logs])
