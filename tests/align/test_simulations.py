"""Quick versions of the simulations in benchmarks/alignment.py."""

from benchmarks.alignment import aligned
from tests.standins.scripted import ScriptedModel, golden


def mistakes(matrix):
    return matrix.missed + matrix.false_alarms


def test_hidden_causes_are_found_by_a_writer_that_is_right_half_the_time():
    tests = [aligned(golden(100, seed), ScriptedModel(seed)).test for seed in range(4)]
    halved = [test for test in tests if 2 * mistakes(test.after) <= mistakes(test.before)]
    # With 40 `dev` traces, the judge's slips can mislead a run. That run must not claim a gain.
    assert len(halved) >= 3
    for test in tests:
        assert (test.conclusion == "gain") == (test in halved)
        assert test.severity_after["FATAL"] <= test.severity_before["FATAL"]


def test_a_winner_on_random_labels_is_not_called_a_gain():
    results = [
        aligned(golden(40, seed, random_labels=True), ScriptedModel(seed, slips=0.2), 120)
        for seed in range(6)
    ]
    conclusions = [result.test.conclusion for result in results if result.test]
    assert conclusions and "gain" not in conclusions
