"""Following Rancher's work. It never reports that a restore has failed: only the machines' plans show that."""

from __future__ import annotations

import time
from collections.abc import Callable

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json, Progress
from .._output.text import some
from . import requests

PHASES = {
    "restore": (
        *("Started", "Shutdown", "Restore", "PostRestorePodCleanup", "InitialRestartCluster"),
        *("PostRestoreNodeCleanup", "RestartCluster", "Finished"),
    ),
    "create": ("Started", "RestartCluster", "Finished"),
}
_RESTARTING = ("InitialRestartCluster", "RestartCluster")
# Some releases do copy a hard error into the message.
_HARD_ERRORS = ("operation etcd restore failed", "unable to designate machine", "no corresponding etcd snapshot CR")
# A plan that is retried for ever may heal, but not after this many attempts.
_ATTEMPTS = 3
_REPEAT_AFTER = 15
_FIXES = {
    "restore": "Correct the cause. Then plan a new request: run again without lifeboat_confirm.",
    "create": "Correct the cause, and run again.",
}


def label(machine: Json) -> str:
    return str(machine["node"] or machine["name"])


def is_stuck(machine: Json) -> bool:
    plan = machine["plan"]
    return bool(plan and (plan["gives_up"] or (plan["has_failed"] and plan["failures"] >= _ATTEMPTS)))


def failed_plans(cluster: Json) -> dict[str, str]:
    return {each["name"]: each["plan"]["checksum"] for each in cluster["machines"] if is_stuck(each)}


def must_stop(cluster: Json) -> list[Json]:
    """The shutdown waits even for a machine that is being deleted, unless it has etcd, when it is forced out."""
    return [
        each
        for each in cluster["machines"]
        if not each["is_windows"] and not (each["is_deleting"] and ("etcd" in each["roles"] or not each["plan"]))
    ]


def _behind(cluster: Json) -> list[Json]:
    staying = [machine for machine in cluster["machines"] if not machine["is_deleting"]]
    awaited = must_stop(cluster) if cluster["restore"]["phase"] == "Shutdown" else staying
    return [each for each in awaited if (plan := each["plan"]) and (not plan["in_sync"] or plan["unhealthy_probes"])]


def _waiting_for(cluster: Json) -> str:
    def why(machine: Json) -> str:
        probes = ", ".join(machine["plan"]["unhealthy_probes"])
        return f"{label(machine)} ({f'probes: {probes}' if machine['plan']['in_sync'] else 'plan not applied'})"

    return some([why(machine) for machine in _behind(cluster)], 4)


def holding_windows(cluster: Json) -> list[Json]:
    """Rancher leaves Windows running, and waits for it last. A restart helps only once the rest is back."""
    behind = _behind(cluster)
    is_their_turn = cluster["restore"]["phase"] in _RESTARTING and all(each["is_windows"] for each in behind)
    return behind if is_their_turn else []


def _stop_failed(machine: Json) -> LifeboatError:
    """A new request would not help: its plan for this machine is the same, and so is not sent again."""
    retry = f", then set plan-state to pending in the plan Secret of {machine['name']}" * machine["plan"]["gives_up"]
    return LifeboatError(f"{label(machine)} has failed to shut down.", f"Correct the cause{retry}.", "rancher_stalled")


class Follower:
    """order has the `request`, and the plans that had `failed` before it."""

    def __init__(self, operation: str, order: Json, read: Callable[[], Json], say: Progress) -> None:
        self._operation, self._order, self._read, self._say = operation, order, read, say
        self._earlier = dict(order["failed"])
        self._started = self._said = time.monotonic()
        self._last = ""

    def _phase(self, cluster: Json) -> str | None:
        """Until the echo is ours, the phase is an earlier request's."""
        own = cluster[self._operation]
        if own["request"] != self._order["request"]:
            raise requests.changed(self._operation, own["request"])
        return own["phase"] if own["echo"] == own["request"] else None

    def _require_no_failure(self, cluster: Json, phase: str, spared: list[Json]) -> None:
        for machine in cluster["machines"]:
            if not is_stuck(machine):
                self._earlier.pop(machine["name"], None)
            elif machine not in spared and self._earlier.get(machine["name"]) != machine["plan"]["checksum"]:
                if phase == "Shutdown":
                    raise _stop_failed(machine)
                attempts = max(machine["plan"]["failures"], 1)
                message = f"The plan of {label(machine)} has failed in phase {phase}, after {attempts} attempt(s)."
                note = " Rancher will go on saying that it waits." * (self._operation == "restore")
                raise LifeboatError(message + note, _FIXES[self._operation], "rancher_plan_failed")
        if phase == "Failed" or any(text in cluster["message"] for text in _HARD_ERRORS):
            message = f"Rancher reports a failure in phase {phase}: {cluster['message']}"
            raise LifeboatError(message, _FIXES[self._operation], "rancher_plan_failed")

    def _show(self, cluster: Json, phase: str | None) -> str:
        phases, text = PHASES[self._operation], "waiting for Rancher to take the request up"
        if phase:
            place = f" ({phases.index(phase) + 1} of {len(phases)})" if phase in phases else ""
            text = f"phase {phase}{place}: {_waiting_for(cluster) or cluster['message'][:200] or 'working'}"
        if text != self._last or time.monotonic() - self._said >= _REPEAT_AFTER:
            self._last, self._said = text, time.monotonic()
            self._say(f"{text} ({self._said - self._started:.0f} s)")
        return text

    def follow(self, stall: float, grace: float, can_restart: Callable[[Json], bool]) -> list[Json]:
        """Return nothing once it has finished, or the Windows machines that have held it up for the grace period."""
        seen: set[str] = set()
        moved = unheld = time.monotonic()
        while True:
            asked = time.monotonic()
            cluster = self._read()
            if (phase := self._phase(cluster)) == "Finished":
                return []
            holding = list(filter(can_restart, holding_windows(cluster))) if phase else []
            if phase:
                self._require_no_failure(cluster, phase, list(filter(can_restart, cluster["machines"])))
            text, now = self._show(cluster, phase), time.monotonic()
            unheld = unheld if holding else now
            if holding and now - unheld >= grace:
                return holding
            # A probe that flaps is no progress.
            standing = str([phase, [{**(each["plan"] or {}), "failures": 0} for each in cluster["machines"]]])
            if standing not in seen:
                seen, moved = {*seen, standing}, now
            elif phase == "Shutdown" and now - moved > grace and (stuck := list(filter(is_stuck, must_stop(cluster)))):
                raise _stop_failed(stuck[0])
            elif now - moved > stall:
                fix = "Correct the cause, or raise lifeboat_timeout. Rancher goes on by itself, and a new run attaches."
                raise LifeboatError(f"No progress for {stall:.0f} s: {text}.", fix, "rancher_stalled")
            time.sleep(max(1, now - asked))
