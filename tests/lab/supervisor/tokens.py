"""Join tokens and the passwd file."""

from __future__ import annotations

import csv
import hashlib
import io
import re
from pathlib import Path
from typing import NamedTuple

from .log import Fatal
from .node import write


class Token(NamedTuple):
    ca_hash: str
    user: str
    password: str


def parse(text: str) -> Token:
    ca_hash, credentials = "", f":{text}"
    if text.startswith("K10"):
        ca_hash, separator, credentials = text[3:].partition("::")
        if not separator:
            ca_hash, credentials = "", ca_hash
        if len(ca_hash) not in (0, 64):
            raise Fatal("invalid token CA hash length")
    if re.fullmatch(r":?[a-z0-9]{6}\.[a-z0-9]{16}", credentials):
        raise Fatal("failed to normalize server token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD>")
    user, _, password = credentials.partition(":")
    if not password:
        raise Fatal("invalid token format")
    return Token(ca_hash, user, password)


def full(ca: bytes, user: str, password: str) -> str:
    return f"K10{hashlib.sha256(ca).hexdigest()}::{user}:{password}"


def short_hash(password: str) -> str:
    return hashlib.sha256(password.encode()).hexdigest()[:12]


def read_passwd(path: Path) -> dict[str, str]:
    return {row[1]: row[0] for row in csv.reader(path.read_text().splitlines())} if path.exists() else {}


def write_passwd(path: Path, product: str, server: str, node: str) -> None:
    text = io.StringIO()
    rows = [(node, "node", "node", f"{product}:agent"), (server, "server", "server", f"{product}:server")]
    csv.writer(text, lineterminator="\n").writerows(rows)
    write(path, text.getvalue())
