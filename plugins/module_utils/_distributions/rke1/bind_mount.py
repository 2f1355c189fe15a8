"""Replacing a link with a bind mount of its target. No file moves, and any step can be repeated."""

from __future__ import annotations

import os
import re

from ..._errors import LifeboatError
from ..._host import commands, files, mounts, processes, systemd

FSTAB = "/etc/fstab"
_COMMENT = "# Added by lifeboat.kube: RKE1's restore container cannot follow a link here."


def _escaped(path: str) -> str:
    return re.sub(r"[ \t\n\\]", lambda match: f"\\{ord(match[0]):03o}", path)


def with_entry(table: str, target: str, folder: str, *, is_remote: bool) -> str:
    """Raises LifeboatError if the table mounts something else there."""
    rows = [line.split() for line in table.splitlines() if not line.lstrip().startswith("#")]
    sources = {row[0] for row in rows if row[1:] and row[1].rstrip("/") == _escaped(folder)}
    if sources == {_escaped(target)}:
        return table
    if sources:
        raise LifeboatError(f"{FSTAB} already mounts something else at {folder}.", f"Remove that line from {FSTAB}.")
    # systemd orders a bind mount after its source's mount by itself. With nofail, a dead server does not stop the boot.
    options = ["bind", "nofail", "x-systemd.before=docker.service", *["_netdev"] * is_remote]
    entry = f"{_escaped(target)} {_escaped(folder)} none {','.join(options)} 0 0"
    return "".join([table, "\n" * (table[-1:] not in ("", "\n")), _COMMENT, "\n", entry, "\n"])


def _write_table(data: bytes) -> None:
    path = os.path.realpath(FSTAB)
    files.write_atomically(path, data, os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o644)
    systemd.systemctl("daemon-reload")


def _mount(target: str, folder: str) -> None:
    if os.path.islink(folder):
        files.remove(folder)
    files.make_folder(folder, 0o755)
    if files.list_folder(folder):
        raise LifeboatError(f"{folder} holds files, which a mount would hide.", f"Move them to {target}.")
    commands.run(["mount", "--bind", target, folder], fix="Look at `dmesg` on this host.")


def replace_link(folder: str, target: str) -> None:
    folder = os.path.join(os.path.realpath(os.path.dirname(folder)), os.path.basename(folder))
    link = os.readlink(folder) if os.path.islink(folder) else None
    if not os.path.isdir(target) or (link and not processes.same_file(folder, target)):
        raise LifeboatError(f"{folder} no longer leads to {target}.", "Mount it, or make a new plan.")
    before = b""
    if os.path.exists(FSTAB):
        with open(FSTAB, "rb") as file:
            before = file.read()
    table = with_entry(os.fsdecode(before), target, folder, is_remote=mounts.holding(target).is_remote)
    # First, so that a reboot half-way finishes the job.
    _write_table(os.fsencode(table))
    try:
        if link or not processes.same_file(folder, target):
            _mount(target, folder)
    except LifeboatError:
        if link and not files.list_folder(folder):
            files.remove_if_empty(folder)
            os.symlink(link, folder)
            _write_table(before)
        raise
