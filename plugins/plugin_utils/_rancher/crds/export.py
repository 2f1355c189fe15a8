"""The copy of a CRD's objects that is made before any is rewritten."""

from __future__ import annotations

import json
import os
from datetime import datetime, timezone

from ....module_utils._errors import LifeboatError
from ....module_utils._host import files
from ....module_utils._types import Json
from ..._kube.api import Api, in_parallel
from ..._kube.resources import Resource

_FIX = "Set backup_dir to a folder on the controller that is writable and has room."


def check_folder(folder: str) -> None:
    nearest = files.nearest_folder(folder)
    if (os.path.lexists(folder) and not os.path.isdir(folder)) or not os.access(nearest, os.W_OK | os.X_OK):
        raise LifeboatError(f"Nothing can be exported to {folder}.", _FIX)


def _identity(item: Json) -> tuple[str, str]:
    return item["metadata"]["uid"], item["metadata"]["resourceVersion"]


class Export:
    """Every file has a new name: after a rewrite, only the earlier one still holds the dropped fields."""

    def __init__(self, api: Api, resource: Resource, folder: str) -> None:
        self._api, self._resource, self._folder = api, resource, folder
        self._saved: set[tuple[str, str]] = set()
        self.paths: list[str] = []

    def save_all(self, crd: Json) -> None:
        self._save(list(self._api.items(self._resource.path())))
        self._write("crd", crd)

    def catch_up(self, items: list[Json]) -> None:
        """Add those that were created or changed since."""
        late = [self._resource.path_of(item) for item in items if _identity(item) not in self._saved]
        if found := [item for item in in_parallel(self._api.get, late) if item]:
            self._save(found)

    def _save(self, items: list[Json]) -> None:
        self._write("objects", {"apiVersion": "v1", "kind": "List", "items": items})
        self._saved.update(map(_identity, items))

    def _write(self, content: str, document: Json) -> None:
        moment = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S.%fZ")
        path = os.path.join(self._folder, f"{self._resource.name}-{moment}-{content}.json")
        try:
            files.make_folder(self._folder)
            files.write_atomically(path, json.dumps(document).encode() + b"\n")
        except OSError as error:
            raise LifeboatError(f"The export to {self._folder} failed: {error.strerror}.", _FIX) from None
        self.paths.append(path)
