"""Takes secrets out of text: those that the run knows by their values, and any other by its look."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from ...module_utils._s3.settings import SECRETS
from ...module_utils._types import Json

HIDDEN = "[redacted]"
_SHORT = 8
_NAME = (
    r"(?:token|passw(?:or)?d|passphrase|secret|credentials?|signature|authorization|key-data|datastore[-_]endpoint"
    r"|(?:secret|access|api|private|encryption)[-_]?key(?:[-_]?id)?)"
)
# A quoted value may hold spaces, and its quotes may be escaped, more than once.
_QUOTED = r"""(?P<quote>\\{0,7}["'])(?:(?!(?<!\\)(?P=quote))[^\n]){0,4096}"""
_BARE = r"""[^\s"']+"""
# Each keeps its group `kept`. All are anchored on a literal or bounded, so they take linear time.
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<kept>)K10[0-9a-f]{0,64}::[^\s\"']+",
        r"(?P<kept>\b(?:Bearer|Basic) )(?!token\b|auth)[\w.~+/=:-]{8,}",
        r"(?P<kept>)(?<![\w-])eyJ[\w-]{8,}(?:\.[\w-]+){0,2}",
        r"(?P<kept>)(?-i:\bA[KS]IA[0-9A-Z]{16})\b",
        r"(?P<kept>)\b(?:token|kubeconfig)-[\w-]{5,64}:[a-z0-9]{30,}",
        r"(?P<kept>)(?<![\w./-])(?-i:[a-z0-9]{6}\.(?=[a-z]{0,15}\d)[a-z0-9]{16})(?![\w.-])",
        r"(?P<kept>://[^\s/:@]{0,256}:)[^\s/]{1,512}(?=@)",
        rf"(?P<kept>--[\w-]{{0,40}}{_NAME}(?:\\{{0,7}}\", ?| {{1,8}}))(?!-|to\b|is\b|or\b|and\b|found\b)"
        rf"(?:{_QUOTED}|{_BARE})",
        rf"(?P<kept>{_NAME}(?:\\{{0,7}}[\"'] ?: ?| ?= ?))(?:{_QUOTED}|{_BARE})",
        # In prose, "token: connection refused" is no assignment. A lone word, or one that looks random, is.
        rf"(?P<kept>{_NAME}: {{0,8}})(?:{_QUOTED}|(?=\S{{1,16}} ?(?:\n|\Z)|[^\s\d]{{0,16}}\d|\S{{16}}){_BARE})",
    )
]
_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----")
_KEY = re.compile(_KEY_BEGINS.pattern + r"(?s:.{0,16384}?-----END [A-Z ]{0,30}PRIVATE KEY-----|[^\n]*)")
# A line of a key whose first line was cut off.
_KEY_LINE = re.compile(r"(?<!\S)(?![0-9a-f]{64}\b)(?!/)[A-Za-z0-9+/]{64,}={0,2}(?=\r?\n|\Z)")


def _spellings(value: str) -> Iterator[str]:
    escaped = json.dumps(value)[1:-1]
    yield from (value, escaped, json.dumps(escaped)[1:-1], quote(value, safe=""))
    yield base64.b64encode(value.encode(errors="replace")).decode()


def known_values(secrets: Iterable[Json]) -> list[str]:
    """secrets are entries of the run's board, one for each host."""
    found = []
    for entry in secrets:
        tokens = [entry.get(name) for name in ("token", "agent_token", "given_token", "node_password")]
        tokens += entry.get("stored_tokens", [])
        # The password of a K10 token is a token by itself.
        found += tokens + [token.partition("::")[2].partition(":")[2] for token in tokens if token]
        found += [(entry.get("s3") or {}).get(name) for name in (*SECRETS, "access_key")]
    return [str(value) for value in found if value]


def _hide(found: re.Match[str]) -> str:
    return found["kept"] + (found.groupdict().get("quote") or "") + HIDDEN


class Redactor:
    def __init__(self, values: Iterable[str] = ()) -> None:
        spellings = sorted({each for value in values for each in _spellings(value)}, key=len, reverse=True)
        self._long = [each for each in spellings if len(each) >= _SHORT]
        short = "|".join(re.escape(each) for each in spellings if len(each) < _SHORT)
        self._short = re.compile(rf"(?<![A-Za-z0-9])(?:{short})(?![A-Za-z0-9])") if short else None

    def text(self, text: str) -> str:
        text = _KEY_LINE.sub(HIDDEN, _KEY.sub(HIDDEN, text))
        for value in self._long:
            text = text.replace(value, HIDDEN)
        for pattern in _PATTERNS:
            text = pattern.sub(_hide, text)
        return self._short.sub(HIDDEN, text) if self._short else text

    def deep(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.deep(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.deep(item) for item in value]
        return self.text(value) if isinstance(value, str) else value
