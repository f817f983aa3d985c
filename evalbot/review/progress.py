"""How far a rater has come, and how many more labels it takes to bound a judge's miss rate."""

from bisect import bisect_left
from collections.abc import Collection
from math import ceil

from evalbot.core.vocabulary import percent, pluralize
from evalbot.gate.budgets import untuned
from evalbot.review.criterion import Criterion
from evalbot.review.items import ReviewItem
from evalbot.review.snapshot import TraceSnapshot
from evalbot.stats.binomial import upper_bound
from evalbot.traces.drawn import biased_ids, picked_by_verdict
from evalbot.traces.trace import GoldenTrace

_TARGET = 0.1


def progress(snapshot: TraceSnapshot, judge: str) -> dict[str, object]:
    """The counts of this rater's labels, and what they show about each judge.

    It counts only the traces that have all this rater's labels, so it gives no verdict away early.
    """
    items = snapshot.items(judge).values()
    labelled = [item for item in items if item.is_labelled]
    waiting = [item for item in items if not item.is_labelled and item.slots[0].is_in_file]
    failed = sum(item.is_failed for item in labelled)
    criteria = [criterion for criterion in snapshot.scope.criteria if criterion.name]
    bounds = []
    for criterion in criteria or snapshot.scope.criteria:
        if judge in ("", criterion.name):
            bounds.append({"judge": criterion.name, "text": _outlook(criterion, labelled, waiting)})
    return {"total": len(items), "fail": failed, "pass": len(labelled) - failed, "bounds": bounds}


def _outlook(criterion: Criterion, labelled: Collection[ReviewItem], waiting: Collection[ReviewItem]) -> str:
    """The gate's bound on the miss rate, and how many labels would bring it under the target."""
    sample = _random_sample(criterion, labelled)
    verdicts = [criterion.verdict(trace) for trace in untuned(sample) if trace.label == "fail"]
    failures = len(verdicts)
    missed = sum(verdict.verdict == "pass" for verdict in verdicts if verdict)
    unjudged = sum(verdict is None for verdict in verdicts)
    more_failures = _failures_needed(missed) - failures
    bound = upper_bound(missed, failures)
    if bound is None:
        goal = f"To show that a judge misses under {_TARGET:.0%} of failures"
        return f"{goal}, it must catch {more_failures} that you found in traces drawn at random."
    words = f"The judge missed {missed:,} of {pluralize(failures, 'failure')} drawn at random"
    if unjudged:
        words += f", and has not judged {unjudged:,} yet"
    words += f". Its miss rate may be up to {percent(bound)}."
    if more_failures <= 0:
        return words
    if missed >= _TARGET * failures and missed > 1:
        return f"{words} Only a better judge will bring that under {_TARGET:.0%}."
    more_labels = ceil(more_failures * len(sample) / failures)
    words += f" Getting under {_TARGET:.0%} takes {pluralize(more_failures, 'more failure')}, all caught:"
    words += f" about {pluralize(more_labels, 'more label')} drawn at random."
    return f"{words} {_where_to_find(more_labels, criterion, waiting)}"


def _random_sample(criterion: Criterion, labelled: Collection[ReviewItem]) -> list[GoldenTrace]:
    """This rater's traces for the judge, without those that a verdict picked."""
    traces = []
    marked = []
    for item in labelled:
        for slot in item.slots:
            if slot.criterion is criterion:
                traces.append(slot.as_rated())
                if item.mark:
                    marked.append(slot.trace)
    biased = biased_ids(marked)
    return [trace for trace in traces if trace.id not in biased]


def _where_to_find(labels: int, criterion: Criterion, waiting: Collection[ReviewItem]) -> str:
    marks = [item.mark for item in waiting for slot in item.slots if slot.criterion is criterion]
    if sum(not picked_by_verdict(mark) for mark in marks) >= labels:
        return "The Unlabelled queue starts with those."
    if len(marks) >= labels:
        return "Finish the Unlabelled queue."
    return "Finish the Unlabelled queue, and add more traces."


def _failures_needed(missed: int) -> int:
    """The fewest failures at which `missed` of them bounds the rate under the target."""

    def is_enough(failures: int) -> bool:
        return (upper_bound(missed, failures) or 1) < _TARGET

    totals = range(missed + 1, round((2 * missed + 10) / _TARGET))
    return totals[bisect_left(totals, True, key=is_enough)]
