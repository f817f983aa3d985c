"""Runs the product in rounds until the answer is sure.

Each step depends only on the trials at hand. So a second run finds the first one's trials, and ends where
that ended, and an interrupted run goes on where it was.
"""

from collections.abc import Sequence

from evalbot.gate.result.trial import BaseUsed
from evalbot.gate.trials import ProductCase
from evalbot.product.batches import CasesOnSide, RunBatch, Stopped, retry_unfinished, run_rounds
from evalbot.product.cases import Case
from evalbot.product.comparison import Comparison, traces_of
from evalbot.product.follow_ups import follow_up, newly_failing
from evalbot.product.side import LoadedTrial, Side
from evalbot.product.tally import CountVerdicts, Tally
from evalbot.stats.stopping import (
    Checkpoint,
    clearly_differ,
    confirms_regression,
    fewest_rounds_of_a_pass,
    is_worse,
    may_pass_early,
)

# More broken cases than this soon show in the rate, which costs less than following each up.
_MOST_EARLY_FOLLOW_UPS = 2


class Rounds:
    """The cases that the base shares are compared. The others get all the rounds, on the head alone."""

    def __init__(
        self,
        head: Side,
        base: Side | None,
        compared: Sequence[Case],
        alone: Sequence[Case],
        run: RunBatch,
        count: CountVerdicts,
    ) -> None:
        head.forget_cases_that_never_finished()
        self._head = head
        self._most = head.version.config.trials
        self._alone = CasesOnSide(head, alone, lambda case: head.rounds(case)[: self._most])
        self._comparison = Comparison(head, base, compared) if base else None
        self._run = run
        self._count = count

    @property
    def checkpoint(self) -> Checkpoint:
        """The round that the trials have reached."""
        if self._comparison is None:
            return Checkpoint(self._most, self._most)
        return Checkpoint(self._comparison.rounds, self._most)

    @property
    def base_used(self) -> BaseUsed:
        return self._comparison.base_used if self._comparison else "stored"

    @property
    def runs(self) -> int:
        """How often the product was run just now, on either side."""
        if self._comparison is None:
            return self._head.runs
        return self._head.runs + self._comparison.base.runs

    @property
    def reused(self) -> int:
        """How many of the trials that count came from the store."""
        return sum(not trial.is_new for trials in self._trials_by_case_and_side() for trial in trials)

    def fewest_runs_left(self) -> int:
        """The runs that a pass still needs, if no case is followed up and no stored base is run again."""
        if self._comparison is None:
            return self.most_runs_left()
        fewest = fewest_rounds_of_a_pass(len(self._comparison.cases), self._most)
        return self._runs_to_reach(max(fewest, self._comparison.rounds))

    def most_runs_left(self) -> int:
        """The same, if the answer takes every round."""
        return self._runs_to_reach(self._most)

    def _runs_to_reach(self, rounds: int) -> int:
        runs = sum(self._most - len(self._alone.trials(case)) for case in self._alone.cases)
        for trials in self._compared_trials():
            runs += max(rounds - len(trials), 0)
        return runs

    def cases(self) -> list[ProductCase]:
        """The trials so far, as the gate takes them."""
        if self._comparison is None:
            return self._cases_alone()
        return [*self._comparison.head_beside_base(), *self._cases_alone()]

    def run(self) -> None:
        """Runs what is lacking. Raises Stopped, and keeps what was done until then."""
        if self._comparison:
            self._compare(self._comparison)
        self._run_alone()

    def _compare(self, comparison: Comparison) -> None:
        while True:
            self._complete_round(comparison)
            tally = self._tally(comparison).with_regressions(self.checkpoint)
            on_head = comparison.on_head
            would_block = on_head.cannot_run or bool(tally.regressions)
            if would_block and comparison.rests_on_stored_base:
                # The provider may have changed since the base was stored, or be down.
                comparison.base_used = "pooled"
                continue
            if on_head.cannot_run:
                raise Stopped.after(on_head.first_trial, "crash", "Only the base's trials finished")
            # Somebody may accept a regression, so the answers of the other judges must be sure too.
            if tally.is_worse_on_every_judge or self._follow_up_and_stop(comparison, tally):
                return
            comparison.rounds += 1

    def _follow_up_and_stop(self, comparison: Comparison, tally: Tally) -> bool:
        """Follows up the cases that newly fail, where that can end the rounds. Returns whether it has."""
        if self._may_stop(comparison, tally, broken=set()):
            follow_up(comparison, tally, self._run, self._count)
            return True
        if len(newly_failing(comparison, tally)) > _MOST_EARLY_FOLLOW_UPS:
            return False
        broken = follow_up(comparison, tally, self._run, self._count)
        return self._may_stop(comparison, tally, broken)

    def _complete_round(self, comparison: Comparison) -> None:
        title = f"Round {comparison.rounds} of at most {self._most}"
        if comparison.base_used != "stored":
            title += ", with a fresh run of the base"
        on_head = comparison.on_head
        on_base = comparison.on_base
        run_rounds(self._run, title, [on_head, on_base], comparison.rounds)
        if on_base.cannot_run and on_head.cannot_run:
            raise Stopped.after(on_head.first_trial, "crash", "No trial finished, not even on the base")
        if on_base.cannot_run:
            raise Stopped.after(on_base.first_trial, "base", "No trial of the base finished")
        if not on_head.cannot_run:
            retry_unfinished(self._run, [on_head, on_base], self._most)

    def _tally(self, comparison: Comparison) -> Tally:
        """Counts the verdicts so far. Where the base was run again, it first decides which runs count."""
        if comparison.base_used == "stored":
            return self._count(comparison.head_beside_base())
        comparison.base_used = "pooled"
        pooled = self._count(comparison.head_beside_base())
        fresh = self._count(comparison.head_beside_fresh_base())
        has_drifted = clearly_differ(self._count(comparison.fresh_base_beside_stored()).tests)
        is_unconfirmed = is_worse(self.checkpoint, pooled.tests) and not confirms_regression(fresh.tests)
        if has_drifted or is_unconfirmed:
            comparison.base_used = "fresh"
            return fresh
        return pooled

    def _may_stop(self, comparison: Comparison, tally: Tally, broken: set[str]) -> bool:
        """Whether no further round is needed. A case that broke, or never finished, needs none."""
        if self.checkpoint.is_last:
            return True
        lost = {case.id for case in comparison.cases if not comparison.on_head.has_finished(case)}
        for each in (tally, tally.with_own_judges()):
            tests = each.open_tests(settled_cases=broken | lost)
            if not may_pass_early(self.checkpoint, tests, len(comparison.cases), comparison.base_rounds):
                return False
        return True

    def _run_alone(self) -> None:
        """Runs and judges the first round by itself, since it shows whether the others would be wasted."""
        if not self._alone.cases:
            return
        what = "the new cases" if self._comparison else "the work tree"
        run_rounds(self._run, f"Round 1 of {self._most}, on {what}", [self._alone], 1)
        if self._alone.cannot_run:
            raise Stopped.after(self._alone.first_trial, "crash", f"No trial of {what} finished")
        self._count(self._cases_alone())
        run_rounds(self._run, f"The other rounds, on {what}", [self._alone], self._most)

    def _cases_alone(self) -> list[ProductCase]:
        alone = self._alone
        return [ProductCase(case.id, head=traces_of(alone.trials(case)), is_new=True) for case in alone.cases]

    def _trials_by_case_and_side(self) -> list[list[LoadedTrial]]:
        return [*map(self._alone.trials, self._alone.cases), *self._compared_trials()]

    def _compared_trials(self) -> list[list[LoadedTrial]]:
        comparison = self._comparison
        if comparison is None:
            return []
        on_head = map(comparison.head_trials, comparison.cases)
        on_base = map(comparison.base_trials, comparison.cases)
        return [*on_head, *on_base]
