"""The dashboard. Its figures follow from the history alone, so the order of runs changes nothing."""

import datetime
from collections.abc import Collection, Sequence

from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, pluralize, worst_status
from evalbot.monitor.history import HistoryLine
from evalbot.monitor.report.charts import CountSeries, Point, RateSeries, Timeline, day
from evalbot.monitor.report.outline import COLUMNS, NONE, figures, headline, notes, scope, state, worst_first
from evalbot.monitor.result import JudgeRate
from evalbot.report.blocks import Block, Drawing, Fold, Notice, Outline, Paragraph, Section, Table, Toned

# After this long without a run, a judge's last pass is no evidence. Time alone never lifts a block.
LAPSE = datetime.timedelta(days=30)
_LAPSED = f"it has not run for over {LAPSE.days} days: run it, or delete its lines from the history"
_FOOTER = (
    "The observed rate is what a judge flags. The corrected rate allows for its misses and false alarms. "
    "This page holds no trace text."
)


def outline(lines: Sequence[HistoryLine], declared: Collection[str]) -> Outline:
    """`lines` are oldest first. `declared` are the judges that gate in today's config."""
    timeline = Timeline(lines)
    names = sorted({line.judge.name for line in lines})
    points = [Point(line, timeline) for line in lines]
    rates = [RateSeries([point for point in points if point.judge.name == name]) for name in names]
    rates.sort(key=lambda series: worst_first(series.latest.judge))
    lapsed = [series for series in rates if timeline.last - series.latest.date > LAPSE]
    retired = [series for series in lapsed if series.latest.judge.name not in declared]
    current = [series for series in rates if series not in retired]
    gating = [_standing(each.latest, timeline.last) for each in current if each.latest.judge.gate]
    status = worst_status(judge.status for _, judge in gating) if gating else "undecided"
    dates = sorted({date for date, judge in gating if judge.status == status}) or [timeline.last]
    when = f" on {_dated(dates[0])}" if len(dates) == 1 else f" from {day(dates[0])} to {_dated(dates[-1])}"
    obstacles = [f"`{j.name}`, on {day(date)}: {'; '.join(j.reasons)}." for date, j in gating if j.reasons]
    span = f"The history runs from {_dated(timeline.first)} to {_dated(timeline.last)}."
    if retired:
        left_out = listed(series.latest.judge.name for series in retired)
        span += f" Not run in its last {LAPSE.days} days and no longer gating, so left out here: {left_out}."
    return Outline(
        headline(status, [judge for _, judge in gating], when),
        [Notice(obstacles, status), Paragraph(span, small=True)],
        [*(_judge(series, timeline) for series in current + retired), *_counts(points, timeline)],
        footer=_FOOTER,
        status=status,
    )


def _standing(latest: Point, today: datetime.date) -> tuple[datetime.date, JudgeRate]:
    """What a judge's latest run still says, and of which day."""
    if today - latest.date > LAPSE and latest.judge.status == "pass":
        return today, latest.judge.model_copy(update={"status": "undecided", "reasons": [_LAPSED]})
    return latest.date, latest.judge


def _judge(series: RateSeries, timeline: Timeline) -> Section:
    latest, judge = series.latest, series.latest.judge
    header = ["date", "status", *COLUMNS, "no verdict", "measured against"]
    runs = Table(header, [_row(point) for point in reversed(series.points)], text_columns=2)
    chart = _chart("rates", timeline, series=series, readings=_readings)
    when = (
        f" on {_dated(latest.date)}" if latest.date == timeline.last else f", last run {_dated(latest.date)}"
    )
    return Section(
        judge.name,
        [
            chart,
            Paragraph(" ".join([scope(latest.line.sample), *notes(judge)]), True),
            Fold(f"{pluralize(len(series.points), 'run')} as a table", [runs]),
        ],
        tone=state(judge).tone,
        note=f"{state(judge).text}{when} · severity {judge.severity}",
    )


def _readings(point: Point) -> list[tuple[str, str]]:
    return [pair for pair in zip(COLUMNS, figures(point.judge), strict=True) if pair[1] != NONE]


def _row(point: Point) -> list[str | Toned]:
    judge = point.judge
    truth = judge.reference or (pluralize(judge.matrix.total, "label") if judge.matrix else NONE)
    return [str(point.date), state(judge), *figures(judge), f"{judge.errors:,}", truth]


def _counts(points: Sequence[Point], timeline: Timeline) -> list[Block]:
    counts = [series for severity in SEVERITIES if (series := CountSeries(severity, points)).counts]
    remark = "Summed over the judges that ran, uncorrected and without drafts. Each row has its own scale."
    is_series = len(timeline.slots) > 1
    blocks: list[Block] = [_chart("counts", timeline, counts=counts), Paragraph(remark, small=True)]
    return [Section("Flagged in each sample, by severity", blocks)] if counts and is_series else []


def _chart(kind: str, timeline: Timeline, **context: object) -> Drawing:
    context |= {"kind": kind, "timeline": timeline}
    return Drawing("evalbot.monitor.report", "charts.html.j2", context, assets=["dashboard.css"])


def _dated(date: datetime.date) -> str:
    return f"{day(date)} {date.year}"
