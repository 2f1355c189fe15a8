"""Parsing a host's YAML without repeating any of it."""

from __future__ import annotations

import contextlib
import json
from typing import Any

import yaml

from ...module_utils._errors import LifeboatError


def load_yaml(text: str, path: str) -> Any:
    # Go's parser takes JSON that is indented with tabs, and PyYAML does not.
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    try:
        return next((document for document in yaml.safe_load_all(text) if document is not None), None)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise LifeboatError(f"{path} is not valid YAML{where}.", f"Repair {path}.", "config_invalid") from None
