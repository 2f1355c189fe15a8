"""Tokens and S3 keys. They stay on the run's board, and never enter a variable, a task's result or a plan."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import LifeboatError
from ..module_utils._s3.settings import OPTIONS
from ..module_utils._snapshot.bootstrap import token_fits
from ..module_utils._types import Json
from ._board import Board
from ._evidence.documents import load_yaml
from ._evidence.s3 import with_environment_keys
from ._options import suggestion

_OFF = ("false", "no", "off", "none")


def read_token(value: Any) -> str | None:
    if isinstance(value, (list, dict, bool)):
        raise LifeboatError("lifeboat_token must be text.", "Quote it.", "variable_invalid")
    return None if value is None else str(value).lstrip("\ufeff").strip() or None


def read_s3(value: Any) -> Json | bool | None:
    """A mapping of s3_info's options, False to leave S3 alone, or None. Pass it through `overridden` before use."""
    fix = "Give a mapping such as {endpoint_url: HOST, bucket: NAME, access_key: ..., secret_key: ...}, or false."
    if value is False or (not isinstance(value, dict) and str(value).strip().lower() in _OFF and value is not None):
        return False
    if value is not None and not isinstance(value, (dict, list, bool)):
        try:
            value = load_yaml(str(value), "lifeboat_s3")
        except LifeboatError as error:
            raise LifeboatError(error.message, fix, "variable_invalid") from None
    if value is None:
        return None
    if not isinstance(value, dict):
        raise LifeboatError("lifeboat_s3 is not a mapping.", fix, "variable_invalid")
    settings = {str(name).lower(): item for name, item in value.items()}
    for name in sorted(set(settings) - set(OPTIONS)):
        # A typo can run a key and its value together.
        shown = name if name.replace("_", "").replace("-", "").isalpha() and len(name) < 25 else "a key"
        hint = suggestion(name, OPTIONS) or f"It takes {', '.join(OPTIONS)}."
        raise LifeboatError(f"lifeboat_s3 has {shown}, which means nothing.", hint, "variable_invalid")
    # A vaulted value is an object until it is made text.
    given = {name: item for name, item in settings.items() if item is not None}
    texts = {name: item if isinstance(item, (bool, list, dict)) else str(item) for name, item in given.items()}
    return with_environment_keys(texts)


READERS = {"lifeboat_token": read_token, "lifeboat_s3": read_s3}


class Secrets:
    def __init__(self, board: Board) -> None:
        self._board = board

    def keep(self, host: str, secrets: Json) -> None:
        self._board.put("secrets", secrets, host)

    def of(self, host: str) -> Json:
        return self._board.of("secrets", host)

    def token_for(self, hashes: list[str], hosts: list[str]) -> str | None:
        """The token that opens data with these hashes: `lifeboat_token` if it is set, else any that hosts know."""
        known = [self.of(host) for host in hosts]
        given = [each["given_token"] for each in known if each.get("given_token")]
        found = [token for each in known for token in (each.get("token"), *each.get("stored_tokens", []))]
        return next((token for token in given or found if token_fits(token, hashes)), None)
