"""What lies where in a host's state directory."""

from __future__ import annotations

import os
import time

from .._host import files

DEFAULT_STATE_DIR = "/var/lib/lifeboat"

SAFETY_SNAPSHOT = "safety.db"


class Workspace:
    def __init__(self, state_dir: str) -> None:
        self.root = state_dir
        self.journal = os.path.join(state_dir, "journal.json")
        self.jobs = os.path.join(state_dir, "jobs")
        self.operations = os.path.join(state_dir, "operations")
        self.handovers = os.path.join(state_dir, "handover")
        # A snapshot that a plan has downloaded.
        self.cache = os.path.join(state_dir, "cache")

    def create(self) -> None:
        # The login user must pass through it to reach a handover folder. Everything inside is private.
        files.make_folder(self.root, 0o711)

    def operation(self, plan_id: str) -> str:
        return os.path.join(self.operations, plan_id)

    def staging(self, plan_id: str) -> str:
        """Copies that are needed only until the operation has finished."""
        return os.path.join(self.operation(plan_id), "staging")

    def staged_snapshot(self, plan_id: str) -> str:
        return os.path.join(self.staging(plan_id), "snapshot.db")

    def staged_token(self, plan_id: str) -> str:
        return os.path.join(self.staging(plan_id), "token")

    def staged_state(self, plan_id: str) -> str:
        """The state file that `rke` is to restore with."""
        return os.path.join(self.staging(plan_id), "cluster.rkestate")

    def kept(self, plan_id: str) -> str:
        """Copies of what Rancher or `rke` deletes."""
        return os.path.join(self.operation(plan_id), "kept")

    def spare_snapshot(self, plan_id: str) -> str:
        """A new path, for a safety snapshot besides the one that the run names."""
        return os.path.join(files.make_folder(self.kept(plan_id)), f"safety-{time.time_ns()}.db")

    def captured_snapshot(self, plan_id: str) -> str:
        return os.path.join(self.staging(plan_id), "captured.db")

    def reset_log(self, plan_id: str) -> str:
        return os.path.join(self.operation(plan_id), "reset.log")

    def safety_snapshot(self, plan_id: str) -> str:
        return os.path.join(self.operation(plan_id), SAFETY_SNAPSHOT)

    def expected_index(self, plan_id: str) -> str:
        return os.path.join(self.operation(plan_id), "expected.index")

    def handover(self, plan_id: str) -> str:
        return os.path.join(self.handovers, plan_id, "snapshot")

    def leftovers(self) -> list[str]:
        """Everything large that operations have left here."""
        paths = [
            os.path.join(folder, name) for folder in (self.handovers, self.cache) for name in files.list_folder(folder)
        ]
        for plan_id in files.list_folder(self.operations):
            paths += filter(os.path.lexists, (self.staging(plan_id), self.safety_snapshot(plan_id), self.kept(plan_id)))
        return paths
