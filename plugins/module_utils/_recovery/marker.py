"""The note on a host that has been given a recovery bundle's files. It holds no secret."""

from __future__ import annotations

import json
import os

from .._errors import LifeboatError
from .._host import files
from .._types import Json

FORMAT = 1


def path(state_dir: str) -> str:
    return os.path.join(state_dir, "furnished.json")


def read(state_dir: str) -> Json | None:
    text = files.read_text(path(state_dir))
    if text is None:
        return None
    try:
        marker = dict(json.loads(text))
        is_later = marker["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        fix = "Remove it. If the restore has not finished, wipe this host as well."
        raise LifeboatError(f"{path(state_dir)} is damaged.", fix, "journal_unreadable") from None
    if is_later:
        raise LifeboatError(
            f"{path(state_dir)} is from a later release.", "Upgrade lifeboat.kube.", "journal_unreadable"
        )
    return marker
