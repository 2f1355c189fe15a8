"""Writing a run's report, and what its last tasks publish."""

from __future__ import annotations

import json
import os
import re

from ...module_utils._host import files
from ...module_utils._types import Json
from .._codes import blockers
from . import page


def _write(folder: str, report: Json) -> None:
    files.make_folder(folder, 0o750)
    stamp = report["started"].replace("-", "").replace(":", "")
    texts = {"json": json.dumps(report, indent=2) + "\n", "html": page.render(report)}
    for suffix, text in texts.items():
        for name in (f"{report['runbook']}-{stamp}", report["runbook"]):
            files.write_atomically(os.path.join(folder, f"{name}.{suffix}"), text.encode(errors="replace"), 0o640)


def publish(request: Json, report: Json) -> Json:
    error, report = None, {**report, **{name: report.get(name) for name in ("diagnosis", "support_bundle")}}
    if report["outcome"] in ("blocked", "failed"):
        codes = ", ".join(dict.fromkeys(finding["code"] for finding in blockers(report["findings"])))
        error = f"{request['runbook']} {report['outcome']}: {codes or 'incomplete'}. The fixes are printed above."
    if (folder := request["options"]["report_dir"]) and not request["check_mode"]:
        try:
            _write(os.path.join(request["working_dir"], os.path.expanduser(folder)), report)
        except OSError as cause:
            error = error or f"{report['outcome']}, but no report was written: {cause}. Correct lifeboat_report_dir."
    stats = {"lifeboat_outcome": report["outcome"]}
    if report["plan_id"]:
        stats["lifeboat_plan_id"] = report["plan_id"]
        if reference := (report["snapshot"] or {}).get("reference"):
            stats["lifeboat_plan_snapshot"] = reference
    return {"changed": False, "report": report, "stats": stats, "error": error}


def with_summary(published: Json, words: str) -> Json:
    """AWX hands artifacts to the next job as variables, where a name with braces would be read as a template."""
    return {
        **published,
        "stats": {**published["stats"], "lifeboat_summary": re.sub(r"\{(?=[{%#])", "{ ", words.strip())},
    }
