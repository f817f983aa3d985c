"""Finds the trials that stop at a call, a tool's result or the user's turn, where the base goes on.

One trace cannot show that, since some suites rightly end in each of these ways. The base's trials can.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from evalbot.core.verdicts import Unfinished
from evalbot.gate.trials import ProductCase
from evalbot.traces.ending import Ending, answered_calls, ending_of, user_turns
from evalbot.traces.trace import Trace
from evalbot.traces.unfinished import why_unfinished

_AT_CALL = Unfinished("it stops at a tool call, where another trial of its case went on to answer")
_AT_RESULT = Unfinished("it stops at a tool's result, where the base went on to answer")
_AT_USER = Unfinished("it stops at the user's turn, where the base went on to answer")


@dataclass(frozen=True)
class _BaseEndings:
    """The ways in which the base's conversations end."""

    answered_tools: set[str]
    """The tools whose calls it goes on from."""
    final_calls: set[str]
    final_results: set[str]
    may_end_on_user: bool

    @classmethod
    def of(cls, base: Sequence[Trace], endings: Sequence[Ending]) -> Self:
        return cls(
            answered_tools={tool for trace in base for tool in answered_calls(trace)},
            final_calls={tool for ending in endings for tool in ending.calls},
            final_results={tool for ending in endings for tool in ending.results},
            may_end_on_user=any(ending.is_users for ending in endings),
        )

    def why_early(self, trace: Trace, ending: Ending, case: ProductCase) -> Unfinished | None:
        """Why this ending is one that the base's conversations do not have, if it is."""
        if ending.calls and not self._may_end_on_calls(ending.calls):
            return _AT_CALL
        if ending.results & self.answered_tools - self.final_results:
            return _AT_RESULT
        if ending.is_users and not self.may_end_on_user:
            answered_on_base = max(map(user_turns, case.base))
            if answered_on_base >= user_turns(trace):
                return _AT_USER
        return None

    def _may_end_on_calls(self, tools: frozenset[str]) -> bool:
        # Such a suite tests which call comes next, and runs no tool.
        if self.final_calls and not self.answered_tools:
            return True
        return tools <= self.final_calls - self.answered_tools


def early_endings(cases: Sequence[ProductCase]) -> dict[int, Unfinished]:
    """Why each such trial is unfinished, by its trace's `id()`.

    Both sides are held to one rule, or noise would favour the base.
    """
    endings = {id(trace): ending_of(trace) for case in cases for trace in case.trials}
    if all(ending.is_reply for ending in endings.values()):
        return {}
    base = [trace for case in cases for trace in case.base]
    usual = _BaseEndings.of(base, [endings[id(trace)] for trace in base if not why_unfinished(trace)])

    found = {}
    for case in cases:
        early = {}
        for trace in case.trials:
            why = usual.why_early(trace, endings[id(trace)], case)
            if why:
                early[id(trace)] = why
        others = [trace for trace in case.trials if id(trace) not in early]
        if early and not all(map(why_unfinished, others)):
            found.update(early)
    return found
