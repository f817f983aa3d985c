"""The queues that a person works through, and how far they have come. Neither gives a verdict away early."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from dataclasses import replace
from math import ceil

from evalbot.core.digest import digest
from evalbot.core.vocabulary import percent, pluralize, severity_rank
from evalbot.gate.budgets import untuned
from evalbot.llm.endpoints import DEFAULT_MODEL
from evalbot.review.scope import Subject
from evalbot.review.snapshot import Reading, TraceSnapshot
from evalbot.stats.binomial import upper_bound
from evalbot.traces.drawn import biased_ids, picked_by_verdict
from evalbot.traces.labels import whole_number

_TARGET = 0.1


def overview(snapshot: TraceSnapshot, judge: str) -> dict[str, object]:
    """It counts only the traces that this rater has finished."""
    scope, readings = snapshot.scope, snapshot.readings(judge).values()
    judges = [subject for subject in scope.subjects if subject.name]
    done = [reading for reading in readings if reading.is_labelled]
    failed = sum(reading.is_failed for reading in done)
    shown = [subject for subject in judges or scope.subjects if judge in ("", subject.name)]
    bounds = [{"judge": subject.name, "text": _outlook(subject, readings)} for subject in shown]
    return {
        "judges": [subject.name for subject in judges],
        "has_open_question": len(judges) < len(scope.subjects),
        "uncounted": [s.label_field for s in judges if s.label_field not in s.config.label.field],
        "model": scope.model or next((s.config.model for s in judges if s.config.model), DEFAULT_MODEL),
        "progress": {"total": len(readings), "fail": failed, "pass": len(done) - failed, "bounds": bounds},
        "queues": {name: [reading.id for reading in queue] for name, queue in _queues(readings).items()},
    }


def shuffled(reading: Reading) -> str:
    """The key of one random order, in which every queue takes the uniform draws."""
    return digest(reading.trace.id)


def _queues(readings: Iterable[Reading]) -> dict[str, list[Reading]]:
    # File order, then uniform draws, then the rest. Draws are shuffled, as a file may group them.
    everything = sorted(readings, key=lambda r: (picked_by_verdict(r.mark), shuffled(r) if r.mark else ""))
    unlabelled = [reading for reading in everything if not reading.is_labelled]
    drawn = (reading for reading in unlabelled if reading.mark)
    disputed = (reading for reading in everything if reading.disputed)
    return {
        "second_look": [reading for reading in everything if reading.needs_second_look],
        "drawn": sorted(drawn, key=lambda r: (whole_number(r.mark.get("rank")) or 0, shuffled(r))),
        "unlabelled": unlabelled,
        "disagreements": sorted(disputed, key=lambda r: min(severity_rank(slot.cost) for slot in r.disputed)),
        "raters": [reading for reading in everything if reading.raters_split],
        "all": everything,
    }


def _outlook(subject: Subject, readings: Collection[Reading]) -> str:
    """The gate's bound on misses, and how many labels would bring it under the target."""
    slots = [(reading, slot) for reading in readings for slot in reading.slots if slot.subject is subject]
    done = (slot for reading, slot in slots if reading.is_labelled)
    mine = [s.trace if s.trace.label == s.label else replace(s.trace, label=s.label) for s in done]
    biased = biased_ids(mine)
    fair = [trace for trace in mine if trace.id not in biased]
    verdicts = [v and v.verdict for v in (subject.verdict(t) for t in untuned(fair) if t.label == "fail")]
    failures, missed = len(verdicts), verdicts.count("pass")
    bound, more = upper_bound(missed, failures), _failures_needed(missed) - failures
    if bound is None:
        return f"It takes {more} failures drawn at random, all caught, to bound misses under {_TARGET:.0%}."
    words = f"{missed:,} of {pluralize(failures, 'failure')} drawn at random missed"
    words += f", with {verdicts.count(None):,} not judged yet" if None in verdicts else ""
    words += f": the miss rate may be up to {percent(bound)}."
    if more <= 0:
        return words
    if missed >= _TARGET * failures and missed > 1:
        return f"{words} Only a better judge will bring that under {_TARGET:.0%}."
    labels = ceil(more * len(fair) / failures)
    words += f" Getting under {_TARGET:.0%} takes {pluralize(more, 'more failure')}, all caught:"
    words += f" about {pluralize(labels, 'more label')} drawn at random."
    waiting = [reading.mark for reading, _ in slots if not reading.is_labelled]
    if sum(not picked_by_verdict(mark) for mark in waiting) >= labels:
        return f"{words} The Unlabelled queue starts with those."
    return f"{words} Finish the Unlabelled queue{'' if len(waiting) >= labels else ', and add traces'}."


def _failures_needed(missed: int) -> int:
    """The fewest failures at which `missed` of them bounds the rate under the target."""
    totals = range(missed + 1, round((2 * missed + 10) / _TARGET))
    return totals[bisect_left(totals, True, key=lambda total: (upper_bound(missed, total) or 1) < _TARGET)]
