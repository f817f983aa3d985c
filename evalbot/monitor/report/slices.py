"""One judge's rate in each slice of `--by`: as bars on a page, and as a table elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalbot.monitor.report.wording import rate_figures, slice_name, worst_slices_first
from evalbot.monitor.result import JudgeRate, SliceRate
from evalbot.report.blocks import Drawing, Table
from evalbot.report.escaping import one_line


@dataclass(frozen=True)
class _Bar:
    """One slice on a page. Its positions are in percent of the chart's width."""

    name: str
    figures: dict[str, str]
    gaps: str
    """The traces that are unfinished or have no verdict, in words."""
    length: float
    low: float
    high: float
    is_above_ceiling: bool


def title(field: str) -> str:
    return f"By `{field}`, worst first"


def caveat(judges: Sequence[JudgeRate]) -> str:
    words = "Only the rate of the whole sample can block."
    if any(judge.basis == "corrected" for judge in judges):
        words += " The correction assumes that a judge errs alike in each slice."
    return words


def chart(judge: JudgeRate, field: str) -> Drawing:
    parts = worst_slices_first(judge)
    basis = "corrected" if judge.basis == "corrected" else "observed"
    ends = [judge.max_rate or 0]
    for part in parts:
        ends += [_rate(part), *(part.interval or ())]
    full_width = max(ends) or 1

    ceiling = None
    if judge.max_rate is not None:
        ceiling = _position(judge.max_rate, full_width)
    bars = [_bar(part, judge, full_width) for part in parts]
    context = {"field": field, "basis": basis, "bars": bars, "ceiling": ceiling}
    return Drawing(__package__, "slices.html.j2", context, [_table(parts, field)], ["slices.css"])


def _bar(part: SliceRate, judge: JudgeRate, full_width: float) -> _Bar:
    rate = _rate(part)
    low, high = part.interval or (rate, rate)
    gaps = []
    if part.unfinished:
        gaps.append(f"{part.unfinished:,} unfinished")
    if part.errors:
        gaps.append(f"{part.errors:,} with no verdict")
    is_held_to_ceiling = judge.max_rate is not None and judge.rate is not None
    return _Bar(
        name=one_line(part.value or "(none)"),
        figures=rate_figures(part),
        gaps=", ".join(gaps),
        length=_position(rate, full_width),
        low=_position(low, full_width),
        high=_position(high, full_width),
        is_above_ceiling=is_held_to_ceiling and rate > (judge.max_rate or 0),
    )


def _table(parts: Sequence[SliceRate], field: str) -> Table:
    has_unfinished = any(part.unfinished for part in parts)
    has_errors = any(part.errors for part in parts)
    rows = []
    for part in parts:
        row = rate_figures(part)
        if has_unfinished:
            row["unfinished"] = f"{part.unfinished:,}"
        if has_errors:
            row["no verdict"] = f"{part.errors:,}"
        rows.append({f"`{field}`": slice_name(part)} | row)
    return Table(list(rows[0]), [list(row.values()) for row in rows])


def _rate(part: SliceRate) -> float:
    """The slice's corrected rate, or else its observed one, or else 0."""
    if part.corrected_rate is not None:
        return part.corrected_rate
    return part.observed_rate or 0


def _position(rate: float, full_width: float) -> float:
    return round(100 * rate / full_width, 2)
