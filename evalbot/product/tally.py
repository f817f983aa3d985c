"""The judges' verdicts on some trials, counted in the ways that the rounds and the follow-ups need."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from evalbot.gate.counting import UNFINISHED, Counts
from evalbot.gate.trials import ProductCase
from evalbot.stats.regression import CaseCounts
from evalbot.stats.stopping import Test


@dataclass(frozen=True)
class Tally:
    """Each case's failures on both sides, by judge."""

    rates: Mapping[str, Counts]
    """What the gate tests: the counts of each judge that can block, and of the unfinished trials."""
    single_cases: Mapping[str, Counts]
    """What shows whether one case has broken. A judge of which one failure blocks needs no such counts."""

    @property
    def tests(self) -> list[Test]:
        return [list(counts.values()) for counts in self.rates.values()]

    def open_tests(self, settled_cases: set[str]) -> list[Test]:
        """The tests that another round could decide, without the cases that need no more trials."""
        tests: list[Test] = []
        for judge in (*self.single_cases, UNFINISHED):
            tests.append([counts for case, counts in self.rates[judge].items() if case not in settled_cases])
        return tests

    def of_case(self, case: str) -> list[CaseCounts]:
        """The case's counts under each judge that follows it up."""
        return [counts[case] for counts in self.single_cases.values() if case in counts]


CountVerdicts = Callable[[Sequence[ProductCase]], Tally]
"""Has the judges rule on both sides of these cases. Raises Stopped."""
