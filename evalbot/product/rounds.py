"""Runs the product in rounds until the answer is sure, and follows up the cases that newly fail.

Each step depends only on the trials at hand. So a second run finds the first one's trials, and ends where
that ended, and an interrupted run goes on where it was.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low

from evalbot.gate.counting import UNFINISHED
from evalbot.gate.result.trial import BaseUsed
from evalbot.gate.trials import ProductCase
from evalbot.product.cases import Case
from evalbot.product.side import KnownTrial, Order, Side
from evalbot.product.version import ProductVersion
from evalbot.stats.regression import CaseCounts
from evalbot.stats.stopping import Answer, Look, answer_at, clearly_differ, needs_follow_up
from evalbot.traces.trace import Trace

# If this many trials in a row break off, of cases that finished before, the cause is not in the cases.
_FEWEST_TRIALS_OF_AN_OUTAGE = 5

Counts = Mapping[str, Mapping[str, CaseCounts]]
"""By each judge that can block, and then by case."""


class Stopped(Exception):
    """The trials cannot go on. The message says why, as a sentence."""


class NeverFinished(Exception):
    """No trial of one side finished."""

    def __init__(self, version: ProductVersion, example: Trace) -> None:
        self.version = version
        self.example = example


@dataclass(frozen=True)
class Tools:
    """All that the rounds ask of the world."""

    run: Callable[[str, Sequence[Order]], None]
    """Takes a title for the progress report. Raises Stopped."""
    count: Callable[[Sequence[ProductCase]], Counts]
    """Judges the trials. Raises Stopped."""


class Rounds:
    """The cases that the base shares are compared. The others get all the rounds, on the head alone."""

    def __init__(
        self, head: Side, base: Side | None, compared: Sequence[Case], alone: Sequence[Case], tools: Tools
    ) -> None:
        self._head = head
        self._base = base
        self._compared = compared
        self._alone = alone
        self._tools = tools
        self._most = head.version.config.trials
        head.forget_cases_that_never_finished()
        if base:
            base.leave_out_outages()
            base.forget_cases_that_never_finished()
        self._round = max((_rounds_begun(self._head_trials(case)) for case in compared), default=self._most)
        self.base_used: BaseUsed = "stored"

    @property
    def look(self) -> Look:
        return Look(self._round, self._most)

    @property
    def runs(self) -> int:
        return sum(side.runs for side in (self._head, self._base) if side)

    @property
    def reused(self) -> int:
        """How many of the trials that count came from the store."""
        trials = [trial for case in self._alone for trial in self._head_trials(case)]
        for case in self._compared:
            trials += [*self._head_trials(case), *self._base_trials(case)]
        return sum(not trial.is_new for trial in trials)

    def run(self) -> None:
        """Raises Stopped or NeverFinished, and keeps what was done until then."""
        if not self._base or not self._compared:
            self._run_alone()
            return
        answer = self._compare(self._base)
        self._run_alone()
        if answer is Answer.NOT_WORSE:
            self._follow_up(self._base)

    def cases(self) -> list[ProductCase]:
        cases = [self._paired(case) for case in self._compared]
        for case in self._alone:
            cases.append(ProductCase(case.id, head=_traces(self._head_trials(case)), is_new=True))
        return cases

    def fewest_runs_left(self) -> int:
        return self._runs_to_reach(self._round)

    def most_runs_left(self) -> int:
        """Without follow-ups, and without running a stored base again."""
        return self._runs_to_reach(self._most)

    def _runs_to_reach(self, rounds: int) -> int:
        lacking = [self._most - len(self._head_trials(case)) for case in self._alone]
        for case in self._compared:
            lacking += [rounds - len(self._head_trials(case)), rounds - len(self._base_trials(case))]
        return sum(max(number, 0) for number in lacking)

    def _compare(self, base: Side) -> Answer:
        if self._has_stored_base(base) and all(len(base.own(case)) >= self._round for case in self._compared):
            self.base_used = "pooled"
        while True:
            self._complete_round(base)
            counts = self._tools.count([self._paired(case) for case in self._compared])
            base_rounds = median_low(len(self._base_trials(case)) for case in self._compared)
            answer = answer_at(self.look, _tests(counts), base_rounds)
            if answer is Answer.UNSURE:
                self._round += 1
            elif answer is Answer.WORSE and self.base_used == "stored" and self._has_stored_base(base):
                # The provider may have changed since the base was stored.
                self.base_used = "pooled"
            else:
                return answer

    def _complete_round(self, base: Side) -> None:
        if self.base_used == "stored":
            title = f"Round {self._round} of at most {self._most}"
            on_base = _Wanted(base, self._compared, self._base_trials)
        else:
            title = f"Round {self._round}, with a fresh run of the base"
            on_base = _Wanted(base, self._compared, base.own)
        self._fill(title, [_Wanted(self._head, self._compared, self._head_trials), on_base], self._round)
        if self.base_used != "stored":
            self.base_used = "fresh" if self._base_has_drifted(base) else "pooled"

    def _run_alone(self) -> None:
        wanted = [_Wanted(self._head, self._alone, self._head_trials)]
        # A product that cannot run at all shows in the first round. The others need not wait for each other.
        self._fill(f"Round 1 of {self._most}, on the head alone", wanted, 1, retries=False)
        self._fill(f"Rounds 2 to {self._most}, on the head alone", wanted, self._most)

    def _fill(self, title: str, wanted: Sequence["_Wanted"], rounds: int, *, retries: bool = True) -> None:
        """Gives each case that many trials, and more while none of them has finished."""
        orders = []
        for round in range(1, rounds + 1):
            for each in wanted:
                orders += each.side.orders(each.short_of(round), round)
        self._run(title, orders, [each.side for each in wanted])
        for each in wanted:
            each.require_one_finished()
        for round in range(rounds + 1, self._most + 1) if retries else ():
            orders = []
            for each in wanted:
                orders += each.side.orders(each.never_finished(short_of=round), round)
            self._run("Trying again what did not finish", orders, sides=[])

    def _run(self, title: str, orders: Sequence[Order], sides: Sequence[Side]) -> None:
        """Stops at an outage on any of the `sides`. Its trials say nothing, so none is kept."""
        if not orders:
            return
        earlier = {side: set(side.all) for side in sides}
        self._tools.run(title, orders)
        causes = []
        for side, before in earlier.items():
            latest = [trial for trial in side.all if trial not in before]
            if _is_outage(latest, before):
                side.forget(latest)
                causes.append(latest[0].stored.trial.fault or "the product gave no reply")
        if causes:
            raise Stopped(f"No trial of a whole round finished, though earlier ones had: {causes[0]}.")

    def _has_stored_base(self, base: Side) -> bool:
        return any(base.inherited(case) for case in self._compared)

    def _base_has_drifted(self, base: Side) -> bool:
        cases = []
        for case in self._compared:
            stored = base.inherited(case)[-self._most :]
            cases.append(ProductCase(case.id, base=_traces(stored), head=_traces(base.own(case))))
        return clearly_differ(_tests(self._tools.count(cases)))

    def _follow_up(self, base: Side) -> None:
        """Both sides run, so that a change at the provider cannot pass for a broken case."""
        suspects = list(self._compared)
        while True:
            whole = {case.id: with_follow_ups(self._paired(case)) for case in suspects}
            counts = self._tools.count(list(whole.values()))
            by_judge = [of_judge for judge, of_judge in counts.items() if judge != UNFINISHED]
            candidates = len(self._compared) * len(by_judge)
            suspects = [case for case in suspects if _is_suspect(whole[case.id], by_judge, candidates)]
            if not suspects:
                return
            orders = []
            for side, other in ((self._head, base), (base, self._head)):
                due = [case for case in suspects if len(side.follow_ups(case)) <= len(other.follow_ups(case))]
                orders += side.orders(due, self._round, is_follow_up=True)
            self._tools.run("Following up what newly fails", orders)

    def _paired(self, case: Case) -> ProductCase:
        return ProductCase(
            case.id,
            base=_traces(self._base_trials(case)),
            head=_traces(self._head_trials(case)),
            base_follow_ups=_traces(self._base.follow_ups(case) if self._base else []),
            head_follow_ups=_traces(self._head.follow_ups(case)),
        )

    def _head_trials(self, case: Case) -> list[KnownTrial]:
        return self._head.rounds(case)[: self._most]

    def _base_trials(self, case: Case) -> list[KnownTrial]:
        if not self._base:
            return []
        if self.base_used == "fresh":
            return self._base.own(case)
        return [*self._base.inherited(case)[-self._most :], *self._base.own(case)]


@dataclass(frozen=True)
class _Wanted:
    """Cases to run on one side, and which of their trials count."""

    side: Side
    cases: Sequence[Case]
    trials: Callable[[Case], list[KnownTrial]]

    def short_of(self, rounds: int) -> list[Case]:
        return [case for case in self.cases if len(self.trials(case)) < rounds]

    def never_finished(self, short_of: int) -> list[Case]:
        return [case for case in self.short_of(short_of) if not self._has_finished(case)]

    def require_one_finished(self) -> None:
        """More rounds of a product that cannot run would only cost time."""
        if len(self.cases) >= _FEWEST_TRIALS_OF_AN_OUTAGE and not any(map(self._has_finished, self.cases)):
            raise NeverFinished(self.side.version, self.trials(self.cases[0])[0].trace)

    def _has_finished(self, case: Case) -> bool:
        return any(trial.is_finished for trial in self.trials(case))


def with_follow_ups(case: ProductCase) -> ProductCase:
    """The case with its follow-ups counted as ordinary trials."""
    return ProductCase(case.name, [*case.base, *case.base_follow_ups], [*case.head, *case.head_follow_ups])


def _rounds_begun(trials: Sequence[KnownTrial]) -> int:
    """Trials up to the first that finished may have been retries within the first round."""
    if any(trial.is_finished for trial in trials[:-1]):
        return len(trials)
    return 1


def _is_outage(latest: Sequence[KnownTrial], earlier: set[KnownTrial]) -> bool:
    finished_before = {trial.stored.case_key for trial in earlier if trial.is_finished}
    surprises = [trial for trial in latest if trial.stored.case_key in finished_before]
    return len(surprises) >= _FEWEST_TRIALS_OF_AN_OUTAGE and not any(trial.is_finished for trial in latest)


def _is_suspect(case: ProductCase, by_judge: Sequence[Mapping[str, CaseCounts]], candidates: int) -> bool:
    counts = [of_judge[case.name] for of_judge in by_judge if case.name in of_judge]
    return any(needs_follow_up(each, len(case.head), candidates) for each in counts)


def _tests(counts: Counts) -> list[list[CaseCounts]]:
    return [list(of_judge.values()) for of_judge in counts.values()]


def _traces(trials: Sequence[KnownTrial]) -> list[Trace]:
    return [trial.trace for trial in trials]
