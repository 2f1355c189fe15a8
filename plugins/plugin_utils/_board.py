"""A run's notice board: how its actions, each in its own process, pass on what is too large or secret for a variable.

It lies in Ansible's private temporary folder on the controller, and goes with it. Nothing on it outlives the run.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from typing import Any

from ansible import constants

from ..module_utils._host import files
from ..module_utils._types import Json


class Board:
    def __init__(self, run: str) -> None:
        self.folder = files.make_folder(os.path.join(constants.DEFAULT_LOCAL_TMP, f"lifeboat-{run}"))
        self.snapshot_file = os.path.join(self.folder, "snapshot")

    def _path(self, topic: str, host: str) -> str:
        return os.path.join(self.folder, f"{topic}.{hashlib.sha256(host.encode()).hexdigest()[:16]}.json")

    def put(self, topic: str, entry: Json, host: str = "") -> None:
        path = self._path(topic, host)
        with open(os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
            json.dump(entry, file)
        os.rename(f"{path}.new", path)

    def of(self, topic: str, host: str) -> Json:
        return dict(json.loads(files.read_text(self._path(topic, host)) or "{}"))

    def all(self, topic: str) -> list[Json]:
        entries = []
        for name in files.list_folder(self.folder):
            if name.startswith(f"{topic}.") and name.endswith(".json"):
                with open(os.path.join(self.folder, name), encoding="utf-8") as file:
                    entries.append(json.load(file))
        return entries

    def get(self, topic: str) -> Json:
        return next(iter(self.all(topic)), {})

    def add_section(self, name: str, fields: Json, lines: Sequence[str] = (), findings: Sequence[Any] = ()) -> None:
        """Add to the report's lists, to the run's last words and to its findings. Sections are in order of name."""
        self.put("section", {"name": name, "fields": fields, "lines": list(lines), "findings": list(findings)}, name)

    def sections(self) -> list[Json]:
        return sorted(self.all("section"), key=lambda section: section["name"])

    def steps(self) -> list[Json]:
        """What each host has answered to each step so far."""
        return sorted(self.all("step"), key=lambda entry: entry["started"])

    def halted(self, before: str) -> bool:
        """A failed step stops the walk on every host, whatever Ansible makes of the failure."""
        return any(entry["error"] and entry["step"] not in (before, "agents") for entry in self.all("step"))
