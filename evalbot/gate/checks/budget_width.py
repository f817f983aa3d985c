"""A budget must be narrow enough that a judge which always gives the same answer would exceed it."""

from collections import Counter
from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.evidence import MISTAKES, Evidence
from evalbot.gate.result.finding import Advice, Finding

KIND = "budget_too_wide"
_ONLY_ANSWER = {"missed": "passes", "false_alarms": "fails"}


def check(judge: Evidence) -> Iterator[Finding]:
    labels = Counter([trace.label for trace in judge.counted.values()])
    # In a chain, a label is missing until the reference has given its verdict.
    if not labels or None in labels:
        return
    waived = Counter(judge.counted[id].label for id in judge.config.waivers if id in judge.counted)
    for cell, label in MISTAKES.items():
        allowed = getattr(judge.config.budget, cell)
        if allowed + waived[label] < labels[label]:
            continue
        budget = f"the `{cell}` budget of {allowed}"
        if waived[label]:
            budget += f" with {pluralize(waived[label], 'waiver')}"
        traces = f"{pluralize(labels[label], 'trace')} labelled {label}"
        why = f"a judge that always {_ONLY_ANSWER[cell]} would meet it"
        yield Finding(
            kind=KIND,
            status="blocked",
            about="judge",
            judge=judge.name,
            headline=f"the budget of `{judge.name}` is so wide that a useless judge would meet it",
            reasons=[f"{budget} is too wide for {traces}: {why}"],
            advice=[Advice(text="Lower the budget, or label more traces.")],
        )
