"""What lies where under the data directory of RKE2 or K3s, and where a walk sets it aside."""

from __future__ import annotations

import os

from ..._host import files

_WORK_FOLDER = "lifeboat"
# What a reset rewrites. The snapshot folder, which by default lies in `db` too, is not among them.
_IN_DATABASE = ("etcd", "reset-flag")
CREDENTIALS = ("tls", "cred", "token")


class Folders:
    def __init__(self, root: str) -> None:
        self.root = root
        self.server = os.path.join(root, "server")
        # Often a mount of its own, so its entries are renamed within it.
        self.database = os.path.join(self.server, "db")
        self.live = self._entries(self.server, self.database)

    @staticmethod
    def _entries(server: str, database: str) -> dict[str, str]:
        entries = {name: os.path.join(database, name) for name in _IN_DATABASE}
        return {**entries, **{name: os.path.join(server, name) for name in CREDENTIALS}}

    def slot(self, operation: str, slot: str) -> dict[str, str]:
        return self._entries(*(os.path.join(area, _WORK_FOLDER, operation, slot) for area in self.areas))

    def aside(self, operation: str) -> dict[str, str]:
        return self.slot(operation, "aside")

    @property
    def areas(self) -> tuple[str, str]:
        return self.server, self.database

    def work_folders(self) -> list[str]:
        folders = [os.path.join(area, _WORK_FOLDER) for area in self.areas]
        return [os.path.join(folder, name) for folder in folders for name in files.list_folder(folder)]

    def operations(self) -> list[str]:
        """The latest first."""
        ordered = sorted(self.work_folders(), key=os.path.getmtime, reverse=True)
        return list(dict.fromkeys(map(os.path.basename, ordered)))
