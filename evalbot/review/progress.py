"""How far the labelling has come, and what more labels would buy."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from evalbot.core.vocabulary import counted, percent
from evalbot.gate.fair_sample import untuned
from evalbot.review.snapshot import LabelSlot, Reading, TraceSnapshot
from evalbot.stats.binomial import upper_bound
from evalbot.traces.drawn import biased_ids, picked_by_verdict

_TARGET = 0.1


def progress(snapshot: TraceSnapshot, judge: str = "") -> dict[str, object]:
    """It counts only the traces that this rater has finished, so that it gives nothing away."""
    readings = snapshot.readings(judge).values()
    done = [reading for reading in readings if reading.is_labelled]
    failed = sum(any(slot.label == "fail" for slot in reading.slots) for reading in done)
    bounds = []
    for subject in snapshot.scope.subjects:
        if judge in ("", subject.name) and (subject.name or len(snapshot.scope.subjects) == 1):
            slots = [slot for reading in done for slot in reading.slots if slot.subject is subject]
            waiting = [
                r for r in readings if not r.is_labelled and any(s.subject is subject for s in r.slots)
            ]
            bounds.append({"judge": subject.name, "text": _outlook(slots, waiting)})
    return {"total": len(readings), "fail": failed, "pass": len(done) - failed, "bounds": bounds}


def _outlook(slots: Sequence[LabelSlot], waiting: Sequence[Reading]) -> str:
    """The gate's bound on misses, and how many labels would bring it under the target."""
    mine = [
        s.trace if s.trace.label == s.label else replace(s.trace, label=s.label) for s in slots if s.label
    ]
    biased = biased_ids(mine)
    fair = [trace for trace in mine if trace.id not in biased]
    failures = [trace for trace in untuned(fair) if trace.label == "fail"]
    verdicts = Counter(v and v.verdict for v in (slots[0].subject.verdict(trace) for trace in failures))
    missed, bound = verdicts["pass"], upper_bound(verdicts["pass"], len(failures))
    more = _failures_needed(missed) - len(failures)
    if bound is None:
        return f"It takes {more} failures drawn at random, all caught, to bound misses under {_TARGET:.0%}."
    words = f"{missed:,} of {counted(len(failures), 'failure')} drawn at random missed"
    words += f", with {verdicts[None]:,} not judged yet" if verdicts[None] else ""
    words += f": the miss rate may be up to {percent(bound)}."
    if more <= 0:
        return words
    if missed >= _TARGET * len(failures) and missed > 1:
        return f"{words} Only a better judge will bring that under {_TARGET:.0%}."
    labels = ceil(more * len(fair) / len(failures))
    words += f" Getting under {_TARGET:.0%} takes {counted(more, 'more failure')}, all caught:"
    words += f" about {counted(labels, 'more label')} drawn at random."
    left = sum(not picked_by_verdict(reading.mark) for reading in waiting)
    if left >= labels:
        return f"{words} The Unlabelled queue starts with those."
    return f"{words} Finish the Unlabelled queue{'' if len(waiting) >= labels else ', and add traces'}."


def _failures_needed(missed: int) -> int:
    """The fewest failures at which `missed` of them bounds the rate under the target."""
    totals = range(missed + 1, round((2 * missed + 10) / _TARGET))
    return totals[bisect_left(totals, True, key=lambda total: (upper_bound(missed, total) or 1) < _TARGET)]
