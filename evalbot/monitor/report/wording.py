"""The words and figures that the report of a run and the dashboard share."""

from collections.abc import Iterator, Sequence

from evalbot.core.errors import listed
from evalbot.core.vocabulary import STATUSES, Status, pluralize
from evalbot.gate.result.parts import Matrix
from evalbot.monitor.estimate import ceiling_text
from evalbot.monitor.result import Draw, JudgeRate, SliceRate
from evalbot.report.blocks import Toned

NO_FIGURE = "–"


def headline(status: Status, judges: Sequence[JudgeRate], when: str = "") -> str:
    """The status and its cause. It claims only what was measured."""
    gating = [judge for judge in judges if judge.gate]
    if not gating:
        return f"Undecided{when}: every judge is a draft"
    deciding = [judge for judge in gating if judge.status == status]
    named = listed([judge.name for judge in deciding], 3)
    if status == "blocked":
        return f"Blocked{when}: the failure rate is above its ceiling for {named}"
    if status == "pass":
        return f"Pass{when}: {_why_it_passes(gating)}"
    for judge in deciding:
        if judge.mostly_broke:
            return f"Undecided{when}: the product left {_unfinished_share(judge)} of the sample unfinished"
    return f"Undecided{when}: evidence is missing for {named or 'part of the sample'}"


def _why_it_passes(gating: Sequence[JudgeRate]) -> str:
    with_ceiling = [judge.name for judge in gating if judge.max_rate is not None]
    most_unfinished = max(gating, key=lambda judge: judge.unfinished / judge.sampled)
    if with_ceiling:
        words = f"the failure rate is within its ceiling for {listed(with_ceiling, 3)}"
    elif most_unfinished.unfinished:
        words = "no ceiling is set, and every finished trace was judged"
    else:
        words = "no ceiling is set, and the whole sample was judged"
    fatal = sum(judge.flagged for judge in gating if judge.severity == "FATAL")
    if fatal:
        words += f", with {fatal:,} FATAL flagged"
    if most_unfinished.unfinished:
        words += f"; {_unfinished_share(most_unfinished)} of the sample is unfinished"
    return words


def reasons_text(judge: JudgeRate, by: str | None) -> str:
    """Why a judge does not pass, and in which slice a rate that blocks is highest."""
    words = f"{'; '.join(judge.reasons)}."
    rated = [part for part in worst_slices_first(judge) if part.observed_rate is not None]
    if judge.status == "blocked" and len(rated) > 1:
        worst = rated[0]
        words += f" By `{by}`, it is highest for {slice_name(worst)}, with {_flagged_text(worst)} flagged."
    return words


def worst_slices_first(judge: JudgeRate) -> list[SliceRate]:
    """A slice without a single verdict leads, since anything may have happened in it."""
    return sorted(
        judge.slices or (), key=lambda part: (part.observed_rate is not None, -(part.observed_rate or 0))
    )


def slice_name(part: SliceRate) -> str:
    if part.value is None:
        return "(none)"
    # A backtick would end the name early.
    value = part.value.replace("`", "'")
    return f"`{value}`"


def worst_first(judge: JudgeRate) -> tuple[bool, int]:
    """A sort key that puts drafts last."""
    return not judge.gate, STATUSES.index(judge.status)


def status_badge(judge: JudgeRate) -> Toned:
    if not judge.gate:
        return Toned("draft", "draft")
    return Toned(judge.status, judge.status)


def figures(judge: JudgeRate) -> dict[str, str]:
    """A judge's figures, by the names that head them."""
    ceiling = NO_FIGURE
    if judge.max_rate is not None:
        ceiling = ceiling_text(judge.max_rate)
    shown = rate_figures(judge)
    if judge.basis == "observed":
        shown["95% interval"] += " (sampling only)"
    return shown | {"ceiling": ceiling}


def rate_figures(part: JudgeRate | SliceRate) -> dict[str, str]:
    """The figures that a whole sample and a slice both have, by the names that head them."""
    interval = NO_FIGURE
    if part.interval:
        interval = " to ".join(map(rate_text, part.interval))
    return {
        "flagged": _flagged_text(part),
        "observed": rate_text(part.observed_rate),
        "corrected": rate_text(part.corrected_rate),
        "95% interval": interval,
    }


def rate_text(rate: float | None) -> str:
    if rate is None:
        return NO_FIGURE
    if 0 < rate < 0.0005:
        return "<0.1%"
    return f"{rate:.1%}"


def sample_text(draw: Draw) -> str:
    words = f"Sampled {draw.sampled:,} of {pluralize(draw.traces, 'trace')} (seed {draw.seed})."
    if draw.skipped:
        words += f" Skipped {pluralize(draw.skipped, 'row or file', 'rows or files')} that held no trace."
    return words


def notes(judge: JudgeRate) -> Iterator[str]:
    """What a reader must know to read this judge's figures rightly."""
    if not judge.gate:
        yield "It is a draft, so it has no effect on the status."
    if judge.not_corrected:
        yield f"No corrected rate: {judge.not_corrected}."
    if judge.basis == "observed":
        yield "The interval is the observed rate's, and covers sampling error only."
    if judge.matrix and judge.corrected_rate is not None:
        yield from _correction(judge, judge.matrix)
    if judge.left_out:
        left_out = pluralize(judge.left_out, "golden trace")
        yield f"The correction leaves out {left_out} picked by a judge's verdict, which would bias it."
    if judge.unfinished:
        broke_off = pluralize(judge.unfinished, "conversation")
        share = _unfinished_share(judge)
        yield f"The rates leave out {broke_off} that the product did not finish, {share} of the sample."
    if judge.errors:
        yield from _without_verdict(judge)
    ceiling = judge.max_rate
    if ceiling is not None and judge.interval and judge.interval[0] < ceiling < judge.interval[1]:
        yield "The ceiling lies inside the interval, so the true rate may be on either side of it."


def _correction(judge: JudgeRate, matrix: Matrix) -> Iterator[str]:
    where = "the `test` split" if judge.split else "its golden traces"
    yield (
        f"The correction allows for its mistakes on {where}: it missed {matrix.missed:,} of "
        f"{pluralize(matrix.failures, 'failure')} and flagged {matrix.false_alarms:,} of "
        f"{pluralize(matrix.passes, 'pass', 'passes')}."
    )
    if judge.reference:
        yield (
            f"It is measured against the judge `{judge.reference}`, not people: the corrected rate is what "
            "that judge would flag, with that judge's own mistakes left in."
        )
    if judge.interval and (judge.interval[1] == 0 or judge.interval[0] == 1):
        yield "No true rate fits the number of flags, so the golden traces are probably unlike production."


def _without_verdict(judge: JudgeRate) -> Iterator[str]:
    words = f"No verdict on {pluralize(judge.errors, 'trace')}"
    if judge.error_causes:
        words += ": " + "; ".join(f"{cause} ({count:,})" for cause, count in judge.error_causes.items())
    yield f"{words}."
    yield "These count as passes for the rates and the interval's low end, and as failures for its high end."


def _flagged_text(part: JudgeRate | SliceRate) -> str:
    return f"{part.flagged:,} of {part.sampled - part.unfinished:,}"


def _unfinished_share(judge: JudgeRate) -> str:
    return rate_text(judge.unfinished / judge.sampled)
