"""Evaluates the final edit on `test`, allowing for how often those traces have been used before."""

from collections.abc import Iterable
from dataclasses import replace

from evalbot.align.result import BeforeAndAfter, Conclusion, HeldOutResult
from evalbot.compare.ranking import rank_key
from evalbot.gate.budgets import tally
from evalbot.gate.evidence import Evidence
from evalbot.gate.text_index import identity
from evalbot.stats.binomial import mcnemar_gain_p


def significance(looks: int) -> float:
    """The p-value that this look must reach. Over any number of looks they add up to 5%."""
    if looks <= 1:
        return 0.04
    return 0.01 / (looks * (looks - 1))


def before_and_after(before: Evidence, after: Evidence) -> BeforeAndAfter:
    """The counts of a judge without and with an edit."""
    was = tally(before)
    now = tally(after)
    return BeforeAndAfter(
        before=was.matrix, after=now.matrix, severity_before=was.severity, severity_after=now.severity
    )


def evaluate_on_test(before: Evidence, after: Evidence, looks: int) -> HeldOutResult:
    """Whether the edit is a gain. Waivers do not count.

    Both judges have a verdict on the same `test` traces, and their share of the budget.
    """
    config = after.config.model_copy(update={"waivers": {}})
    before = replace(before, config=config)
    after = replace(after, config=config)
    fixed = _distinct(before, before.mistakes.keys() - after.mistakes.keys())
    broken = _distinct(before, after.mistakes.keys() - before.mistakes.keys())
    p = mcnemar_gain_p(broken, fixed)
    p_needed = significance(looks)
    conclusion: Conclusion = "unproven"
    if _is_worse(before, after):
        conclusion = "worse"
    elif p <= p_needed:
        conclusion = "gain"
    return HeldOutResult(
        **dict(before_and_after(before, after)),
        conclusion=conclusion,
        fixed=fixed,
        broken=broken,
        p=p,
        p_needed=p_needed,
        looks=looks,
    )


def _distinct(judge: Evidence, ids: Iterable[str]) -> int:
    """How many different texts these traces have. Copies share one answer, and are one piece of evidence."""
    return len({identity(judge.content(judge.counted[id])) for id in ids})


def _is_worse(before: Evidence, after: Evidence) -> bool:
    if _fatal_misses(after) > _fatal_misses(before):
        return True
    if rank_key(tally(after).severity) > rank_key(tally(before).severity):
        return True
    allowed_false_alarms = max(before.count_in("false_alarms"), after.config.budget.false_alarms)
    return after.count_in("false_alarms") > allowed_false_alarms and len(after.mistakes) > len(
        before.mistakes
    )


def _fatal_misses(judge: Evidence) -> int:
    fatal = [id for id, severity in judge.mistakes.items() if severity == "FATAL"]
    return sum(judge.cells[id] == "missed" for id in fatal)
