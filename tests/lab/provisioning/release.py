"""Behaviour that depends on the version that Rancher claims."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    version: str  # such as v2.13.1

    @property
    def lists_restore_modes(self) -> bool:
        return self._minor >= 14

    @property
    def has_plan_state(self) -> bool:
        return self._minor >= 15

    @property
    def ties_snapshots_by_owner(self) -> bool:
        return self._minor >= 15

    @property
    def _minor(self) -> int:
        return int(self.version.split(".")[1])
