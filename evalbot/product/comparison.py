"""Which of the head's and the base's trials count in their comparison."""

from collections.abc import Sequence
from statistics import median_low

from evalbot.gate.result.trial import BaseUsed
from evalbot.gate.trials import ProductCase
from evalbot.product.batches import CasesOnSide
from evalbot.product.cases import Case
from evalbot.product.side import LoadedTrial, Side
from evalbot.traces.trace import Trace


class Comparison:
    """The cases that the head and the base share, with the trials of both."""

    def __init__(self, head: Side, base: Side, cases: Sequence[Case]) -> None:
        self.head = head
        self.base = base
        self.cases = cases
        self.most_rounds = head.version.config.trials
        base.leave_out_later_trials(head)
        base.leave_out_outages()
        base.forget_cases_that_never_finished()
        self.rounds = max(_rounds_begun(self.head_trials(case)) for case in cases)
        self.base_used: BaseUsed = "stored"
        if self.rests_on_stored_base and all(len(base.own(case)) >= self.rounds for case in cases):
            # An earlier run of this comparison ran the base again.
            self.base_used = "pooled"

    @property
    def rests_on_stored_base(self) -> bool:
        """Whether it counts trials that the base had in the store, and has not run the base again."""
        return self.base_used == "stored" and any(self.base.inherited(case) for case in self.cases)

    @property
    def base_rounds(self) -> int:
        """How many trials of the base count, for a typical case."""
        return median_low(len(self.base_trials(case)) for case in self.cases)

    @property
    def on_head(self) -> CasesOnSide:
        return CasesOnSide(self.head, self.cases, self.head_trials)

    @property
    def on_base(self) -> CasesOnSide:
        """Once the base is run again, it must have as many fresh trials as the head."""
        if self.base_used == "stored":
            return CasesOnSide(self.base, self.cases, self.base_trials)
        return CasesOnSide(self.base, self.cases, self.base.own)

    def head_trials(self, case: Case) -> list[LoadedTrial]:
        return self.head.rounds(case)[: self.most_rounds]

    def base_trials(self, case: Case) -> list[LoadedTrial]:
        if self.base_used == "fresh":
            return self.base.own(case)
        return [*self._stored_base(case), *self.base.own(case)]

    def paired(self, case: Case) -> ProductCase:
        """The case as the gate gets it."""
        return ProductCase(
            case.id,
            base=traces_of(self.base_trials(case)),
            head=traces_of(self.head_trials(case)),
            base_follow_ups=traces_of(self.base.follow_ups(case)),
            head_follow_ups=traces_of(self.head.follow_ups(case)),
        )

    def head_beside_base(self) -> list[ProductCase]:
        return [self.paired(case) for case in self.cases]

    def head_beside_fresh_base(self) -> list[ProductCase]:
        return [_beside(case, self.base.own(case), self.head_trials(case)) for case in self.cases]

    def fresh_base_beside_stored(self) -> list[ProductCase]:
        return [_beside(case, self._stored_base(case), self.base.own(case)) for case in self.cases]

    def _stored_base(self, case: Case) -> list[LoadedTrial]:
        return self.base.inherited(case)[-self.most_rounds :]


def traces_of(trials: Sequence[LoadedTrial]) -> list[Trace]:
    return [trial.trace for trial in trials]


def _beside(case: Case, before: Sequence[LoadedTrial], after: Sequence[LoadedTrial]) -> ProductCase:
    return ProductCase(case.id, base=traces_of(before), head=traces_of(after))


def _rounds_begun(trials: Sequence[LoadedTrial]) -> int:
    """How many rounds a case's trials show. Those up to the first that finished may have been retries."""
    if any(trial.is_finished for trial in trials[:-1]):
        return len(trials)
    return 1
