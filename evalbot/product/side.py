"""The trials of one side of a comparison: those that the store has, and those that are run now."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from evalbot.product.cases import Case
from evalbot.product.store import StoredTrial, TrialStore
from evalbot.product.trial import Trial
from evalbot.product.version import ProductVersion
from evalbot.traces.trace import Trace
from evalbot.traces.unfinished import why_unfinished


@dataclass(frozen=True)
class Order:
    """A trial that is to be run."""

    version: ProductVersion
    case: Case
    keep: Callable[[Trial], None]


@dataclass(frozen=True, eq=False)
class KnownTrial:
    stored: StoredTrial
    trace: Trace
    is_finished: bool
    is_new: bool
    """It was run just now."""


class Side:
    def __init__(
        self,
        version: ProductVersion,
        key: str,
        comparison: str,
        store: TrialStore,
        clock: Callable[[], float],
    ) -> None:
        """`key` is the product's in the store, and `comparison` that of the head and base together."""
        self.version = version
        self._key = key
        self._comparison = comparison
        self._store = store
        self._clock = clock
        self._trials: dict[str, list[KnownTrial]] = defaultdict(list)
        self._numbers: dict[str, int] = defaultdict(int)
        self.runs = 0
        cases = {case.key: case for case in version.cases}
        for stored in store.load(key, clock()):
            is_of_use = self._is_own(stored) or not stored.is_follow_up
            if stored.case_key in cases and is_of_use:
                self._remember(cases[stored.case_key], stored, is_new=False)

    def own(self, case: Case) -> list[KnownTrial]:
        """The trials of the case's rounds that were run for this comparison."""
        return [trial for trial in self.rounds(case) if self._is_own(trial.stored)]

    def inherited(self, case: Case) -> list[KnownTrial]:
        """The trials of the case's rounds that were run for something else, such as a push to main."""
        return [trial for trial in self.rounds(case) if not self._is_own(trial.stored)]

    def rounds(self, case: Case) -> list[KnownTrial]:
        return [trial for trial in self._trials[case.key] if not trial.stored.is_follow_up]

    def follow_ups(self, case: Case) -> list[KnownTrial]:
        return [trial for trial in self._trials[case.key] if trial.stored.is_follow_up]

    @property
    def all(self) -> list[KnownTrial]:
        return [trial for trials in self._trials.values() for trial in trials]

    def orders(self, cases: Iterable[Case], round: int, *, is_follow_up: bool = False) -> list[Order]:
        """One more trial of each case."""
        started = self._clock()

        def keep(case: Case, trial: Trial) -> None:
            stored = StoredTrial(self._key, case.key, self._comparison, is_follow_up, round, started, trial)
            self._store.add(stored)
            self._remember(case, stored, is_new=True)
            self.runs += 1

        return [Order(self.version, case, partial(keep, case)) for case in cases]

    def forget_cases_that_never_finished(self) -> None:
        """They are then tried again, so that an outage is no dead end."""
        for trials in list(self._trials.values()):
            if not any(trial.is_finished for trial in trials):
                self.forget(trials)

    def leave_out_outages(self) -> None:
        """Drops what is unfinished in an inherited round that mostly broke off. It would excuse the head."""
        rounds = defaultdict(list)
        for trial in self.all:
            if not self._is_own(trial.stored):
                rounds[trial.stored.started, trial.stored.round].append(trial)
        for trials in rounds.values():
            unfinished = [trial for trial in trials if not trial.is_finished]
            if 2 * len(unfinished) > len(trials):
                self._drop(unfinished)

    def forget(self, trials: Sequence[KnownTrial]) -> None:
        """Removes them here and from the store."""
        self._store.remove(trial.stored for trial in trials)
        self._drop(trials)

    def _drop(self, trials: Sequence[KnownTrial]) -> None:
        for trial in list(trials):
            self._trials[trial.stored.case_key].remove(trial)

    def _remember(self, case: Case, stored: StoredTrial, *, is_new: bool) -> None:
        self._numbers[case.key] += 1
        trace = stored.trial.trace(f"{case.id}/{self._numbers[case.key]}", case)
        self._trials[case.key].append(KnownTrial(stored, trace, why_unfinished(trace) is None, is_new))

    def _is_own(self, stored: StoredTrial) -> bool:
        return stored.comparison == self._comparison
