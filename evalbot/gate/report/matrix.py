"""A judge's confusion matrix, with its budgets and rates, and the facts in small print beneath it."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import Cell, percent, pluralize
from evalbot.gate.evidence import MISTAKES
from evalbot.gate.result.judge import Allowance, Ceiling, Comparison, JudgeResult
from evalbot.report import blocks as b


def matrix_grid(judge: JudgeResult) -> b.CountGrid:
    """The matrix. A count that differs from the base's shows both, as in `3 → 5`."""
    on_base = judge.matrix
    if judge.base and judge.base.matrix.total:
        on_base = judge.base.matrix
    figures = {}
    for cell, count in judge.matrix:
        before = getattr(on_base, cell)
        figures[cell] = f"{count:,}" if count == before else f"{before:,} → {count:,}"
    notes: dict[str, list[str]] = {cell: [_budget(judge, cell), _rate(judge, cell)] for cell in MISTAKES}
    tones: dict[str, str] = {cell: "bad" for cell in MISTAKES if is_over(judge, cell)}
    return b.confusion_matrix(figures, notes, tones, "reference" if judge.reference else "label")


def fatal_count(judge: JudgeResult, cell: Cell) -> int:
    """How many unwaived FATAL mistakes are in this cell."""
    unwaived = (case for case in judge.disagreements if case.waiver is None)
    return sum(case.severity == "FATAL" and case.cell == cell for case in unwaived)


def is_over(judge: JudgeResult, cell: Cell) -> bool:
    """Whether the cell holds more than it may."""
    return fatal_count(judge, cell) > 0 or _allowance(judge, cell).exceeded


def facts(judge: JudgeResult) -> Iterator[str]:
    """The sentences under the matrix."""
    if judge.agreement is not None and judge.always_pass_agreement is not None:
        always_pass = _agreement(judge.always_pass_agreement)
        yield f"Agreement {_agreement(judge.agreement)}; a judge that always passes scores {always_pass}."
        yield "Upper bounds hold with 95% confidence."
    if judge.ceiling:
        yield from _ceiling(judge.ceiling)
    if judge.base:
        yield from _against_the_base(judge.base)
    if judge.unlabelled:
        yield f"{judge.unlabelled:,} unlabelled, and so not counted."
    if judge.flip_rate is not None:
        yield f"Flip rate {judge.flip_rate:.0%} across repeats."
    if judge.wavering:
        yield f"Its answers differ on {listed(judge.wavering)}: the rubric or the label is unclear there."
    if judge.escalated is not None:
        yield f"{judge.escalated:,} of {judge.matrix.total:,} escalated."
    if judge.verification and judge.verification.confirmed:
        yield f"{pluralize(judge.verification.confirmed, 'verdict')} verified."
    if judge.models:
        yield f"Answered by {listed(judge.models, 3)}."
    if judge.record_format == 1:
        yield (
            "Its record has format 1, in which a sentence in a trace can sway it more easily: "
            f"`evalbot run --fresh --judge {judge.name}` moves it to format 2."
        )


def _allowance(judge: JudgeResult, cell: Cell) -> Allowance:
    return judge.missed if cell == "missed" else judge.false_alarms


def _budget(judge: JudgeResult, cell: Cell) -> str:
    allowance = _allowance(judge, cell)
    fatal = fatal_count(judge, cell)
    words = f"budget {allowance.budget:,}"
    if fatal:
        words = f"{fatal:,} FATAL, {words}"
    if allowance.waived:
        words += f", {allowance.waived:,} waived"
    return words


def _rate(judge: JudgeResult, cell: Cell) -> str:
    """The cell's count as a rate, with its upper bound."""
    allowance = _allowance(judge, cell)
    mistakes = allowance.sample_mistakes
    size = allowance.sample_size
    if cell == "missed":
        verb = "missed"
        whole = judge.matrix.failures
    else:
        verb = "flagged"
        whole = judge.matrix.passes
    if not whole:
        return "no such traces, so no rate"
    if allowance.rate_at_most is None or not size:
        return f"no rate, since none of these is {_sample_of(judge)}"
    count = f"{mistakes:,} of {size:,} {verb}"
    if size != whole:
        count = f"{_sample_of(judge)}, {count}"
    if mistakes >= size:
        return f"{count}: 100%"
    return f"{count}: {percent(mistakes / size)}, and may be up to {percent(allowance.rate_at_most)}"


def _sample_of(judge: JudgeResult) -> str:
    """The traces that the rates rest on, where those are not all."""
    if "test" in judge.splits:
        return "in `test`"
    return "among those picked without a verdict"


def _agreement(share: float) -> str:
    """As a percentage. Only a judge with no mistake reads as 100%."""
    if 0.99 < share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.0%}"


def _against_the_base(base: Comparison) -> Iterator[str]:
    if base.broken or base.fixed:
        words = f"{len(base.broken):,} newly broken, {len(base.fixed):,} newly fixed"
        if base.mcnemar_p is not None:
            words += f" (exact McNemar p = {base.mcnemar_p:.2g})"
        yield f"{words}."
    if base.added:
        yield f"Added {listed(base.added)}."
    if base.removed:
        yield f"Removed {listed(base.removed)}."


def _ceiling(ceiling: Ceiling) -> Iterator[str]:
    yield (
        f"On the same {pluralize(ceiling.items, 'trace')}, the raters' alpha with each other is "
        f"{_alpha(ceiling.people)}, and the judge's with them is {_alpha(ceiling.judge)}."
    )
    if ceiling.ties:
        ties = pluralize(ceiling.ties, "unjudged tie")
        yield f"With the {ties}, the raters' is {_alpha(ceiling.people_with_ties)}."
    if ceiling.people_with_ties is not None and ceiling.people_with_ties <= 0:
        yield "The raters agree no better than chance."


def _alpha(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"
