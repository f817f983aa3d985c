"""The counts that are least in the head's favour. A report says "better" only if these bear it out too.

A lost trial may have been a failure of the head or a pass of the base, and a copied one shows nothing new.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic_core import to_json

from evalbot.gate.counting import TrialOutcomes
from evalbot.gate.trials import ProductCase
from evalbot.stats.regression import CaseCounts
from evalbot.traces.trace import Fields, Trace

# Where more than this share of a side's trials have words of their own, a repeat is taken for a copy.
_OWN_WORDS_SHARE = 0.8

Content = Callable[[Trace], Fields]
"""Gives the fields of a trace that a judge sees."""


@dataclass(frozen=True)
class _Trials:
    """One case's trials on one side, and one of them for each different text."""

    all: Sequence[Trace]
    by_text: dict[bytes, Trace]

    @classmethod
    def of(cls, traces: Sequence[Trace], content: Content) -> "_Trials":
        by_text = {}
        for trace in traces:
            # Another tool's verdict may be all that a trace holds.
            by_text[to_json(content(trace) or trace.id)] = trace
        return cls(traces, by_text)

    @property
    def distinct(self) -> list[Trace]:
        return list(self.by_text.values())


def worst_counts(
    cases: Sequence[ProductCase], base: TrialOutcomes, head: TrialOutcomes, content: Content
) -> list[CaseCounts]:
    """Each case's counts, if every trial without a verdict had passed on the base and failed on the head."""
    on_base = [_Trials.of(case.base, content) for case in cases]
    on_head = [_Trials.of(case.head, content) for case in cases]
    skips_copies = _words_vary(on_base) or _words_vary(on_head)
    most_on_base = max(len(each.distinct if skips_copies else each.all) for each in on_base)

    counts = []
    for before, after in zip(on_base, on_head, strict=True):
        base_trials = before.all
        head_trials = after.all
        if skips_copies:
            base_trials = before.distinct
            head_trials = _without_copies(after, before)
        expected_on_head = max(len(head_trials), len(base_trials))
        expected_on_base = max(len(base_trials), min(len(head_trials), most_on_base))
        base_failed = base.labels(base_trials).count("fail")
        head_failed = expected_on_head - head.labels(head_trials).count("pass")
        counts.append(CaseCounts(base_failed, expected_on_base, head_failed, expected_on_head))
    return counts


def _words_vary(side: Sequence[_Trials]) -> bool:
    repeated = [each for each in side if len(each.all) > 1]
    texts = sum(len(each.by_text) for each in repeated)
    return texts > _OWN_WORDS_SHARE * sum(len(each.all) for each in repeated)


def _without_copies(head: _Trials, base: _Trials) -> Sequence[Trace]:
    """A new text that is the same in every trial is a fixed reply, such as a guardrail's, and no copy."""
    is_fixed_reply = len(head.by_text) == 1 and head.by_text.keys().isdisjoint(base.by_text)
    if is_fixed_reply:
        return head.all
    return head.distinct
