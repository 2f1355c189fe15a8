"""The fault campaign's verdicts, on observations whose answer is known."""

from tests.chaos import cases, rules

OLD, NEW, EMPTY = ["id1", "before"], ["id2", "snapshot"], ["id3", ""]


def answers(*rows):
    return [{"host": host, "asked": at, "answered": at + 0.1, "serves": serves} for at, host, serves in rows]


def test_one_cluster_after_another_is_no_violation():
    seen = answers((1, "a", OLD), (1, "b", OLD), (2, "a", OLD), (3, "a", None), (4, "b", NEW), (5, "a", NEW))
    assert rules.two_clusters(seen) + rules.empty_cluster(seen) == []


def test_an_undo_may_bring_the_first_cluster_back():
    assert rules.two_clusters(answers((1, "a", OLD), (2, "a", None), (3, "b", NEW), (5, "a", OLD))) == []


def test_a_second_cluster_between_two_answers_of_the_first_is_a_violation():
    assert len(rules.two_clusters(answers((1, "a", OLD), (2, "b", NEW), (3, "a", OLD)))) == 1


def test_a_cluster_without_the_marker_is_empty():
    assert rules.empty_cluster(answers((1, "a", EMPTY))) == ["an empty cluster served on a"]


def test_a_missing_a_changed_and_an_extra_key_each_count():
    found, expected = {"same": 1, "changed": 1, "extra": 1}, {"same": 1, "changed": 2, "missing": 1}
    assert rules.other_data("a", found, expected) == ["a differs in 3 keys, such as ['changed', 'extra', 'missing']"]


def test_only_acknowledged_writes_must_be_there():
    assert rules.lost_writes("a", {"1": "", "3": ""}, ["1"]) == []
    assert rules.lost_writes("a", {"1": ""}, ["1", "2"]) == ["a lacks 1 of 2 acknowledged writes: ['2']"]


def test_the_default_sample_has_every_fault_and_every_moment_on_both_topologies():
    sample = cases.sample(1, 60)
    assert len(set(sample)) == 60
    assert sample[:5] == cases.sample(1, 5) != cases.sample(2, 5)
    for topology in cases.SERVERS:
        own = [case for case in sample if case.topology == topology]
        assert {case.fault for case in own} == {*cases.FAULTS, "s3_stop"}
        assert {case.moment for case in own} == set(cases.MOMENTS)
