"""Runs a case that newly fails again, until it has clearly broken or clearly has not.

Both sides run, so that a change at the provider cannot pass for a broken case.
"""

from collections.abc import Mapping, Sequence

from evalbot.gate.trials import ProductCase
from evalbot.product.batches import FEWEST_TRIALS_OF_AN_OUTAGE, RunBatch, Stopped, interleaved
from evalbot.product.cases import Case
from evalbot.product.comparison import Comparison
from evalbot.product.side import Side
from evalbot.product.tally import CountVerdicts, Tally
from evalbot.stats.stopping import follow_ups_needed, has_broken, may_have_broken


def newly_failing(comparison: Comparison, tally: Tally) -> list[Case]:
    """The cases that may have broken, by the rounds so far."""
    return [case for case in comparison.cases if any(map(may_have_broken, tally.of_case(case.id)))]


def follow_up(comparison: Comparison, tally: Tally, run: RunBatch, count: CountVerdicts) -> set[str]:
    """Follows up the cases that newly fail, and returns the ids of those that have broken. Raises Stopped."""
    candidates = len(comparison.cases) * len(tally.single_cases)
    failing = {case.id for case in newly_failing(comparison, tally)}
    suspects = [case for case in comparison.cases if case.id in failing or comparison.head.follow_ups(case)]
    broken = set()
    while suspects:
        tally = count([with_follow_ups(comparison.paired(case)) for case in suspects])
        wanted = {}
        for case in suspects:
            counts = tally.of_case(case.id)
            if any(has_broken(each, candidates) for each in counts):
                broken.add(case.id)
                continue
            on_head = [*comparison.head_trials(case), *comparison.head.follow_ups(case)]
            head_runs = sum(trial.is_finished for trial in on_head)
            needed = max((follow_ups_needed(each, head_runs, candidates) for each in counts), default=0)
            if needed:
                wanted[case.id] = _next_total(comparison, case, needed)
        suspects = [case for case in suspects if case.id in wanted]
        _run_up_to(comparison, suspects, wanted, run)
    return broken


def with_follow_ups(case: ProductCase) -> ProductCase:
    """The case with its follow-ups counted as ordinary trials."""
    base = [*case.base, *case.base_follow_ups]
    head = [*case.head, *case.head_follow_ups]
    return ProductCase(case.name, base, head)


def _next_total(comparison: Comparison, case: Case, needed: int) -> int:
    """The follow-ups that each side is to have after the next batch.

    Most suspects are cleared by the first. The batches then grow, so that a slow product is awaited seldom.
    """
    done = min(len(comparison.head.follow_ups(case)), len(comparison.base.follow_ups(case)))
    return done + min(needed, max(2 * done, 1))


def _run_up_to(
    comparison: Comparison, cases: Sequence[Case], totals: Mapping[str, int], run: RunBatch
) -> None:
    sides = [comparison.head, comparison.base]
    by_side = []
    for side in sides:
        repeated = []
        for case in cases:
            repeated += [case] * (totals[case.id] - len(side.follow_ups(case)))
        by_side.append(side.pending(repeated, comparison.rounds, is_follow_up=True))
    if cases:
        run("Following up the cases that newly fail", interleaved(by_side))
    for side in sides:
        _stop_at_outage(side, cases)


def _stop_at_outage(side: Side, cases: Sequence[Case]) -> None:
    """Forgets follow-ups that all broke off. They would use up a case's trials, and so clear it."""
    lost = []
    for case in cases:
        latest = side.follow_ups(case)[-FEWEST_TRIALS_OF_AN_OUTAGE:]
        if len(latest) == FEWEST_TRIALS_OF_AN_OUTAGE and not any(trial.is_finished for trial in latest):
            lost += [trial for trial in side.follow_ups(case) if not trial.is_finished]
    if lost:
        side.forget(lost)
        raise Stopped.after(lost[-1], "outage", "A case that newly fails could not be run again")
