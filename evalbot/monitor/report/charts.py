"""A history as the dashboard's marks, placed in percent of a chart's size so that they fit any screen."""

import datetime
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import ceil
from statistics import median_low
from typing import NamedTuple

from evalbot.core.vocabulary import STATUSES, Severity
from evalbot.monitor.estimate import estimate
from evalbot.monitor.history import HistoryLine
from evalbot.monitor.result import Basis, JudgeRate, Standing
from evalbot.monitor.tally import Tally

_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25)
_MOST_STEPS = 5
_MOST_DATES = 5
_PART_NAMES = {"python": "code", "verdict": "verdict field", "show": "shown fields"}


def day(date: datetime.date) -> str:
    return f"{date.day} {date:%b}"


class Slot(NamedTuple):
    """One run's share of a chart's width."""

    date: datetime.date
    left: float
    width: float

    @property
    def x(self) -> float:
        return round(self.left + self.width / 2, 3)


class Timeline:
    """Every day is as wide as any other, and its runs share it. All of a page's charts use one."""

    def __init__(self, lines: Sequence[HistoryLine]) -> None:
        self.first, self.last = lines[0].date, lines[-1].date
        self._days = (self.last - self.first).days + 1
        self.slots: dict[tuple[datetime.date, str], Slot] = {}
        for date, of_day in groupby(lines, lambda line: line.date):
            inputs = dict.fromkeys(line.sample.input for line in of_day)
            width = 100 / self._days / len(inputs)
            for index, input in enumerate(inputs):
                self.slots[date, input] = Slot(date, self._left(date) + index * width, width)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step = ceil(self._days / _MOST_DATES)
        step = 7 * ceil(step / 7) if step > 4 else step
        dates = (self.last - datetime.timedelta(back) for back in range(0, self._days, step))
        return [
            (round(self._left(date) + 50 / self._days, 3), f"{date:%b %Y}" if step > 70 else day(date))
            for date in dates
        ]

    def _left(self, date: datetime.date) -> float:
        return 100 * (date - self.first).days / self._days


class Point:
    """One run of one judge."""

    def __init__(self, line: HistoryLine, timeline: Timeline) -> None:
        self.line, self.date = line, line.date
        tally = Tally(
            flagged=line.flagged, passed=line.judged - line.flagged, unfinished=line.unfinished or 0
        )
        self.judge = estimate(line.judge, line.sample.sampled, tally)
        self.judge.error_causes = {}  # The history does not keep why a trace got no verdict.
        self.slot = timeline.slots[line.date, line.sample.input]
        self.x = self.slot.x

    @property
    def reach(self) -> float:
        """The wide band of a run that broke off must not flatten all the others."""
        judge = self.judge
        high = judge.interval[1] if judge.interval and not judge.errors else 0
        return max(high, judge.rate or 0, judge.observed_rate or 0, judge.max_rate or 0)

    @property
    def drawn_as(self) -> Basis | None:
        return None if self.judge.rate is None else self.judge.basis

    @property
    def tone(self) -> str:
        """Blank for a run with nothing to point out."""
        return self.judge.status if self.judge.gate and self.judge.status != "pass" else ""


class RateSeries:
    """One judge over time."""

    def __init__(self, points: list[Point]) -> None:
        self.points = points
        last_day = [point for point in reversed(points) if point.date == points[-1].date]
        # A day may have several inputs, and a good one must not hide a bad one.
        self.latest = min(last_day, key=lambda point: STATUSES.index(point.judge.status))
        # The axis runs from 0 to a round rate.
        reach = max(point.reach for point in points)
        self._step = next(step for step in _STEPS if reach <= step * _MOST_STEPS)
        self._steps = max(ceil(reach / self._step - 1e-9), 1)
        self.lone = [stretch[0] for stretch in self.stretches if len(stretch) == 1]
        self._on_time = [point for point in self.points if not point.line.backfilled]

    def y(self, rate: float) -> float:
        return round(100 - 100 * rate / (self._step * self._steps), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.y(n * self._step), f"{n * self._step * 100:g}%") for n in range(self._steps + 1)]

    @property
    def changes(self) -> Iterator[tuple[Point, str]]:
        """Where the judge changed. A day that was judged later says nothing of when that was."""
        for before, after in pairwise(self._on_time):
            if change := _change(before.judge, after.judge):
                yield after, f"On {day(after.date)}, {change}."

    @property
    def backfilled(self) -> list[str]:
        """The days that were judged later, by another version of the judge than the days around them."""
        on_time = self._on_time or self.points

        def in_force(date: datetime.date) -> JudgeRate:
            return next((point for point in reversed(on_time) if point.date <= date), on_time[0]).judge

        late = (point for point in self.points if point.line.backfilled)
        return [day(point.date) for point in late if _change(in_force(point.date), point.judge)]

    @property
    def stretches(self) -> list[list[Point]]:
        """No line crosses a run that has no rate, or a pause of more than twice the usual one."""
        pauses = [(after.date - before.date).days for before, after in pairwise(self.points)]
        longest = 2 * median_low([pause for pause in pauses if pause] or [1])
        found = [self.points[:1]]
        for (before, after), pause in zip(pairwise(self.points), pauses, strict=True):
            if pause > longest or before.drawn_as != after.drawn_as:
                found.append([])
            found[-1].append(after)
        return [stretch for stretch in found if stretch[0].drawn_as]

    def line(self, stretch: Sequence[Point]) -> str:
        return " ".join(f"{point.x},{self.y(point.judge.rate or 0)}" for point in stretch)

    def band(self, stretch: Sequence[Point]) -> str:
        ends = [(point.x, point.judge.interval or (0, 0)) for point in stretch]
        if len(ends) == 1:
            ends = [(ends[0][0] + side, ends[0][1]) for side in (-0.6, 0.6)]
        outline = [*((x, high) for x, (_, high) in ends), *((x, low) for x, (low, _) in reversed(ends))]
        return " ".join(f"{x:g},{self.y(rate)}" for x, rate in outline)

    @property
    def ceilings(self) -> list[tuple[float, float, float]]:
        """Left, right and height, for as long as each ceiling held."""
        found = []
        for ceiling, group in groupby(self.points, lambda point: point.judge.max_rate):
            slots = [point.slot for point in group]
            if ceiling is not None:
                left, right = slots[0].left, slots[-1].left + slots[-1].width
                found.append((round(left, 3), round(right, 3), self.y(ceiling)))
        return found


class CountSeries:
    """What the gating judges of one severity flagged in each run."""

    def __init__(self, severity: Severity, points: Sequence[Point]) -> None:
        self.severity, self.counts = severity, Counter[Slot]()
        for point in points:
            if point.judge.gate and point.judge.severity == severity:
                self.counts[point.slot] += point.judge.flagged
        most = max([1, *self.counts.values()])
        unit = 10 ** (len(str(most)) - 1)
        self.top = unit * ceil(most / unit)


def _change(before: Standing, after: Standing) -> str:
    old, new = before.fingerprint, after.fingerprint
    parts = [_PART_NAMES.get(part, part) for part in sorted(old | new) if old.get(part) != new.get(part)]
    model = f" (`{old['model']}` to `{new['model']}`)" if "model" in {*old} & {*new} & {*parts} else ""
    return f"the {' and '.join(parts)} changed{model}" if parts else ""
