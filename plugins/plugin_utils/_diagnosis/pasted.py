"""The diagnosis of a log that someone has pasted."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._errors import LifeboatError
from ...module_utils._logs.digest import MAX_LINES
from ...module_utils._types import Json
from . import matching, ranking
from .advice import Advice
from .redaction import Redactor

MAX_CHARACTERS = 64 * 2**20


def _text(log: object) -> str:
    if isinstance(log, bytes):
        return log.decode("utf-16" if log[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", errors="replace")
    if isinstance(log, str):
        return log
    if isinstance(log, Sequence) and all(isinstance(line, str) for line in log):
        return "\n".join(log)
    fix = "Give text or a list of lines, such as a result's stdout."
    raise LifeboatError(f"The log is {'null' if log is None else 'not text'}.", fix)


def diagnose(log: object) -> Json:
    """Raises LifeboatError."""
    text = _text(log)
    if len(text) > MAX_CHARACTERS or max(text.count("\n"), text.count("\r")) > MAX_LINES:
        message = f"The log has more than {MAX_CHARACTERS // 2**20} MiB or {MAX_LINES:,} lines."
        raise LifeboatError(message, "Give its end, such as from `tail -n 100000`.")
    digest, redactor = matching.from_text("pasted", text), Redactor()
    # RKE2's lines name k3s too, and K3s's never name rke2.
    product = "k3s" if "k3s" in text and "rke2" not in text else "rke2"
    advice = Advice(None, {None: {"product": product, "is_provisioned": "rancher-system-agent" in text}})
    logs = [ranking.log_summary(None, digest, redactor)]
    return ranking.diagnosis(list(matching.sightings(None, [digest])), logs, advice, redactor)
