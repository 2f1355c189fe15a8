"""A snapshot folder on a host, which other members and other clusters may share."""

from __future__ import annotations

import contextlib
import errno
import os

from .._errors import LifeboatError
from .._host import files
from .._node import manifest
from .._types import Json, Progress
from . import proof
from .place import companions
from .proof import Copy


def _is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _unlink(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    # Or a power cut could undo this and not the next.
    files.sync_folder(os.path.dirname(path))


class Folder:
    def __init__(self, path: str, member: str, peers: list[str], progress: Progress) -> None:
        """peers are the other members that prune their folders in this run."""
        self.where = os.path.normpath(path)
        self._member, self._peers, self._progress = member, peers, progress

    def _path(self, name: str) -> str:
        return os.path.join(self.where, name)

    def names(self) -> dict[str, bool]:
        hidden = os.path.join(os.path.dirname(self.where), manifest.HIDDEN_FOLDER)
        listed = [*files.list_folder(self.where), *files.list_folder(hidden)]
        described = {name.removesuffix(manifest.SUFFIX) for name in listed if name.endswith(manifest.SUFFIX)}
        return {
            name: exists
            for name in described
            if _is_plain_file(manifest.locate(self._path(name)))
            if (exists := _is_plain_file(self._path(name))) or not os.path.lexists(self._path(name))
        }

    def facts(self, name: str) -> Json | None:
        try:
            text = files.read_text(manifest.locate(self._path(name)))
        except (OSError, LifeboatError):
            return None
        if text is None:
            raise FileNotFoundError(name)
        return proof.facts_of(text)

    def is_sound(self, copy: Copy) -> bool:
        path = self._path(copy.name)
        self._progress(f"checking {path}")
        try:
            return bool(os.lstat(path).st_size == copy.facts["size"] and files.sha256(path) == copy.facts["sha256"])
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ESTALE):
                raise FileNotFoundError(path) from None
            return False

    def linked(self) -> set[str]:
        links = filter(os.path.islink, map(self._path, files.list_folder(self.where)))
        here = os.path.realpath(self.where)
        return {name for folder, name in (os.path.split(os.path.realpath(link)) for link in links) if folder == here}

    def is_mine(self, copy: Copy, copies: list[Copy]) -> bool:
        member, path = copy.facts["member"], self._path(copy.name)
        if not copy.exists and manifest.locate(path) != path + manifest.SUFFIX:
            # Neighbouring folders share the hidden one, so its snapshot may well lie in another.
            return bool(member == self._member and copy.facts["folder"] == self.where)
        if member == self._member or member in self._peers:
            return bool(member == self._member)
        # Of a member that has left or is down: the first of those who share this folder sees to it.
        sharers = {each.facts["member"] for each in copies if each.exists}.intersection(self._peers)
        return all(self._member < other for other in sharers)

    def require_unlocked(self, copy: Copy) -> None:
        """An immutable file shows when it is deleted."""

    def delete_snapshot(self, copy: Copy) -> None:
        _unlink(self._path(copy.name))

    def delete_companions(self, copy: Copy) -> None:
        for path in companions(manifest.locate(self._path(copy.name))):
            _unlink(path)
