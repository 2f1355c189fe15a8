"""The policy against an oracle that asks, of one run at a time and by the calendar, whether a rule keeps it."""

import random
from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._retention import names
from ansible_collections.lifeboat.kube.plugins.module_utils._retention.policy import Policy, judge

HOUR, DAY = 3600, 86400
# A Monday, 02:00 UTC, in the week that a year ends in.
NOW = int(datetime(2026, 12, 28, 2, tzinfo=timezone.utc).timestamp())
SEEDS = pytest.mark.parametrize("seed", range(4))


def moment(run):
    return datetime.fromtimestamp(run, timezone.utc)


def oracle_keeps(run, policy, good, now):
    if run >= now or (policy.age and moment(run) + timedelta(seconds=policy.age) >= moment(now)):
        return True
    later = [moment(each) for each in good if run < each <= now]
    rules = [(policy.count, str), (policy.daily, datetime.date), (policy.weekly, lambda at: at.isocalendar()[:2])]
    return run in good and any(
        limit and period(moment(run)) not in map(period, later) and len(set(map(period, later))) < limit
        for limit, period in rules
    )


def any_policy(rng):
    while True:
        limits = [rng.choice([None, rng.randint(1, top)]) for top in (8, 20 * DAY, 9, 5)]
        if any(limits):
            return Policy(*limits)


def any_history(rng):
    """With runs on both sides of midnight, and some in the future."""
    span = rng.choice([1, 10, 70]) * DAY
    runs = {NOW - rng.randint(-span // 10, span) for _ in range(rng.randrange(25))}
    return {NOW, *runs, *(run // DAY * DAY - rng.randrange(2) for run in runs if rng.random() < 0.3)}


def stays(policy, runs, now, **options):
    return judge(policy, dict.fromkeys(runs, 100), now, lambda run: True, **options)


@SEEDS
def test_the_rules_keep_what_the_oracle_keeps_whatever_is_damaged(seed):
    rng, deleted = random.Random(seed), 0
    for _ in range(150):
        policy, runs = any_policy(rng), any_history(rng)
        good = {run for run in runs if run == NOW or rng.random() < 0.8}
        kept = judge(policy, dict.fromkeys(runs, 100), NOW, good.__contains__, wary=False).kept
        assert kept == {run for run in runs if oracle_keeps(run, policy, good, NOW)}, (policy, runs, good)
        deleted += len(runs - kept)
    assert deleted > 500


@SEEDS
def test_care_and_damage_only_keep_more_and_a_second_pass_deletes_nothing(seed):
    rng = random.Random(seed)
    for _ in range(150):
        policy = any_policy(rng)
        keys = {run: rng.choice([0, 10, 100, 101, 1000]) for run in any_history(rng)}
        good = {run for run in keys if run == NOW or rng.random() < 0.8}
        verdict = judge(policy, keys, NOW, lambda run: True)
        plain = judge(policy, keys, NOW, lambda run: True, wary=False).kept
        assert verdict.kept == plain.union(*verdict.held.values())
        assert judge(policy, keys, NOW, good.__contains__).kept >= verdict.kept & good
        assert judge(policy, {run: keys[run] for run in verdict.kept}, NOW, lambda run: True).kept == verdict.kept


@SEEDS
def test_pruning_after_every_run_ends_where_pruning_once_would(seed):
    rng = random.Random(seed)
    for _ in range(15):
        policy, now, every, left = any_policy(rng), NOW, set(), set()
        for _ in range(70):
            now += rng.randint(1, 40 * HOUR)
            every.add(now)
            left = stays(policy, {*left, now}, now, wary=False).kept
        assert left == {run for run in every if oracle_keeps(run, policy, every, now)}, policy


@SEEDS
def test_no_number_of_nearly_empty_runs_pushes_out_the_history_from_before(seed):
    rng = random.Random(seed)
    for _ in range(20):
        policy = any_policy(rng)
        before = stays(policy, [NOW - night * DAY for night in range(40)], NOW).kept
        keys = dict.fromkeys(before, 5000)
        for night in range(1, 60):
            keys[NOW + night * DAY] = 400 if night < 30 else 3
            keys = {run: keys[run] for run in judge(policy, keys, NOW + night * DAY, lambda run: True).kept}
        assert set(keys) >= before
        assert len(keys) <= 3 * (len(before) + 1)


def test_a_cluster_that_has_shrunk_by_no_more_than_half_is_pruned_as_ever():
    def kept(today):
        return judge(Policy(count=1), {NOW - DAY: 1000, NOW: today}, NOW, lambda run: True).kept

    assert (kept(500), kept(499)) == ({NOW}, {NOW, NOW - DAY})


def test_a_clock_that_leaps_ahead_ages_nothing_and_the_old_runs_go_in_their_own_time():
    policy, old, later = Policy(age=3 * DAY), [NOW - night * DAY for night in range(4)], NOW + 400 * DAY
    assert stays(policy, [*old, later], later).held == {"pause": set(old)}
    assert stays(policy, [*old, later], later, wary=False).kept == {later}
    left, counts = set(old), []
    for now in range(later, later + 5 * DAY, DAY):
        left = stays(policy, {*left, now}, now).kept
        counts.append(len(left & set(old)))
    assert counts == [4, 3, 2, 1, 0]


def test_a_pause_long_ago_spares_nothing_that_came_after_it():
    assert stays(Policy(age=HOUR), [NOW - 30 * DAY, NOW - DAY, NOW], NOW).kept == {NOW}


def test_a_nightly_job_with_a_short_age_is_no_leap():
    assert stays(Policy(age=HOUR), [NOW - DAY, NOW], NOW).kept == {NOW}


def test_runs_from_the_future_stay_and_take_no_place():
    verdict = stays(Policy(count=2), [NOW - 2, NOW - 1, NOW, NOW + 1, NOW + 2], NOW)
    assert (verdict.kept, verdict.held) == ({NOW - 1, NOW, NOW + 1, NOW + 2}, {"future": {NOW + 1, NOW + 2}})


@SEEDS
def test_a_name_gives_its_run_back_under_its_own_label_and_member_alone(seed):
    rng = random.Random(seed)

    def word(parts):
        return "a" + "".join(rng.choices(parts, k=rng.randrange(3)))

    for _ in range(1500):
        label, other = (word(["a", "-a", "_a", ".", "_rke", "-1798423200"]) for _ in range(2))
        member, run = word(["a", "-a", "_a", "/", "é"]), rng.randint(10**9, 3 * 10**9)
        native = names.native(label, member, run, compressed=rng.random() < 0.5)
        name = rng.choice([native, names.plain(label, member, run), names.for_rke(label, run) + ".zip"])
        assert names.run_of(name, label, member) == names.run_of(name, label) == run
        assert other == label or names.run_of(name, other, member) is None, (name, other)
        assert {names.run_of(name + end, label) for end in ("\n", ".bak", ".manifest.json")} == {None}
    assert names.run_of("a_b_20261399T000000Z.db", "a") is None
