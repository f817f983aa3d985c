"""The trials of one side of a comparison: those that the store has, and those that are run now."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from evalbot.product.cases import Case
from evalbot.product.store import StoredTrial, TrialStore
from evalbot.product.trial import Trial
from evalbot.product.version import ProductVersion
from evalbot.traces.trace import Trace
from evalbot.traces.unfinished import why_unfinished


@dataclass(frozen=True)
class PendingTrial:
    """A trial that is to be run."""

    version: ProductVersion
    case: Case
    keep: Callable[[Trial], None]
    """Stores the result."""


@dataclass(frozen=True, eq=False)
class LoadedTrial:
    """A stored trial, with the trace that the judges get."""

    stored: StoredTrial
    trace: Trace
    is_finished: bool
    is_new: bool
    """It was run just now."""


class Side:
    """One version of the product, with its trials by case."""

    def __init__(
        self,
        version: ProductVersion,
        key: str,
        comparison: str,
        store: TrialStore,
        clock: Callable[[], float],
        columns: Collection[str],
    ) -> None:
        """`key` is the product's in the store, and `comparison` that of the head and base together.

        `columns` are the fields that the config reads.
        """
        self.version = version
        self.runs = 0
        self._key = key
        self._comparison = comparison
        self._store = store
        self._clock = clock
        self._trials: dict[str, list[LoadedTrial]] = defaultdict(list)
        self._numbers = Counter[str]()
        cases = {case.key: case for case in version.cases}
        for stored in store.load(key, clock()):
            # Another comparison followed a case up because of how it fared, which would bias this one.
            is_usable = self._is_own(stored) or not stored.is_follow_up
            if stored.case_key in cases and is_usable:
                trial = _as_read_today(stored.trial, columns, version)
                self._add(cases[stored.case_key], replace(stored, trial=trial), is_new=False)

    @property
    def all(self) -> list[LoadedTrial]:
        return [trial for trials in self._trials.values() for trial in trials]

    def rounds(self, case: Case) -> list[LoadedTrial]:
        """The case's trials, without its follow-ups."""
        return [trial for trial in self._trials[case.key] if not trial.stored.is_follow_up]

    def own(self, case: Case) -> list[LoadedTrial]:
        """The trials of the case's rounds that were run for this comparison."""
        return [trial for trial in self.rounds(case) if self._is_own(trial.stored)]

    def inherited(self, case: Case) -> list[LoadedTrial]:
        """The trials of the case's rounds that were run for something else, such as a push to main."""
        return [trial for trial in self.rounds(case) if not self._is_own(trial.stored)]

    def follow_ups(self, case: Case) -> list[LoadedTrial]:
        return [trial for trial in self._trials[case.key] if trial.stored.is_follow_up]

    def pending(self, cases: Iterable[Case], round: int, *, is_follow_up: bool = False) -> list[PendingTrial]:
        """One more trial of each case."""
        started = self._clock()

        def keep(case: Case, trial: Trial) -> None:
            stored = StoredTrial(self._key, case.key, self._comparison, is_follow_up, round, started, trial)
            self._store.add(stored)
            self._add(case, stored, is_new=True)
            self.runs += 1

        return [PendingTrial(self.version, case, partial(keep, case)) for case in cases]

    def forget(self, trials: Sequence[LoadedTrial]) -> None:
        """Removes them here and from the store."""
        self._store.remove(trial.stored for trial in trials)
        self._leave_out(trials)

    def forget_cases_that_never_finished(self) -> None:
        """Removes their trials, so that they are tried again and an outage is no dead end."""
        lost = []
        for trials in self._trials.values():
            if not any(trial.is_finished for trial in trials):
                lost += trials
        self.forget(lost)

    def leave_out_outages(self) -> None:
        """Leaves out what is unfinished in an inherited round that mostly broke off.

        It would excuse a head that breaks off as often.
        """
        rounds = defaultdict(list)
        for trial in self.all:
            if not self._is_own(trial.stored):
                rounds[trial.stored.started, trial.stored.round].append(trial)
        for trials in rounds.values():
            unfinished = [trial for trial in trials if not trial.is_finished]
            if 2 * len(unfinished) > len(trials):
                self._leave_out(unfinished)

    def leave_out_later_trials(self, head: "Side") -> None:
        """Leaves out what others stored after this comparison began, so that a re-run sees the same base."""
        starts = [trial.stored.started for trial in (*head.all, *self.all) if self._is_own(trial.stored)]
        if not starts:
            return
        began = min(starts)
        inherited = [trial for trial in self.all if not self._is_own(trial.stored)]
        self._leave_out([trial for trial in inherited if trial.stored.started > began])

    def _leave_out(self, trials: Sequence[LoadedTrial]) -> None:
        for trial in trials:
            self._trials[trial.stored.case_key].remove(trial)
        for case_key, left in self._trials.items():
            if not left:
                self._numbers[case_key] = 0

    def _add(self, case: Case, stored: StoredTrial, *, is_new: bool) -> None:
        self._numbers[case.key] += 1
        trace = stored.trial.trace(f"{case.id}/{self._numbers[case.key]}", case)
        is_finished = why_unfinished(trace) is None
        self._trials[case.key].append(LoadedTrial(stored, trace, is_finished, is_new))

    def _is_own(self, stored: StoredTrial) -> bool:
        return stored.comparison == self._comparison


def _as_read_today(trial: Trial, columns: Collection[str], version: ProductVersion) -> Trial:
    """JSON that was stored as a plain reply is a trace once a judge names one of its fields."""
    if not trial.reply or not trial.reply.startswith("{"):
        return trial
    # These are slow to load, and most replies are no JSON.
    from evalbot.product.stdout import read_stdout
    from evalbot.traces.importers.mapping import FieldMapping

    return read_stdout(trial.reply.encode(), columns, FieldMapping.of(version.definition.traces))
