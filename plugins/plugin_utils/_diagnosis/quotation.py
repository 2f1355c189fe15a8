"""A log line as evidence: short, without secrets, and safe to print and to put into a variable."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._output.text import printable
from .redaction import Redactor

_LENGTH = 320
_JOURNAL = re.compile(
    r"^(?:\d{4}-\S{14,31}|[A-Z][a-z]{2} [ \d]\d [\d:.]{8,15}) (?:\S{1,253} \S{1,64}: |std\w{3} [FP] )"
)
# The report has the time.
_TIME = re.compile(r'time="[^"]{0,40}" |"ts":"[^"]{0,40}",|"caller":"[^"]{0,120}",')
_QUOTED_BY_AGENT = re.compile(r'^level=info msg="(?:\[[^\]]{0,80}\] ?)?\[[^\]]{0,100}std(?:err|out)\]: (.*?)"?$')


def inert(text: str) -> str:
    """Neither a terminal nor Jinja acts on it, wherever it is copied."""
    return re.sub(r"\{(?=[{%#])", "{ ", printable(text.replace("\t", " ")))


def quote(line: str, redactor: Redactor, phrases: Iterable[str] = ()) -> str:
    """Of a long line, the part around the first of the phrases."""
    text = redactor.text(re.sub(r'\\{1,15}"', '"', redactor.text(line.strip())))
    text = _QUOTED_BY_AGENT.sub(r"\1", _TIME.sub("", _JOURNAL.sub("", text)))
    lowered = text.lower()
    place = next((lowered.index(phrase) for phrase in phrases if phrase in lowered), 0)
    start = max(min(place - _LENGTH // 3, len(text) - _LENGTH), 0)
    return inert("..." * bool(start) + text[start : start + _LENGTH] + "..." * (len(text) > start + _LENGTH))
