"""What a folder and a bucket have in common."""

from __future__ import annotations

from typing import Protocol

from .._errors import LifeboatError
from .._node import manifest
from .._recovery import storing
from .._types import Json
from .proof import Copy


class LockedError(LifeboatError):
    """The storage says that the snapshot is to stay."""


class Place(Protocol):
    where: str

    def names(self) -> dict[str, bool]:
        """The name of each snapshot that has a manifest here, and whether the snapshot itself is there."""

    def facts(self, name: str) -> Json | None:
        """As `proof.facts_of`. Raises FileNotFoundError if the manifest has just gone."""

    def is_sound(self, copy: Copy) -> bool:
        """Whether it is still the file that its manifest describes. Raises FileNotFoundError if it has just gone."""

    def linked(self) -> set[str]:
        """The names to which a symbolic link in this place leads."""

    def is_mine(self, copy: Copy, copies: list[Copy]) -> bool:
        """Whether it falls to this host to delete it."""

    def require_unlocked(self, copy: Copy) -> None:
        """Raises LockedError."""

    def delete_snapshot(self, copy: Copy) -> None: ...

    def delete_companions(self, copy: Copy) -> None:
        """The bundle, and last the manifest: while that is there, a later run can finish the job."""


def companions(manifest_path: str) -> tuple[str, str]:
    return manifest_path.removesuffix(manifest.SUFFIX) + storing.SUFFIX, manifest_path
