"""Places a history's marks on the dashboard's charts, in percent so that they fit any screen."""

import datetime
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from math import ceil
from statistics import median_low
from typing import NamedTuple

from evalbot.core.vocabulary import STATUSES, Severity
from evalbot.monitor.days import day_text, today
from evalbot.monitor.history_line import HistoryLine
from evalbot.monitor.report.runs import JudgeRuns
from evalbot.monitor.result import Basis, Standing

_AXIS_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25)
_MOST_AXIS_STEPS = 5
_MOST_DATES = 5
_LONE_BAND_WIDTH = 1.2
# What the reader calls those parts of a fingerprint whose names would mislead.
_PART_NAMES = {
    "python": "code",
    "verdict": "verdict field",
    "show": "shown fields",
    "format": "prompt format",
}


class Tick(NamedTuple):
    """A label on an axis."""

    position: float
    label: str


class Slot(NamedTuple):
    """One run's share of a chart's width."""

    date: datetime.date
    left: float
    width: float

    @property
    def x(self) -> float:
        return round(self.left + self.width / 2, 3)


class CeilingLine(NamedTuple):
    """A ceiling, for as long as it held."""

    left: float
    right: float
    y: float


class Timeline:
    """The axis of time, which all of a page's charts share. Each day is as wide, and its runs divide it."""

    def __init__(self, lines: Sequence[HistoryLine]) -> None:
        self.first = lines[0].date
        self.last = lines[-1].date
        self._days = (self.last - self.first).days + 1
        self.slots: dict[tuple[datetime.date, str], Slot] = {}
        """By day and input."""
        for date, of_day in groupby(lines, lambda line: line.date):
            inputs = dict.fromkeys(line.sample.input for line in of_day)
            width = 100 / self._days / len(inputs)
            for index, input in enumerate(inputs):
                self.slots[date, input] = Slot(date, self._left(date) + index * width, width)

    @property
    def ticks(self) -> list[Tick]:
        days_apart = ceil(self._days / _MOST_DATES)
        if days_apart > 4:
            days_apart = 7 * ceil(days_apart / 7)
        ticks = []
        for days_back in range(0, self._days, days_apart):
            date = self.last - datetime.timedelta(days_back)
            middle = round(self._left(date) + 50 / self._days, 3)
            label = f"{date:%b %Y}" if days_apart > 70 else day_text(date)
            ticks.append(Tick(middle, label))
        return ticks

    def _left(self, date: datetime.date) -> float:
        return 100 * (date - self.first).days / self._days


class Point:
    """One run of one judge."""

    def __init__(self, line: HistoryLine, timeline: Timeline) -> None:
        self.line = line
        self.date = line.date
        self.judge = line.rates()
        self.slot = timeline.slots[line.date, line.sample.input]
        self.x = self.slot.x

    @property
    def highest_rate(self) -> float:
        """The highest rate that the axis must reach for this run."""
        judge = self.judge
        rates = [judge.rate, judge.observed_rate, judge.max_rate]
        # The wide interval of a run that broke off would flatten all the others.
        if judge.interval and not judge.errors:
            rates += judge.interval
        return max(filter(None, rates), default=0)

    @property
    def drawn_as(self) -> Basis | None:
        """Which of its rates the line passes through. None if it has no rate."""
        if self.judge.rate is None:
            return None
        return self.judge.basis

    @property
    def tone(self) -> str:
        """Its status, or a blank for a run with nothing to point out."""
        if self.judge.gate and self.judge.status != "pass":
            return self.judge.status
        return ""


class Change(NamedTuple):
    """The first run of a changed judge."""

    point: Point
    words: str


