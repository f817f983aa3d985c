"""The `drawn` mark, which says how a trace was picked for labelling."""

from collections import Counter
from collections.abc import Iterable

from evalbot.traces.fields import as_text, from_cell, is_blank
from evalbot.traces.trace import Fields, Trace
from evalbot.traces.values import as_list

CHANGED_BY_EDIT = "an edit changed the verdict"
"""A mark's `why`, for a trace on which an edited judge and its old version differ."""


def mark_of(trace: Trace) -> Fields:
    """The trace's mark, which is empty if it was not drawn. A table holds it as JSON or in dotted columns."""
    drawn = trace.fields.get("drawn")
    if drawn is None and "drawn." not in "".join(trace.fields).lower():
        return {}
    if is_blank(drawn):
        return _mark_in_columns(trace.fields)
    if isinstance(drawn, str):
        drawn = from_cell(drawn) or drawn
    if isinstance(drawn, dict):
        return drawn
    return {"by": drawn}


def _mark_in_columns(fields: Fields) -> Fields:
    mark = {}
    for column, value in fields.items():
        head, dot, key = column.lower().partition(".")
        if head == "drawn" and dot and not is_blank(value):
            mark[key] = value
    return mark


def may_hold_marks(columns: Iterable[str]) -> bool:
    """Whether a file with these columns can hold a mark. That saves asking each of its traces."""
    return any(column.lower().partition(".")[0] == "drawn" for column in columns)


def picked_by_verdict(mark: Fields) -> bool:
    """Whether any judge's verdict picked the trace, or the mark is not understood.

    Which judge does not matter, since judges err on the same traces.
    """
    return bool(mark) and mark.get("by") != "uniform"


def is_from_product_run(trace: Trace) -> bool:
    """Whether `review` took the trace from a run of the product. Only then does its mark name a case."""
    return "case" in mark_of(trace)


def biased_ids(labelled: Iterable[Trace]) -> set[str]:
    """Of all the traces that have a label or a grade, those that have it because of a verdict.

    Once every trace of a pool has a label, the order in which they got it no longer matters. Nor does
    the first pick of a trace that was later drawn uniformly, which a labelled draw names in `also`.
    """
    marks = {}
    for trace in labelled:
        mark = mark_of(trace)
        if mark:
            marks[trace.id] = mark
    labelled_by_pool = Counter(as_text(mark.get("pool")) for mark in marks.values())
    drawn_again = {id for mark in marks.values() for id in _also_drawn(mark)}
    biased = set()
    for id, mark in marks.items():
        is_pool_complete = str(labelled_by_pool[as_text(mark.get("pool"))]) == as_text(mark.get("of"))
        if picked_by_verdict(mark) and id not in drawn_again and not is_pool_complete:
            biased.add(id)
    return biased


def _also_drawn(mark: Fields) -> list[str]:
    ids = mark.get("also")
    if isinstance(ids, str):
        ids = from_cell(ids)
    return [as_text(id) for id in as_list(ids)]
