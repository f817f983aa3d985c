"""The section that compares the product with its base, and its line for the headline."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil, floor

from evalbot.core.errors import listed
from evalbot.core.vocabulary import counted, percent
from evalbot.gate.report.items import checks_of, problem_item
from evalbot.gate.result import GateResult
from evalbot.gate.result.product import AgainstBase, BaseTraces, ChangedCase
from evalbot.report.blocks import Block, Bullets, Count, Counts, Explorer, Item, Section, Table, Toned


def comparisons(result: GateResult) -> list[AgainstBase]:
    """Those that have figures, the most worrying first."""

    def rank(judge: AgainstBase) -> tuple[bool, bool, bool, float]:
        assert judge.interval
        return not judge.blocks, not judge.can_block, not judge.worse, -judge.interval[1]

    judges = (result.traces and result.traces.against_base) or []
    return sorted((judge for judge in judges if judge.interval), key=rank)


def change_in_words(judge: AgainstBase) -> str:
    low, high = _rounded(judge)
    if judge.worse:
        worse = f"the product got worse on `{judge.judge}`"
        if low < 0:  # The test weighs a case by its trials, and the rates do not.
            return f"{worse} in the cases with the most trials, though {_rates(judge)} over all"
        return f"{worse}: {_rates(judge)}, by {_span(low, high)}"
    bound = f"{_span(-high, -low)} better" if high < 0 else f"could be up to {_points(high)} worse"
    return f"`{judge.judge}` failures {_rates(judge)}; {bound}"


def against_base_section(result: GateResult) -> Iterator[Block]:
    if not (result.traces and (base := result.traces.base)):
        return
    judges = comparisons(result)
    rows: list[list[str | Toned]] = [
        [f"`{judge.judge}`", _finding(judge), _rates(judge), _interval(judge), _p(judge.p or 0)]
        for judge in judges
    ]
    items = [_item(judge, case) for judge in judges for case in judge.changed]
    items += [
        replace(problem_item(problem), badges=[judge.judge])
        for judge in result.traces.against_base or ()
        for problem in judge.base_problems
    ]
    names = {"rose": "newly failing", "fell": "newly fixed", "errors": "with no verdict on the base"}
    sizes = {key: sum(key in item.keys for item in items) for key in names}
    tones = {"rose": "bad" if any(judge.blocks for judge in judges) else "", "fell": "", "errors": "warn"}
    counts = [Count(key, f"{sizes[key]:,}", names[key], tone=tones[key]) for key in names if sizes[key]]
    lists = {
        "rose": "The newly failing cases",
        "fell": "The newly fixed cases",
        "errors": "The base's errors",
    }
    blocks: list[Block] = [
        Table(["judge", "finding", "failure rate", "change, in points", "p"], rows, text_columns=2),
        Bullets([*_gaps(base), *_sensitivity(judges)]),
        *([Explorer([Counts(counts)], items, lists, counts[0].key, "case")] if items else []),
    ]
    tone = "blocked" if any(judge.blocks for judge in judges) else "undecided" if base.missing else "pass"
    yield Section("Against the base", blocks, tone, counted(base.paired_cases, "paired case"))


def _finding(judge: AgainstBase) -> Toned:
    if not judge.worse:
        return Toned("better" if judge.interval and judge.interval[1] < 0 else "within noise")
    if judge.accepted_by:
        return Toned(f"worse, accepted by `{judge.accepted_by}`", "warn")
    if judge.can_block:
        return Toned("worse", "blocked")
    return Toned(f"worse, but {'HARMLESS' if judge.severity == 'HARMLESS' else 'a draft'}", "warn")


def _rates(judge: AgainstBase) -> str:
    return f"{percent(judge.base_rate or 0)} → {percent(judge.head_rate or 0)}"


def _interval(judge: AgainstBase) -> str:
    return " to ".join(f"{end:+g}".replace("-", "−") if end else "0" for end in _rounded(judge))


def _rounded(judge: AgainstBase) -> tuple[float, float]:
    """In points, and outwards, so that rounding claims nothing."""
    low, high = judge.interval or (-1, 1)
    low_steps, high_steps = (10 if abs(end) < 0.02 else 1 for end in (low, high))
    return floor(low * 100 * low_steps) / low_steps, ceil(high * 100 * high_steps) / high_steps


def _span(least: float, most: float) -> str:
    return f"{least:g} to {_points(most)}"


def _points(points: float) -> str:
    figure = f"{round(points, 2):g}"
    return f"{figure} point{'' if figure == '1' else 's'}"


def _p(p: float) -> str:
    return "<0.0001" if p < 0.0001 else f"{p:.2g}"


def _gaps(base: BaseTraces) -> Iterator[str]:
    if base.unreadable:
        yield f"The base's traces cannot be read. {base.unreadable}"
    if short := base.short_cases:
        named = [f"`{c.case}` ({c.head_trials:,} of {c.base_trials:,})" for c in short[:10]]
        rest = f" and {len(short) - 10:,} more" if short[10:] else ""
        yield f"Fewer trials than on the base: {', '.join(named)}{rest}."
    if base.new_cases:
        yield f"{counted(len(base.new_cases), 'new case')}, not compared: {listed(base.new_cases, 10)}."


def _sensitivity(judges: Sequence[AgainstBase]) -> Iterator[str]:
    """One FATAL blocks by itself, so what the test would miss there is of no account."""
    for judge in judges:
        if judge.can_block and not judge.worse and judge.severity != "FATAL":
            rise = (
                judge.detectable and f"catch a rise of {_points(100 * judge.detectable)} about 9 times in 10"
            )
            words = f"On `{judge.judge}`, this suite would {rise or 'not reliably catch any rise'}."
            if judge.smaller:
                change, trials = judge.smaller
                words += f" With {counted(trials, 'trial')} a side, it would catch {_points(100 * change)}."
            yield words


def _item(judge: AgainstBase, case: ChangedCase) -> Item:
    rose = case.head_failed * case.base_trials > case.base_failed * case.head_trials
    before, after = f"{case.base_failed} of {case.base_trials}", f"{case.head_failed} of {case.head_trials}"
    remarks = [
        f"`{judge.judge}` failed {before} → {after}",
        f"head `{case.head.id}`, base `{case.base.id}`",
        *(checks_of(case.head) if rose else (f"the base {check}" for check in checks_of(case.base))),
    ]
    texts = []
    for side, trial in (("head", case.head), ("base", case.base)):
        conversation = "\n".join(f"{name}: {text}" for name, text in trial.text.items())
        texts += [(f"reasoning on the {side}", trial.reasoning), (side, conversation)]
    return Item(case.case, ["rose" if rose else "fell"], (), remarks, texts)
