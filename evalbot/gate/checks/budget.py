"""A judge may miss no more failures, and raise no more false alarms, than its budget allows."""

from collections.abc import Iterator

from evalbot.core.disclosure import may_quote
from evalbot.core.vocabulary import Cell, pluralize
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding
from evalbot.traces.drawn import is_from_product_run


def check(judge: Evidence) -> Iterator[Finding]:
    budget = judge.config.budget
    missed = len(judge.unwaived_mistakes("missed"))
    if missed > budget.missed:
        with_waived = judge.count_in("missed")
        failures = pluralize(with_waived + judge.count_in("caught"), "failure")
        what = f"missed {with_waived:,} of {failures}{_on_this_product(judge, 'missed')}"
        yield _over_budget(judge, what, f"{missed} missed, budget {budget.missed}")
    false_alarms = len(judge.unwaived_mistakes("false_alarms"))
    if false_alarms > budget.false_alarms:
        what = f"raised {pluralize(judge.count_in('false_alarms'), 'false alarm')}"
        what += _on_this_product(judge, "false_alarms")
        reason = f"{pluralize(false_alarms, 'false alarm')}, budget {budget.false_alarms}"
        yield _over_budget(judge, what, reason)


def how_to_fix(judge: Evidence) -> list[Advice]:
    """The steps for a judge that disagrees with its labels."""
    steps = [Advice(text="Read the disagreements, then fix the judge, or the label if the judge was right.")]
    if not judge.config.rubric_file:
        return steps
    if judge.config.repetitions == 1:
        steps.append(Advice(text="If its answers vary from run to run, set `repeats: auto`."))
    splits = {judge.counted[id].split for id in judge.cells}
    if {"dev", "test"} <= splits:
        purpose = "to have a fix to the rubric proposed and tested."
        by_bot = None
        # The bot refuses to propose an edit where it may not quote the traces.
        if may_quote(judge.quote, golden=True):
            by_bot = f"Comment `/evalbot fix {judge.name}` {purpose}"
        steps.append(Advice(text=f"Run `evalbot align {judge.name}` {purpose}", with_bot_push=by_bot))
    return steps


def _on_this_product(judge: Evidence, cell: Cell) -> str:
    """Says how many of the mistakes in a cell are on traces that were labelled from a run of the product."""
    mistakes = [judge.counted[id] for id in judge.mistakes if judge.cells[id] == cell]
    on_product = sum(map(is_from_product_run, mistakes))
    if not on_product:
        return ""
    return f", {on_product:,} on this product's own traces"


def _over_budget(judge: Evidence, what: str, reason: str) -> Finding:
    return Finding(
        kind="budget",
        status="blocked",
        about="judge",
        judge=judge.name,
        headline=f"`{judge.name}` {what}",
        reasons=[reason],
        advice=how_to_fix(judge),
        inheritable=True,
    )
