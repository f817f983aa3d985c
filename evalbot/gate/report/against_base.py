"""The section that compares the product with the base's."""

from collections.abc import Iterator, Sequence

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.change_in_words import interval_in_points, points, ranked, rates
from evalbot.gate.report.changed_cases import changed_cases
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.parts import by_reason
from evalbot.gate.result.product import AgainstBase, BaseTraces, ProductResult, RateChange
from evalbot.report import blocks as b

_HEADER = ["judge", "finding", "failure rate", "change, in points", "p"]
_KINDS_THAT_COMPARE = ("regression", "unfinished", "broken_case")


def against_base_section(result: GateResult) -> Iterator[b.Block]:
    product = result.traces
    if product is None or product.base is None:
        return
    base = product.base
    judges = ranked(product.against_base or [])
    broke_off = product.unfinished.against_base if product.unfinished else None
    rows = [row for judge in judges for row in _rows(judge)]
    if broke_off:
        # A base that broke off more says nothing of the product's quality.
        finding = b.Toned("fewer") if broke_off.direction == "better" else None
        rows.append(_row("unfinished trials", broke_off, finding))
    notes = [*_coverage(base), *_limitations(product, judges)]
    lists = list(changed_cases(result, product))
    if not (rows or notes or lists):
        return
    blocks = [b.Table(_HEADER, rows, text_columns=2), b.Bullets(notes), *lists]
    tone = "pass"
    if any(finding.is_open and finding.kind in _KINDS_THAT_COMPARE for finding in result.findings):
        tone = "blocked"
    elif base.missing:
        tone = "undecided"
    is_calm = result.status == "pass" and not any(judge.worse for judge in judges)
    yield b.Section(
        "Against the base", blocks, tone, pluralize(base.paired_cases, "paired case"), folded=is_calm
    )


def _rows(judge: AgainstBase) -> Iterator[list[str | b.Toned]]:
    name = f"`{judge.judge}`"
    if judge.worse and not judge.can_block:
        why = "HARMLESS" if judge.severity == "HARMLESS" else "a draft"
        yield _row(name, judge, b.Toned(f"worse, but {why}", "warn"))
    elif judge.is_disputed:
        yield _row(name, judge, b.Toned("unclear", "warn"))
    else:
        yield _row(name, judge)
    own = judge.under_own_judges
    if own and own.interval and judge.is_disputed:
        yield _row(f"{name}, each side's own version", own, b.Toned("unclear", "warn"))


def _row(name: str, change: RateChange, finding: b.Toned | None = None) -> list[str | b.Toned]:
    interval = " to ".join(map(_signed, interval_in_points(change)))
    return [name, finding or _finding(change), rates(change), interval, _p_value(change.p or 0)]


def _finding(change: RateChange) -> b.Toned:
    if not change.worse:
        return b.Toned(change.direction)
    if change.accepted_by:
        return b.Toned(f"worse, accepted by `{change.accepted_by}`", "warn")
    return b.Toned("worse", "blocked")


def _signed(number: float) -> str:
    if not number:
        return "0"
    return f"{number:+g}".replace("-", "−")


def _p_value(p: float) -> str:
    if p < 0.0001:
        return "<0.0001"
    return f"{p:.2g}"


def _coverage(base: BaseTraces) -> Iterator[str]:
    """Which cases and trials the comparison lacks."""
    if base.unreadable:
        yield f"The base's traces cannot be read. {base.unreadable}"
    short = [case for case in base.short_cases if case.head_trials]
    if short:
        named = ", ".join(f"`{c.case}` ({c.head_trials:,} of {c.base_trials:,})" for c in short[:10])
        if len(short) > 10:
            named += f" and {len(short) - 10:,} more"
        yield f"Fewer trials than on the base, so the rest count as unfinished: {named}."
    if base.removed_cases:
        yield f"{pluralize(len(base.removed_cases), 'removed case')}: {listed(base.removed_cases, 10)}."
    reworded = base.reworded_cases
    if reworded:
        cases = pluralize(len(reworded), "case")
        yield f"{cases} with another `input`, not compared: {listed(reworded, 10)}."
    not_added = set(reworded)
    added = [name for name in base.new_cases if name not in not_added]
    if added:
        yield f"{pluralize(len(added), 'new case')}, not compared: {listed(added, 10)}."
    new = set(base.new_cases)
    unfinished = [name for name in base.left_out if name not in new]
    if unfinished:
        yield f"Not compared, since one side finished no trial: {listed(unfinished, 10)}."


def _limitations(product: ProductResult, judges: Sequence[AgainstBase]) -> Iterator[str]:
    """What the comparison could have missed."""
    for judge in product.judges:
        if judge.only_compares:
            yield f"`{judge.name}` fails its golden traces, as it does on the base, so it may miss a change."
    if product.severity_per_round is not None:
        return
    known = {failure.judge for failure in product.failures if failure.known}
    # One FATAL blocks by itself, so what the test would miss there is of no account.
    tested = [judge for judge in judges if judge.severity != "FATAL" or judge.judge in known]
    cleared = [judge for judge in tested if judge.can_block and not judge.worse and not judge.is_disputed]
    for names, words in by_reason((judge.judge, _sensitivity(judge)) for judge in cleared):
        yield f"On {names}, {words}"


def _sensitivity(judge: AgainstBase) -> str:
    words = "this suite would not reliably catch any rise."
    if judge.detectable:
        words = f"this suite would catch a rise of {points(100 * judge.detectable)} about 9 times in 10."
    if judge.smaller:
        change, trials = judge.smaller
        words += f" With {pluralize(trials, 'trial')} a side, it would catch {points(100 * change)}."
    return words
