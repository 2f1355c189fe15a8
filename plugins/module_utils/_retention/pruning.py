"""Applying a policy to one place. Whatever cannot be proved stays, and the answer says why."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from .._errors import LifeboatError, failure
from .._types import Json, Progress
from . import names, policy, proof
from .place import LockedError, Place
from .proof import Copy

# Each costs a whole timeout.
_MAX_OUTAGES = 3


@dataclass(frozen=True)
class Terms:
    policy: policy.Policy
    label: str
    # The cluster today: its `name`, `uid`, `marks` and `key_count`.
    cluster: Json
    run: int
    # The sources of open plans: each has a `plan`, `names` and a `sha256`.
    sources: list[Json]
    wary: bool
    check_mode: bool


class Pruning:
    def __init__(self, place: Place, terms: Terms, progress: Progress) -> None:
        self._place, self._terms, self._progress = place, terms, progress
        self._runs: dict[int, list[Copy]] = {}
        self._orphans: list[Copy] = []
        self._sound: dict[str, bool | None] = {}
        self._held: list[Json] = []
        self._failed: list[Json] = []
        self._going: list[Json] = []

    def run(self, new_name: str | None) -> Json:
        """new_name is the snapshot that this run has put here. In check mode there is none."""
        try:
            self._survey()
            if self._terms.check_mode or self._has_new(new_name):
                self._delete(self._doomed(new_name))
        except (LifeboatError, OSError) as error:
            self._failed.append({"name": None, **failure(error)})
        return {"where": self._place.where, "going": self._going, "held": self._held, "failed": self._failed}

    def _hold(self, reason: str, name: str, detail: str = "") -> None:
        self._held.append({"reason": reason, "name": name, "detail": detail})

    def _survey(self) -> None:
        for name, exists in sorted(self._place.names().items()):
            if names.run_of(name, self._terms.label) is not None:
                with contextlib.suppress(FileNotFoundError):
                    self._consider(name, exists)

    def _consider(self, name: str, exists: bool) -> None:
        facts, cluster = self._place.facts(name), self._terms.cluster
        if facts is None:
            if exists:
                self._hold("manifest", name)
        elif (run := proof.run_of(name, self._terms.label, facts)) is not None:
            if proof.is_of(cluster, facts):
                (self._runs.setdefault(run, []) if exists else self._orphans).append(Copy(name, run, facts, exists))
            elif exists and proof.resembles(cluster, facts):
                self._hold("stranger", name)

    def _copies(self) -> list[Copy]:
        return [copy for run in sorted(self._runs) for copy in self._runs[run]]

    def _is_sound(self, copy: Copy) -> bool | None:
        """None if another host has just deleted it."""
        if copy.name not in self._sound:
            try:
                self._sound[copy.name] = self._place.is_sound(copy)
            except FileNotFoundError:
                self._sound[copy.name] = None
            if self._sound[copy.name] is False:
                self._hold("changed", copy.name)
        return self._sound[copy.name]

    def _has_new(self, name: str | None) -> bool:
        if any(copy.name == name for copy in self._runs.get(self._terms.run, [])):
            return True
        self._hold("new", name or "")
        return False

    def _is_good(self, run: int) -> bool:
        """Any member's snapshot restores the cluster."""
        return run == self._terms.run or any(self._is_sound(copy) for copy in self._runs[run])

    def _judge(self, copies: list[Copy], is_good: policy.IsGood) -> policy.Verdict:
        terms, keys = self._terms, dict[int, int]()
        for copy in copies:
            keys[copy.run] = max(keys.get(copy.run, 0), copy.facts["key_count"])
        keys[terms.run] = terms.cluster["key_count"]
        return policy.judge(terms.policy, keys, terms.run, is_good, wary=terms.wary)

    def _doomed(self, new_name: str | None) -> list[Copy]:
        copies = self._copies()
        mine = [copy for copy in (*self._orphans, *copies) if self._place.is_mine(copy, copies)]
        # Damage only ever keeps more, so no file is read while nothing is due.
        verdict = self._judge(copies, lambda run: True)
        if any(copy.exists and copy.run not in verdict.kept for copy in mine):
            if not all(self._is_sound(copy) for copy in copies if copy.name == new_name):
                self._hold("new", new_name or "")
                return []
            verdict = self._judge(copies, self._is_good)
        for reason, runs in verdict.held.items():
            for copy in mine:
                if copy.exists and copy.run in runs:
                    self._hold(reason, copy.name)
        # A snapshot may have been moved by hand. Its bundle then stays for as long as the snapshot would have.
        awaited = self._judge([*copies, *self._orphans], lambda run: True).kept
        due = [copy for copy in mine if copy.run not in verdict.kept and (copy.exists or copy.run not in awaited)]
        linked = self._place.linked() if due else set()
        return [copy for copy in due if not self._is_wanted(copy, linked)]

    def _is_wanted(self, copy: Copy, linked: set[str]) -> bool:
        for source in self._terms.sources:
            if copy.name in source["names"] or copy.facts["sha256"] == source["sha256"]:
                self._hold("source", copy.name, source["plan"])
                return True
        if copy.name in linked and copy.exists:
            self._hold("linked", copy.name)
        return copy.name in linked

    def _delete(self, doomed: list[Copy]) -> None:
        outages = 0
        for copy in doomed:
            try:
                self._delete_one(copy)
                outages = 0
            except LockedError as error:
                self._hold("locked", copy.name, error.message)
            except (LifeboatError, OSError) as error:
                self._failed.append({"name": copy.name, **failure(error)})
                outages += self._failed[-1]["code"] == "s3_unreachable"
                if outages == _MAX_OUTAGES:
                    return

    def _delete_one(self, copy: Copy) -> None:
        """The snapshot goes first, so that none is ever left without its bundle."""
        is_sound = self._is_sound(copy) if copy.exists else None
        if is_sound is False:
            return
        if is_sound:
            self._place.require_unlocked(copy)
            entry = {"name": copy.name, "run": copy.run, "size": copy.facts["size"], "deleted": False}
            self._going.append(entry)
            if not self._terms.check_mode:
                self._progress(f"deleting {copy.name}")
                self._place.delete_snapshot(copy)
                entry["deleted"] = True
        if not self._terms.check_mode:
            self._place.delete_companions(copy)
