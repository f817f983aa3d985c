"""Runs batches of trials until each case has its share, and tells an outage from a case that crashes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import chain, zip_longest

from evalbot.gate.result.trial import StopReason
from evalbot.product.cases import Case
from evalbot.product.side import LoadedTrial, PendingTrial, Side
from evalbot.traces.unfinished import why_unfinished

# If this many trials in a row break off, the cause is not chance.
FEWEST_TRIALS_OF_AN_OUTAGE = 5

RunBatch = Callable[[str, Sequence[PendingTrial]], None]
"""Runs the trials, under a title for the progress report. Raises Stopped."""
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Given a title and a number of runs, yields the function to call as each one ends."""


def no_progress(title: str, total: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


class Stopped(Exception):
    """The trials cannot go on. The message says why, as a sentence."""

    def __init__(
        self, reason: StopReason, message: str, stderr: str | None = None, *, product_text: str | None = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.stderr = stderr
        """The end of what `setup` printed there, if `quote` lets a log show it."""
        self.product_text = product_text
        """The stderr of the trial that explains the stop, or the error that its trace states."""

    @classmethod
    def after(cls, trial: LoadedTrial, reason: StopReason, what_happened: str) -> "Stopped":
        """The stop that an unfinished trial explains."""
        why = why_unfinished(trial.trace)
        assert why
        return cls(reason, f"{what_happened}: {why.cause}.", product_text=why.detail)


@dataclass(frozen=True)
class CasesOnSide:
    """Cases to run on one side, and which of their trials count."""

    side: Side
    cases: Sequence[Case]
    trials: Callable[[Case], list[LoadedTrial]]

    @property
    def cannot_run(self) -> bool:
        """Whether no trial has finished, of so many that more would only cost time."""
        trials = [trial for case in self.cases for trial in self.trials(case)]
        return len(trials) >= FEWEST_TRIALS_OF_AN_OUTAGE and not any(trial.is_finished for trial in trials)

    @property
    def first_trial(self) -> LoadedTrial:
        return self.trials(self.cases[0])[0]

    def lacking(self, round: int) -> list[PendingTrial]:
        """A trial of each case that has none for this round."""
        return self.side.pending(self._short_of(round), round)

    def retries(self, round: int) -> list[PendingTrial]:
        """The same, for the cases of which no trial has finished."""
        lost = [case for case in self._short_of(round) if not self.has_finished(case)]
        return self.side.pending(lost, round)

    def _short_of(self, round: int) -> list[Case]:
        return [case for case in self.cases if len(self.trials(case)) < round]

    def has_finished(self, case: Case) -> bool:
        return any(trial.is_finished for trial in self.trials(case))


def run_rounds(run: RunBatch, title: str, groups: Sequence[CasesOnSide], rounds: int) -> None:
    """Gives each case that many trials. It stops at an outage, and keeps none of the outage's trials."""
    batch = []
    for round in range(1, rounds + 1):
        batch += interleaved(group.lacking(round) for group in groups)
    if not batch:
        return
    earlier = {group.side: set(group.side.all) for group in groups}
    run(title, batch)
    lost = []
    for side, before in earlier.items():
        latest = [trial for trial in side.all if trial not in before]
        if _is_outage(latest, before):
            side.forget(latest)
            lost += latest
    if lost:
        what_happened = "As in an outage, a version that ran before now finishes nothing"
        raise Stopped.after(lost[0], "outage", what_happened)


def retry_unfinished(run: RunBatch, groups: Sequence[CasesOnSide], most_trials: int) -> None:
    """Tries each case again until one of its trials finishes."""
    for round in range(2, most_trials + 1):
        batch = interleaved(group.retries(round) for group in groups)
        if batch:
            run("Trying again what did not finish", batch)


def interleaved(sides: Iterable[Sequence[PendingTrial]]) -> list[PendingTrial]:
    """The sides' trials in turns, so that a bad minute at the provider hits both alike."""
    return [trial for trial in chain.from_iterable(zip_longest(*sides)) if trial]


def _is_outage(latest: Sequence[LoadedTrial], earlier: set[LoadedTrial]) -> bool:
    if any(trial.is_finished for trial in latest):
        return False
    finished_before = {trial.stored.case_key for trial in earlier if trial.is_finished}
    surprises = [trial for trial in latest if trial.stored.case_key in finished_before]
    return len(surprises) >= FEWEST_TRIALS_OF_AN_OUTAGE
