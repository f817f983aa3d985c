"""When the trials of a product are enough: after which round to stop, and whether one case alone has broken.

Every look at the evidence is a chance to block an unchanged product, so `LEVEL` is shared out among the
follow-ups, the early rounds and the last one. Stopping early for a pass can only make a block rarer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from math import log, sqrt
from statistics import NormalDist

from evalbot.stats.regression import LEVEL, CaseCounts, family_levels, permutation_p

_FOLLOW_UP_LEVEL = 0.0005
_EARLY_LEVEL = 0.001

# An early pass must rule out a regression that all the rounds would catch this often...
_SURE_POWER = 0.98
# ...and may overlook such a one this often, for each side that another round would have to run.
_EARLY_MISS = 0.01

# A case that has broken may still get a verdict to the contrary this often, since judges err.
_CONTRARY_SHARE = 0.05
_MOST_CONTRARY_SHARE = 0.2
_DRIFT_LEVEL = 0.025

RUNS_THAT_SHOW_REPETITION = 4
"""A case that gave one text this many times in a row is taken to give no other."""

_z = NormalDist().inv_cdf

Test = Sequence[CaseCounts]
"""One judge's counts, a case at a time."""


@dataclass(frozen=True)
class Look:
    """A look at the evidence, after some of the rounds."""

    rounds: int
    most_rounds: int

    @property
    def is_last(self) -> bool:
        return self.rounds >= self.most_rounds

    @property
    def level(self) -> float:
        """What the judges share at this look. Nearly all is kept for the last, where it buys most power."""
        if self.is_last:
            return LEVEL - _FOLLOW_UP_LEVEL - _EARLY_LEVEL
        return _EARLY_LEVEL / (self.most_rounds - 1)

    @property
    def interval_level(self) -> float:
        """An end that is wrong this often at each look holds at `LEVEL`, wherever the rounds stop."""
        return LEVEL / self.most_rounds


class Answer(Enum):
    WORSE = "worse"
    NOT_WORSE = "not worse"
    UNSURE = "unsure"


def answer_at(look: Look, tests: Sequence[Test], base_rounds: int) -> Answer:
    """Whether the head is worse on some judge, or on none, or another round must tell."""
    if any(each.p <= each.level for each in family_levels(tests, look.level)):
        return Answer.WORSE
    if look.is_last:
        return Answer.NOT_WORSE
    informative = [test for test in tests if any(case.is_mixed for case in test)]
    bound = _futility_bound(look, base_rounds, len(informative))
    if all(_z_score(test) <= bound for test in informative):
        return Answer.NOT_WORSE
    return Answer.UNSURE


def clearly_differ(tests: Sequence[Test]) -> bool:
    """Whether two runs of one product differ beyond noise, on any judge and in either direction."""
    for test in tests:
        mirrored = [CaseCounts(c.head_failed, c.head_trials, c.base_failed, c.base_trials) for c in test]
        if min(permutation_p(test), permutation_p(mirrored)) <= _DRIFT_LEVEL:
            return True
    return False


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
    if_broken = _log_likelihood(
        case.base_failed + head_passed, base_passed + case.head_failed, _CONTRARY_SHARE
    )
    failed = case.base_failed + case.head_failed
    passed = base_passed + head_passed
    if_unchanged = _log_likelihood(failed, passed, failed / (failed + passed))
    return if_broken - if_unchanged >= log(candidates / _FOLLOW_UP_LEVEL)


def needs_follow_up(case: CaseCounts, head_runs: int, candidates: int) -> bool:
    """Whether more trials could yet show that the case has broken.

    `head_runs` is above the case's count where trials share one answer of a model, or have no verdict.
    """
    if not may_have_broken(case) or has_broken(case, candidates):
        return False
    repeats_itself = case.head_trials == 1 and head_runs >= RUNS_THAT_SHOW_REPETITION
    return not repeats_itself and head_runs < _most_trials(candidates)


def _most_trials(candidates: int) -> int:
    """Twice the trials a side that show a broken case, which leaves room for a judge's mistakes."""
    trials = 1
    while not has_broken(CaseCounts(0, trials, trials, trials), candidates):
        trials += 1
    return 2 * trials


def _futility_bound(look: Look, base_rounds: int, judges: int) -> float:
    """The z-score up to which a regression that all the rounds would surely catch is ruled out."""
    last_level = Look(look.most_rounds, look.most_rounds).level / max(judges, 1)
    z_after_all_rounds = _z(1 - last_level) + _z(_SURE_POWER)
    information_share = (2 / look.most_rounds) / (1 / base_rounds + 1 / look.rounds)
    sides_to_run = 1 if base_rounds > look.rounds else 2
    return z_after_all_rounds * sqrt(information_share) - _z(1 - _EARLY_MISS * sides_to_run)


def _z_score(test: Test) -> float:
    """How far the head's failures lie above what shuffling each case's trials would give it."""
    excess = 0.0
    for case in test:
        head_part = case.head_trials / (case.base_trials + case.head_trials)
        excess += case.head_failed - (case.base_failed + case.head_failed) * head_part
    return excess / sqrt(_shuffled_variance(test))


def _shuffled_variance(test: Test) -> float:
    return sum(
        c.pooled_variance * c.base_trials * c.head_trials / (c.base_trials + c.head_trials) for c in test
    )


def _log_likelihood(events: int, others: int, rate: float) -> float:
    return events * log(rate) + others * log(1 - rate)
