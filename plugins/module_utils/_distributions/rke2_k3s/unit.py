"""The supervisor's unit: its real arguments, and a drop-in that makes it join elsewhere for a while.

A drop-in for systemd, because K3s's installer puts `--server` on the command line, which beats every other setting.
"""

from __future__ import annotations

import os

from ..._errors import LifeboatError
from ..._host import files, systemd
from ..._host.environment import quote_word, service_command, split_command
from ..._types import Json
from . import command_line

_JOIN_FILE = "zz-lifeboat-join.conf"
_JOIN_TOKEN = "zz-lifeboat-join.token"


def _command_text(name: str) -> str:
    """`systemctl show` drops the quotes, so the files themselves are read."""
    paths = [path for path in systemd.source_files(name) if os.path.basename(path) != _JOIN_FILE]
    text = service_command(files.read_text(path) or "" for path in paths)
    if not text:
        raise LifeboatError(f"{name} has no ExecStart.", f"Look at `systemctl cat {name}`.", "config_invalid")
    return text


def argv(described: Json) -> list[str]:
    return split_command(_command_text(described["unit"]), described["environment"])


def describe(name: str) -> Json:
    described = systemd.describe([name]).get(name)
    if not described:
        raise LifeboatError(f"There is no systemd unit {name}.", "Install it again.")
    return {**described, "argv": argv(described)}


def point_at(name: str, url: str, token: str | None) -> None:
    """An empty url makes it join nothing."""
    words = [f"{command_line.spelling(describe(name)['argv'], 'server')}={url}"]
    path = systemd.drop_in_path(name, _JOIN_FILE)
    files.make_folder(os.path.dirname(path), 0o755)
    if token:
        token_file = os.path.join(os.path.dirname(path), _JOIN_TOKEN)
        files.write_atomically(token_file, token.encode() + b"\n")
        words.append(f"--token-file={token_file}")
    command = " ".join([_command_text(name), *map(quote_word, words)])
    comment = "# Written by lifeboat.kube, and removed once this server has joined."
    files.write_atomically(path, f"{comment}\n[Service]\nExecStart=\nExecStart={command}\n".encode())
    systemd.systemctl("daemon-reload")


def point_back(name: str) -> None:
    path = systemd.drop_in_path(name, _JOIN_FILE)
    if os.path.exists(path):
        files.remove(path)
        systemd.systemctl("daemon-reload")
    files.remove(os.path.join(os.path.dirname(path), _JOIN_TOKEN))
    files.remove_if_empty(os.path.dirname(path))
