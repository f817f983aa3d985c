"""The judges' verdicts on some trials, counted in the ways that the rounds and the follow-ups need."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from evalbot.gate.counting import UNFINISHED, Counts
from evalbot.gate.trials import ProductCase
from evalbot.stats.regression import CaseCounts, family_levels
from evalbot.stats.stopping import Checkpoint, Test


@dataclass(frozen=True)
class Tally:
    """Each case's failures on both sides, by judge."""

    rates: Mapping[str, Counts]
    """What the gate tests: the counts of each judge that can block, and of the unfinished trials."""
    single_cases: Mapping[str, Counts]
    """What shows whether one case has broken. A judge of which one failure blocks needs no such counts."""
    under_own_judges: Mapping[str, Counts] = field(default_factory=dict)
    """For each judge that changed too, the counts with each side under its own version of it."""
    regressions: Collection[str] = ()
    """Those of `rates` on which the head is known to be worse. They need no more trials."""

    @property
    def tests(self) -> list[Test]:
        return [list(counts.values()) for counts in self.rates.values()]

    @property
    def is_worse_on_every_judge(self) -> bool:
        return bool(self.regressions) and self.rates.keys() <= {*self.regressions, UNFINISHED}

    def with_regressions(self, checkpoint: Checkpoint) -> Self:
        """The same counts, with the regressions that are sure at this round."""
        results = zip(self.rates, family_levels(self.tests, checkpoint.level), strict=True)
        return replace(self, regressions=[name for name, result in results if result.is_significant])

    def with_own_judges(self) -> Self:
        """The tally whose rates have each side under its own version of the judges."""
        return replace(self, rates={**self.rates, **self.under_own_judges})

    def open_tests(self, settled_cases: set[str]) -> list[Test]:
        """The tests that another round could decide, without the cases that need no more trials."""
        tests: list[Test] = []
        for judge in (*self.single_cases, UNFINISHED):
            if judge in self.regressions:
                continue
            tests.append([counts for case, counts in self.rates[judge].items() if case not in settled_cases])
        return tests

    def of_case(self, case: str) -> list[CaseCounts]:
        """The case's counts under each judge that follows it up."""
        still_open = [counts for judge, counts in self.single_cases.items() if judge not in self.regressions]
        return [counts[case] for counts in still_open if case in counts]


CountVerdicts = Callable[[Sequence[ProductCase]], Tally]
"""Has the judges rule on both sides of these cases. Raises Stopped."""
