"""Fill in templates and write files."""

from __future__ import annotations

import base64
import os
import string
from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")


class _Template(string.Template):
    # Shell scripts and unit files need the dollar sign for themselves.
    delimiter = "@"


def render(template: str, /, **values: object) -> str:
    """A file from templates/, with each @{name} replaced."""
    return _Template((TEMPLATES / template).read_text()).substitute(values)


def write(path: Path, text: str, mode: int = 0o644) -> Path:
    """Replace a file in one step, creating its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.touch(mode)
    partial.chmod(mode)
    partial.write_text(text)
    return partial.replace(path)


def encryption_config(provider: str) -> str:
    """An EncryptionConfiguration for Secrets, with a new key named key1."""
    return render("encryption.yaml.in", provider=provider, secret=base64.b64encode(os.urandom(32)).decode())
