"""The report as one self-contained HTML page."""

from __future__ import annotations

import base64
import functools
import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ...module_utils._types import Json
from ._html import fleet, headline, parts, timeline, wording
from .text import printable

_TEMPLATES = Path(__file__).with_name("_html") / "templates"
_TONES = {"blocked": "bad", "failed": "bad", "planned": "plain", "unchanged": "plain", "diagnosed": "plain"}
# A list that grows with a cluster's content is cut here.
_ROWS = 200


def _visible(value: Any) -> Any:
    """Escaping leaves control characters, with which a name could hide, or turn the text around it backwards."""
    if value is None:
        return ""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return "".join(each if each in "\n\N{NO-BREAK SPACE}" else printable(each) for each in value)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_visible,
        # Older reports lack the newer fields.
        undefined=jinja2.ChainableUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(wording.FILTERS)
    return environment


def _tally(findings: list[Json]) -> str:
    counts = Counter("accepted blocker" if each.get("accepted") else each["severity"] for each in findings)
    return ", ".join(wording.counted(count, "note" if kind == "info" else kind) for kind, count in counts.items())


def render(report: Json) -> str:
    style = (_TEMPLATES / "page.css").read_text(encoding="utf-8")
    steps = timeline.lay_out(report)
    clusters = fleet.rows(report.get("fleet", []))
    first_clusters, other_clusters = fleet.split(clusters)
    view = {
        "style": Markup(style),
        "style_hash": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        "title": headline.TITLES.get(report["runbook"]) or report["runbook"].capitalize(),
        "tone": _TONES.get(report["outcome"], "good"),
        "sentences": headline.sentences(report, steps["outage"] if steps else None),
        "tally": _tally(report["findings"]),
        "labels": {each["name"]: each.get("label") or each["name"] for each in report["clusters"]},
        "timeline": steps,
        "fleet": clusters,
        "first_clusters": first_clusters,
        "other_clusters": other_clusters,
        "duties": parts.duties(report),
        "rows": _ROWS,
    }
    return _environment().get_template("page.html.j2").render(view, report=report)
