"""What the walk needs from a distribution.

Discovery has two halves: raw files are read on the host, and turned into settings on the controller, which has a YAML
parser. The result is the host's layout, which holds no secret.

A cluster comes back in one of three ways. With `Building`, every member builds the same data beside the old. With
`Seeding`, one member, the seed, founds the cluster, and the others join it with nothing. With `Delegating`, Rancher
or `rke` does the work.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, Protocol

from .._types import Json

# Takes a file's text and its path, for messages.
LoadYaml = Callable[[str, str], Any]
# Renames, as (source, destination). The journal records them and carries them out.
Moves = list[tuple[str, str]]
# The verified copy of a snapshot that another tool is given.
COPY_NAME = re.compile(r"lifeboat-[0-9a-f]{10}(\.zip)?")


class Inspected(Protocol):
    def restore_tool(self) -> Json:
        """Say, without changing anything, whether a restore could be built here: `version`, or `problem` and `fix`."""

    def services(self) -> list[Json]:
        """Each service's `component`, and whether it is `running` and `fenced`."""

    def obstacles(self) -> list[str]:
        """Say what would keep the fence from being put up."""

    def leftovers(self) -> list[str]:
        """The folders that operations left beside the data."""

    def log_advice(self, component: str) -> str:
        """Say where to read why a component does not come up."""


class Distribution(Inspected, Protocol):
    def fence(self) -> None:
        """Stop etcd and the control plane, and keep them from starting."""

    def retire(self) -> None:
        """On a fenced host that leaves for good, do the same to the rest."""

    def require_fenced(self) -> None:
        """Raise unless the fence holds right now."""

    def set_aside(self, operation: str) -> Moves: ...

    def put_back(self, operation: str) -> Moves:
        """Bring back what that operation set aside."""

    def aside(self, operation: str) -> Json:
        """The `data_dir`, `database` and `wal_dir` that an operation set aside."""

    def rejoin(self, own_token: str | None, *, alone: bool) -> None:
        """Start etcd on the data that it has, without waiting for its peers."""

    def credentials(self) -> Json | None:
        """What other hosts need to join this member. Secret."""

    def unfence(self, timeout: float) -> None:
        """Start everything else."""

    def restart_agent(self, own_token: str | None, cluster: Json | None, timeout: float) -> None:
        """Restart the kubelet. cluster is a member's credentials."""


class Building(Distribution, Protocol):
    def equip(self, work_dir: str, timeout: float) -> None:
        """Before the fence, get the programs that `capture` and `prepare` will need behind it."""

    def capture(self, paths: Json, work_dir: str, snapshot: str, timeout: float) -> None:
        """Make a snapshot of a stopped member's `database` and `wal_dir`, without writing to them."""

    def prepare(self, plan: Json, snapshot: str, work_dir: str, timeout: float) -> Json:
        """Build the new data beside the old. Returns its `cluster_id` and `revision`."""

    def restore(self, operation: str) -> Moves: ...


class Seeding(Distribution, Protocol):
    def clear(self, operation: str) -> None:
        """Once the old data is aside, leave nothing in its place but the user's own files."""

    def found_from_snapshot(self, operation: str, snapshot: str, token_file: str, log: str, timeout: float) -> None: ...

    def found_from_data(self, operation: str, holder: str, token_file: str, log: str, timeout: float) -> None:
        """Found the cluster on a copy of what the operation holder set aside."""

    def has_data(self) -> bool: ...

    def join(self, operation: str, own_token: str | None, cluster: Json) -> None:
        """Start, and join the member whose credentials these are. Does not wait."""

    def complaint(self) -> str:
        """The likeliest cause in the log."""


class Delegating(Protocol):
    def at_risk(self) -> dict[str, str]:
        """What the other tool deletes, by the name that its copy gets."""

    def place(self, plan: Json, host: str, snapshot: str) -> None:
        """Put the staged snapshot where the other tool will look, as the plan's `copy`."""

    def check_placed(self, plan: Json, host: str) -> None:
        """Once every host has its copy, raise unless this one's is as it was left."""

    def tidy(self, plan: Json) -> None:
        """Remove a copy that is no longer needed."""
