"""When the trials of a product are enough: after which round to stop, and whether one case alone has broken.

Every test of the evidence is a chance to block an unchanged product, so `LEVEL` is shared out among the
follow-ups, the early rounds and the last one. Stopping early for a pass can only make a block rarer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log, sqrt
from statistics import NormalDist

from evalbot.stats.regression import LEVEL, CaseCounts, family_levels, permutation_p

_FOLLOW_UP_LEVEL = 0.0005
_EARLY_LEVEL = 0.001

# An early pass must rule out a regression that all the rounds would catch this often.
_SURE_POWER = 0.98
# How often one round may overlook such a regression. The next costs twice as much if the base must run too.
_MISS_WITH_STORED_BASE = 0.008
_MISS_WITH_BOTH_TO_RUN = 0.02
# Fewer trials than this would all pass one time in twenty, though the product fails 15% of its trials.
_FEWEST_TRIALS_OF_AN_EARLY_PASS = 20

_DRIFT_LEVEL = 0.01
# However far a provider has moved under a stored base, that blocks a harmless change at most this often.
_FRESH_BASE_LEVEL = 0.1

# A case that has broken may still get a verdict to the contrary this often, since judges err.
_CONTRARY_SHARE = 0.05
_MOST_CONTRARY_SHARE = 0.2

RUNS_THAT_SHOW_REPETITION = 4
"""A case that gave one text this many times in a row is taken to give no other."""

_z = NormalDist().inv_cdf

Test = Sequence[CaseCounts]
"""One judge's counts, a case at a time."""


@dataclass(frozen=True)
class Checkpoint:
    """The end of a round, at which the evidence so far is tested."""

    rounds: int
    most_rounds: int

    @property
    def is_last(self) -> bool:
        return self.rounds >= self.most_rounds

    @property
    def level(self) -> float:
        """The level that the judges share here. Nearly all is kept for the last, where it buys most power."""
        if self.is_last:
            return LEVEL - _FOLLOW_UP_LEVEL - _EARLY_LEVEL
        return _EARLY_LEVEL / (self.most_rounds - 1)

    @property
    def interval_level(self) -> float:
        """How often an interval's end may be wrong here, if it is to hold wherever the rounds stop."""
        return LEVEL / self.most_rounds


def is_worse(checkpoint: Checkpoint, tests: Sequence[Test]) -> bool:
    """Whether the head is surely worse than the base on some judge."""
    return any(significance.is_significant for significance in family_levels(tests, checkpoint.level))


def fewest_rounds_of_a_pass(cases: int, most_rounds: int) -> int:
    return min(ceil(_FEWEST_TRIALS_OF_AN_EARLY_PASS / cases), most_rounds)


def may_pass_early(checkpoint: Checkpoint, tests: Sequence[Test], cases: int, base_rounds: int) -> bool:
    """Whether the trials so far rule out, on every judge, a regression that all the rounds would catch."""
    if checkpoint.rounds < fewest_rounds_of_a_pass(cases, checkpoint.most_rounds):
        return False
    informative = [test for test in tests if any(case.is_mixed for case in test)]
    bound = _futility_bound(checkpoint, base_rounds, len(informative))
    return all(_z_score(test) <= bound for test in informative)


def clearly_differ(tests: Sequence[Test]) -> bool:
    """Whether two runs of one product differ beyond noise, on any judge and in either direction."""
    for test in tests:
        mirrored = [CaseCounts(c.head_failed, c.head_trials, c.base_failed, c.base_trials) for c in test]
        if min(permutation_p(test), permutation_p(mirrored)) <= _DRIFT_LEVEL:
            return True
    return False


def confirms_regression(fresh_tests: Sequence[Test]) -> bool:
    """Whether the head looks worse beside the fresh run of the base alone, on some judge."""
    return any(permutation_p(test) <= _FRESH_BASE_LEVEL for test in fresh_tests)


def may_have_broken(case: CaseCounts) -> bool:
    """Whether the case went from passing to failing, with few trials to the contrary."""
    contrary = case.base_failed + case.head_trials - case.head_failed
    trials = case.base_trials + case.head_trials
    return case.change >= 0.5 and contrary <= _MOST_CONTRARY_SHARE * trials


def has_broken(case: CaseCounts, candidates: int) -> bool:
    """Whether the case alone has clearly broken. `candidates` is the number of cases times that of judges.

    It compares the likelihood that the base nearly always passes and the head nearly always fails with that
    of the best single rate for both. By Ville's inequality, an unchanged case reaches a ratio of 1/level at
    most that often, however long it is followed up.
    """
    if not may_have_broken(case):
        return False
    base_passed = case.base_trials - case.base_failed
    head_passed = case.head_trials - case.head_failed
    contrary = case.base_failed + head_passed
    if_broken = _log_likelihood(contrary, base_passed + case.head_failed, _CONTRARY_SHARE)
    failed = case.base_failed + case.head_failed
    passed = base_passed + head_passed
    if_unchanged = _log_likelihood(failed, passed, failed / (failed + passed))
    return if_broken - if_unchanged >= log(candidates / _FOLLOW_UP_LEVEL)


def follow_ups_needed(case: CaseCounts, head_runs: int, candidates: int) -> int:
    """The fewest further trials a side that could show that the case has broken. 0 once it is settled.

    `head_runs` is above the case's count where failures share one answer of a model, or have no verdict.
    """
    if not may_have_broken(case):
        return 0
    if case.head_trials == 1 and head_runs >= RUNS_THAT_SHOW_REPETITION:
        return 0
    # Twice what a clean break takes leaves room for a judge's mistakes.
    most_runs = 2 * (1 + _trials_to_show(CaseCounts(0, 1, 1, 1), candidates))
    return min(_trials_to_show(case, candidates), max(most_runs - head_runs, 0))


def _trials_to_show(case: CaseCounts, candidates: int) -> int:
    """The further trials a side after which the case has broken, if the base passes all and the head none."""
    more = 0
    while not has_broken(case, candidates):
        case = CaseCounts(case.base_failed, case.base_trials + 1, case.head_failed + 1, case.head_trials + 1)
        more += 1
    return more


def _futility_bound(checkpoint: Checkpoint, base_rounds: int, judges: int) -> float:
    """The z-score up to which a regression that all the rounds would surely catch is ruled out."""
    most_rounds = checkpoint.most_rounds
    last_level = Checkpoint(most_rounds, most_rounds).level / max(judges, 1)
    z_after_all_rounds = _z(1 - last_level) + _z(_SURE_POWER)
    information_share = (2 / most_rounds) / (1 / base_rounds + 1 / checkpoint.rounds)
    miss = _MISS_WITH_STORED_BASE if base_rounds > checkpoint.rounds else _MISS_WITH_BOTH_TO_RUN
    return z_after_all_rounds * sqrt(information_share) - _z(1 - miss)


def _z_score(test: Test) -> float:
    """How far the head's failures lie above what shuffling each case's trials would give it."""
    excess = 0.0
    variance = 0.0
    for case in test:
        head_part = case.head_trials / (case.base_trials + case.head_trials)
        excess += case.head_failed - (case.base_failed + case.head_failed) * head_part
        variance += case.pooled_variance * case.base_trials * head_part
    return excess / sqrt(variance)


def _log_likelihood(events: int, others: int, rate: float) -> float:
    return events * log(rate) + others * log(1 - rate)
