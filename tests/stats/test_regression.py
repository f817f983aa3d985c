"""The statistics of head against base, held to enumeration, SciPy and simulation."""

from itertools import combinations, product
from random import Random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evalbot.stats.regression import (
    CaseCounts,
    change_interval,
    detectable_change,
    holm_levels,
    permutation_p,
    trials_to_detect,
)


def side(most):
    return st.integers(1, most).flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials)))


def suites(most_trials, most_cases):
    case = st.tuples(side(most_trials), side(most_trials)).map(lambda s: CaseCounts(*s[0], *s[1]))
    return st.lists(case, min_size=1, max_size=most_cases)


def simulated(random, rates, base, head, worse):
    lost = worse / (1 - fmean(rates))
    draw = lambda rate, trials: sum(random.random() < rate for _ in range(trials))  # noqa: E731
    return [CaseCounts(draw(r, base), base, draw(r + lost * (1 - r), head), head) for r in rates]


@given(suites(3, 3))
@settings(deadline=None)
def test_p_is_the_share_of_all_shuffles_that_are_as_bad(cases):
    def shuffles(case):
        failed, trials = case.base_failed + case.head_failed, case.base_trials + case.head_trials
        return map(sum, combinations([1] * failed + [0] * (trials - failed), case.head_trials))

    observed = sum(case.head_failed for case in cases)
    expected = fmean(sum(shuffle) >= observed for shuffle in product(*map(shuffles, cases)))
    assert permutation_p(cases) == pytest.approx(expected)


@pytest.mark.parametrize(("broken", "fixed"), [(6, 0), (35, 9), (9, 35), (2600, 2400), (300, 20)])
def test_with_one_trial_it_is_mcnemars(broken, fixed):
    cases = [CaseCounts(0, 1, 1, 1)] * broken + [CaseCounts(1, 1, 0, 1)] * fixed
    expected = stats.binomtest(broken, broken + fixed, alternative="greater").pvalue
    assert permutation_p([*cases, CaseCounts(1, 1, 1, 1)]) == pytest.approx(expected, rel=1e-9, abs=0)


def test_with_one_case_it_is_fishers():
    expected = stats.fisher_exact([[700, 1300], [300, 700]], alternative="greater").pvalue
    assert permutation_p([CaseCounts(300, 1000, 700, 2000)]) == pytest.approx(expected)


def test_a_p_that_equals_a_level_is_not_rounded_past_it():
    assert permutation_p([CaseCounts(0, 3, 3, 3)]) == 0.05
    assert permutation_p([CaseCounts(0, 49, 1, 1)]) == 0.02
    assert permutation_p([CaseCounts(0, 3, 3, 3), *[CaseCounts(8, 8, 8, 8)] * 10_000]) == 0.05


def test_a_total_collapse_or_repair_of_a_large_suite_is_no_error():
    assert permutation_p([CaseCounts(0, 8, 8, 8)] * 500) < 1e-100
    assert permutation_p([CaseCounts(8, 8, 0, 8)] * 500) == 1


@given(st.lists(st.floats(0, 0.03), max_size=6))
def test_holm_rejects_what_its_adjusted_p_values_do(ps):
    ordered = sorted(ps)
    adjusted = [max((len(ps) - k) * q for k, q in enumerate(ordered) if q <= p) for p in ps]
    for p, level, expected in zip(ps, holm_levels(ps, 0.02), adjusted, strict=True):
        assert (p <= level) == (expected <= 0.02) or expected == pytest.approx(0.02)


@given(suites(8, 30), st.sampled_from([0.02, 0.005]))
@settings(deadline=None)
def test_the_interval_holds_the_change_and_never_contradicts_the_test(cases, level):
    p, change = permutation_p(cases), fmean(case.change for case in cases)
    low, high = change_interval(cases, p, level)
    assert -1 <= low <= change <= high <= 1
    assert low >= min(change, 0) if p <= level else low <= 0


def test_a_suite_that_never_fails_still_leaves_room_for_a_regression():
    exact = stats.binomtest(0, 20, alternative="less").proportion_ci(0.98).high
    assert exact <= change_interval([CaseCounts(0, 1, 0, 1)] * 20, 1, 0.02)[1] < 0.25


@pytest.mark.parametrize(("base", "head", "worse"), [(4, 4, 0.1), (1, 1, 0.05), (1, 8, 0.3)])
def test_the_interval_covers_the_truth(base, head, worse):
    random = Random(0)
    runs = (simulated(random, [0, 0.25, 0.5, 0.75, 1] * 6, base, head, worse) for _ in range(300))
    intervals = [change_interval(cases, permutation_p(cases), 0.02) for cases in runs]
    assert fmean(low <= worse <= high for low, high in intervals) >= 0.95


def test_the_stated_regression_is_caught_and_so_is_a_smaller_one_with_the_stated_trials():
    random, rates = Random(0), [0, 0.25, 0.5, 0.75, 1] * 10
    cases = simulated(random, rates, 4, 4, 0)
    size = detectable_change(cases, 0.02)
    for worse, trials in [(size, 4), (size / 2, trials_to_detect(cases, size / 2, 0.02))]:
        runs = (simulated(random, rates, trials, trials, worse) for _ in range(200))
        assert 0.84 <= fmean(permutation_p(run) <= 0.02 for run in runs) < 0.99


@pytest.mark.parametrize("cases", [[CaseCounts(0, 1, 0, 1)] * 5, [CaseCounts(4, 4, 4, 4)] * 50])
def test_a_suite_that_can_never_block_claims_to_catch_nothing(cases):
    assert detectable_change(cases, 0.02) is None
