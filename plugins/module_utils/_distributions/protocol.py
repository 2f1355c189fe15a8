"""What the walk needs from a distribution.

Discovery is two functions in each distribution's file: `collect` reads raw files on the host, and `services` turns
them into settings on the controller, which has a YAML parser. The result is the host's layout, which holds no secret.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from .._types import Json, Progress

# Takes a file's text and its path, for messages.
LoadYaml = Callable[[str, str], Any]
# Renames, as (source, destination). The journal records them and carries them out.
Moves = list[tuple[str, str]]


class Distribution(Protocol):
    def restore_tool(self) -> Json:
        """Say, without changing anything, whether a restore could be built here: `version`, or `problem` and `fix`."""

    def services(self) -> list[Json]:
        """Each service's `component`, and whether it is `running` and `fenced`."""

    def obstacles(self) -> list[str]:
        """Say what would keep the fence from being put up."""

    def save(self, path: str, progress: Progress) -> None:
        """Write a snapshot to a new file."""

    def prepare(self, plan: Json, snapshot: str, work_dir: str, timeout: float) -> Json:
        """Build the new data beside the old. Returns its `cluster_id` and `revision`."""

    def fence(self) -> None:
        """Stop etcd and the control plane, and keep them from starting."""

    def require_fenced(self) -> None:
        """Raise unless the fence holds right now."""

    def set_aside(self, operation: str) -> Moves: ...

    def restore(self, operation: str) -> Moves: ...

    def put_back(self, operation: str) -> Moves:
        """Bring back what that operation set aside."""

    def aside(self, operation: str) -> Json:
        """The `database` and `wal_dir` that an operation set aside."""

    def leftovers(self) -> list[str]:
        """The folders that operations left beside the data."""

    def rejoin(self) -> None:
        """Start etcd, without waiting for its peers."""

    def unfence(self) -> None:
        """Start everything else."""