class RateSeries:
    """One judge's rate over time."""

    def __init__(self, runs: JudgeRuns, timeline: Timeline) -> None:
        self.name = runs.name
        self.former_names = runs.former_names
        self.points = [Point(line, timeline) for line in runs.lines]
        self.latest = _worst_of_latest_day(self.points)
        self.stretches = _stretches(self.points)
        self.lone = [stretch[0] for stretch in self.stretches if len(stretch) == 1]
        """The points that no line passes through."""
        self._on_time = [point for point in self.points if not point.line.backfilled]

        # The axis runs from 0 to a round rate.
        highest = max(point.highest_rate for point in self.points)
        self._step = next(step for step in _AXIS_STEPS if highest <= step * _MOST_AXIS_STEPS)
        self._steps = max(ceil(highest / self._step - 1e-9), 1)

    def y(self, rate: float) -> float:
        return round(100 - 100 * rate / (self._step * self._steps), 2)

    @property
    def ticks(self) -> list[Tick]:
        rates = [number * self._step for number in range(self._steps + 1)]
        return [Tick(self.y(rate), f"{rate * 100:g}%") for rate in rates]

    @property
    def changes(self) -> list[Change]:
        """Where the judge changed. A day that was judged later says nothing of when that was."""
        changes = []
        for before, after in pairwise(self._on_time):
            if before.judge.fingerprint != after.judge.fingerprint:
                words = f"On {day_text(after.date)}, {_what_changed(before.judge, after.judge)}."
                changes.append(Change(after, words))
        return changes

    @property
    def backfilled(self) -> list[str]:
        """The days that were judged later, by another version of the judge than the days around them."""
        days = []
        for point in self.points:
            if point.line.backfilled and point.judge.fingerprint != self._judge_on(point.date).fingerprint:
                days.append(day_text(point.date))
        return days

    def line(self, stretch: Sequence[Point]) -> str:
        """The `points` of an SVG polyline through the rates."""
        return " ".join(f"{point.x},{self.y(point.judge.rate or 0)}" for point in stretch)

    def band(self, stretch: Sequence[Point]) -> str:
        """The `points` of an SVG polygon around the intervals."""
        offsets = [0.0]
        if len(stretch) == 1:
            offsets = [-_LONE_BAND_WIDTH / 2, _LONE_BAND_WIDTH / 2]
        top = []
        bottom = []
        for point in stretch:
            low, high = point.judge.interval or (0, 0)
            for offset in offsets:
                top.append(f"{point.x + offset:g},{self.y(high)}")
                bottom.append(f"{point.x + offset:g},{self.y(low)}")
        return " ".join([*top, *reversed(bottom)])

    @property
    def ceilings(self) -> list[CeilingLine]:
        lines = []
        for ceiling, points in groupby(self.points, lambda point: point.judge.max_rate):
            if ceiling is None:
                continue
            slots = [point.slot for point in points]
            right = slots[-1].left + slots[-1].width
            lines.append(CeilingLine(round(slots[0].left, 3), round(right, 3), self.y(ceiling)))
        return lines

    def _judge_on(self, date: datetime.date) -> Standing:
        """The version of the judge that was in use on a day."""
        on_time = self._on_time or self.points
        for point in reversed(on_time):
            if point.date <= date:
                return point.judge
        return on_time[0].judge


class CountSeries:
    """What the gating judges of one severity flagged in each run."""

    def __init__(self, severity: Severity, points: Sequence[Point]) -> None:
        self.severity = severity
        self.counts = Counter[Slot]()
        for point in points:
            if point.judge.gate and point.judge.severity == severity:
                self.counts[point.slot] += point.judge.flagged
        most = max([1, *self.counts.values()])
        unit = 10 ** (len(str(most)) - 1)
        self.top = unit * ceil(most / unit)
        """The top of the axis: the highest count, rounded up to one digit and zeros."""


def _worst_of_latest_day(points: Sequence[Point]) -> Point:
    """The run that speaks for a judge. A day may have several inputs, and a good one must not hide a bad one.

    East of Greenwich it may be tomorrow already. Such a run counts beside today's, and not in its place.
    """
    now = today()
    latest_day = max((point.date for point in points if point.date <= now), default=now)
    newest_first = [point for point in reversed(points) if point.date >= latest_day]
    return min(newest_first, key=lambda point: STATUSES.index(point.judge.status))


def _stretches(points: Sequence[Point]) -> list[list[Point]]:
    """The runs that each line joins. None crosses a run without a rate, or over twice the usual pause."""
    pauses = [(after.date - before.date).days for before, after in pairwise(points)]
    usual_pause = median_low([pause for pause in pauses if pause] or [1])
    stretches = [[points[0]]]
    for (before, after), pause in zip(pairwise(points), pauses, strict=True):
        if pause > 2 * usual_pause or before.drawn_as != after.drawn_as:
            stretches.append([])
        stretches[-1].append(after)
    return [stretch for stretch in stretches if stretch[0].drawn_as]


def _what_changed(before: Standing, after: Standing) -> str:
    old = before.fingerprint
    new = after.fingerprint
    parts = [part for part in sorted(old | new) if old.get(part) != new.get(part)]
    names = " and ".join(_PART_NAMES.get(part, part) for part in parts)
    if "model" in parts and "model" in old and "model" in new:
        return f"the {names} changed (`{old['model']}` to `{new['model']}`)"
    return f"the {names} changed"
