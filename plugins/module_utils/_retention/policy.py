"""Which runs stay. A run is known by its time, in seconds. Nothing here touches a file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

_DAY = 86400
# A shorter pause between two runs is never taken for a clock that jumped.
_LONG_PAUSE = 2 * _DAY
IsGood = Callable[[int], bool]


@dataclass(frozen=True)
class Policy:
    count: int | None = None
    age: int | None = None
    daily: int | None = None
    weekly: int | None = None


@dataclass
class Verdict:
    kept: set[int]
    # The runs that stay although no rule keeps them, under `future`, `pause` or `fuller`.
    held: dict[str, set[int]] = field(default_factory=dict)

    def hold(self, reason: str, runs: Iterable[int]) -> None:
        if more := set(runs) - self.kept:
            self.held.setdefault(reason, set()).update(more)
            self.kept |= more


def _newest_of_each(runs: list[int], period: Callable[[int], int], limit: int, is_good: IsGood) -> set[int]:
    """A period without a good run uses up no place, so neither a pause nor damage shortens the history."""
    chosen: dict[int, int] = {}
    for run in runs:
        if len(chosen) == limit:
            break
        if period(run) not in chosen and is_good(run):
            chosen[period(run)] = run
    return set(chosen.values())


def _by_rules(policy: Policy, runs: list[int], is_good: IsGood) -> set[int]:
    """runs are newest first, and ages count from the first."""
    return {
        *_newest_of_each(runs, lambda run: run, policy.count or 1, is_good),
        *_newest_of_each(runs, lambda run: run // _DAY, policy.daily or 0, is_good),
        # 1970 began on a Thursday.
        *_newest_of_each(runs, lambda run: (run // _DAY + 3) // 7, policy.weekly or 0, is_good),
        *(run for run in runs if policy.age and runs[0] - run <= policy.age),
    }


def _young_but_for_a_pause(age: int, runs: list[int]) -> list[int]:
    """A clock that leaps ahead looks like a pause, and would make every earlier run too old at once."""
    for later, earlier in zip(runs, runs[1:]):
        if later - earlier > max(age, _LONG_PAUSE):
            return [run for run in runs if run <= earlier and runs[0] - run - (later - earlier) <= age]
    return []


def judge(policy: Policy, keys: Mapping[int, int], now: int, is_good: IsGood, *, wary: bool = True) -> Verdict:
    """keys has each run's number of keys, and now is the new run. is_good is asked only of runs that take a place."""
    runs = sorted((run for run in keys if run <= now), reverse=True)
    verdict = Verdict({now} | _by_rules(policy, runs, is_good))
    verdict.hold("future", (run for run in keys if run > now))
    if not wary:
        return verdict
    if policy.age:
        verdict.hold("pause", _young_but_for_a_pause(policy.age, runs))
    # Time stands still for the runs from before a loss of data, or nearly empty ones would push them out one by one.
    while runs := [run for run in runs if keys[run] > 2 * keys[runs[0]]]:
        verdict.hold("fuller", _by_rules(policy, runs, is_good))
    return verdict
