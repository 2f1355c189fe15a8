"""The operator names a file BACKUP-CLUSTER_UID-TIME.tar.gz, with .enc if it is encrypted."""

from __future__ import annotations

import re
from datetime import datetime
from typing import NamedTuple

_NAME = re.compile(
    r"(.+)-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})-"
    r"(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)(?:Z|([+-]\d\d)-(\d\d))\.tar\.gz(?:\.enc)?"
)


class Parts(NamedTuple):
    backup: str
    cluster_uid: str
    taken: float


def parse(filename: str) -> Parts | None:
    if not (match := _NAME.fullmatch(filename)):
        return None
    try:
        taken = datetime.strptime(f"{match[3]}{match[4] or '+00'}{match[5] or '00'}", "%Y-%m-%dT%H-%M-%S%z")
    except ValueError:
        return None
    return Parts(match[1], match[2], taken.timestamp())
