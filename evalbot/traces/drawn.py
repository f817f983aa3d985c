"""The `drawn` mark, which says how a trace was picked for labelling."""

from collections import Counter
from collections.abc import Iterable

from evalbot.traces.fields import as_text, from_cell, is_blank
from evalbot.traces.trace import Fields, Trace


def mark_of(trace: Trace) -> Fields:
    """Empty for a trace that was not drawn. A table holds the mark as JSON, or in dotted columns."""
    drawn = trace.fields.get("drawn")
    if drawn is None and "drawn." not in "".join(trace.fields).lower():
        return {}
    if is_blank(drawn):
        dotted = ((name, value) for name, value in trace.fields.items() if name[:6].lower() == "drawn.")
        return {name[6:].lower(): value for name, value in dotted if not is_blank(value)}
    if isinstance(drawn, str):
        drawn = from_cell(drawn) or drawn
    return drawn if isinstance(drawn, dict) else {"by": drawn}


def may_hold_marks(columns: Iterable[str]) -> bool:
    """One test for a whole file, which saves asking each of its traces."""
    return any(column.lower().partition(".")[0] == "drawn" for column in columns)


def picked_by_verdict(mark: Fields) -> bool:
    """By any judge's, since judges err on the same traces. A mark that is not understood counts too."""
    return bool(mark) and mark.get("by") != "uniform"


def biased_ids(labelled: Iterable[Trace]) -> set[str]:
    """Of all the traces that have a label or a grade, those that have it because of a verdict.

    Once every trace of a pool has a label, the order in which they got it no longer matters. Nor does
    the first pick of a trace that was later drawn uniformly, which a labelled draw names in `also`.
    """
    marks = {trace.id: mark for trace in labelled if (mark := mark_of(trace))}
    done = Counter(as_text(mark.get("pool")) for mark in marks.values())
    drawn_again = {id for mark in marks.values() for id in _also(mark)}
    return {
        id
        for id, mark in marks.items()
        if picked_by_verdict(mark)
        and id not in drawn_again
        and str(done[as_text(mark.get("pool"))]) != as_text(mark.get("of"))
    }


def _also(mark: Fields) -> list[str]:
    ids = mark.get("also")
    ids = from_cell(ids) if isinstance(ids, str) else ids
    return [*map(as_text, ids)] if isinstance(ids, list) else []
