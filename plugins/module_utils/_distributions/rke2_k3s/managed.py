"""An RKE2 or K3s server that Rancher restores."""

from __future__ import annotations

import os

from ..._host import files
from ..._snapshot.archive import unpack
from ..._types import Json
from .folders import CREDENTIALS, Folders


def rancher_snapshot_dir(data_dir: str) -> str:
    """Rancher looks only here, whatever etcd-snapshot-dir says."""
    return os.path.join(Folders(data_dir).database, "snapshots")


class Managed:
    def __init__(self, layout: Json) -> None:
        self._data_dir: str = layout["supervisor"]["data_dir"]

    def at_risk(self) -> dict[str, str]:
        return {name: Folders(self._data_dir).live[name] for name in ("etcd", *CREDENTIALS)}

    def place(self, plan: Json, host: str, snapshot: str) -> None:
        path = os.path.join(files.make_folder(rancher_snapshot_dir(self._data_dir)), plan["copy"])
        if not os.path.exists(path):
            unpack(snapshot, path, plan["max_unpacked_size"])

    def check_placed(self, plan: Json, host: str) -> None:
        """Only one host is given a copy."""

    def tidy(self, plan: Json) -> None:
        """The copy stays, as Rancher's record of the restore names it."""
