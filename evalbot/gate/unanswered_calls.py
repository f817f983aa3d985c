"""Finds the trials that stop at a tool call where the product usually goes on.

One trace cannot show that, since some suites rightly end on a call. The base's trials can.
"""

from collections.abc import Sequence

from evalbot.core.verdicts import Unfinished
from evalbot.gate.trials import ProductCase
from evalbot.traces.unfinished import answered_calls, final_calls, why_unfinished

UNANSWERED_CALL = Unfinished("it stops at a tool call, where another trial of its case went on to answer")


def unanswered_calls(cases: Sequence[ProductCase]) -> set[int]:
    """The `id()` of each such trace. Both sides are held to one rule, or noise would favour the base."""
    ends = {id(trace): final_calls(trace) for case in cases for trace in case.trials}
    if not any(ends.values()):
        return set()
    base = [trace for case in cases for trace in case.base]
    ended_on = {tool for trace in base for tool in ends[id(trace)]}
    went_on_from = {tool for trace in base for tool in answered_calls(trace)}
    if ended_on and not went_on_from:
        return set()  # The suite tests which call comes next, and runs no tool.
    closing_tools = ended_on - went_on_from

    unanswered: set[int] = set()
    for case in cases:
        stopped = [trace for trace in case.trials if not ends[id(trace)] <= closing_tools]
        others = [trace for trace in case.trials if ends[id(trace)] <= closing_tools]
        if stopped and not all(map(why_unfinished, others)):
            unanswered.update(map(id, stopped))
    return unanswered
