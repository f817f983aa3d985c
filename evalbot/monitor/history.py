"""The history file: one JSON line for each day, input and judge, and how a run joins it."""

import datetime
from pathlib import Path
from typing import Self

from evalbot.files.rewriting import rewrite
from evalbot.files.text import decode, refuse_conflict_markers
from evalbot.monitor.days import is_future, today
from evalbot.monitor.history_line import HistoryLine, LineKey, parse_line
from evalbot.monitor.result import JudgeRate, MonitorPlan, MonitorResult, SliceCounts, Standing


class History:
    def __init__(self) -> None:
        self._lines: dict[LineKey, HistoryLine] = {}
        self.remarks: list[str] = []
        """What the user should know about the date that an added run got."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """The history in a file, or an empty one if there is no such file yet."""
        if not path.exists():
            return cls()
        return cls.parse(path.read_bytes(), str(path))

    @classmethod
    def parse(cls, data: bytes, file: str) -> Self:
        text = decode(data, file)
        refuse_conflict_markers(text, file)
        lines = []
        for number, written in enumerate(text.split("\n"), 1):
            if written.strip():
                lines.append(parse_line(written, file, number))

        # A history that was joined with an older copy of itself still has the lines that were moved.
        moved = {line.key._replace(date=line.moved_from) for line in lines if line.moved_from}
        history = cls()
        for line in lines:
            if line.date_given or line.key not in moved:
                history._put(line)
        return history

    @property
    def lines(self) -> list[HistoryLine]:
        """Oldest first. Those of one day are in the order of their runs."""
        return sorted(self._lines.values(), key=lambda line: line.date)

    @property
    def landmarks(self) -> set[int]:
        """The landmarks of all its inputs."""
        checksums: set[int] = set()
        for line in self._lines.values():
            if line.landmarks:
                checksums |= line.landmarks.checksums
        return checksums

    def add(self, plan: MonitorPlan, result: MonitorResult) -> None:
        """Adds a line for each judge. Traces that are here already keep their date, unless one is given."""
        same_traces = [line for line in self.lines if line.sample.input == plan.sample.input]
        known_dates = {line.date for line in same_traces if not is_future(line.date)}
        date = plan.date or max(known_dates, default=today())

        wrong_dates = _wrong_dates(same_traces, plan.date)
        for line in same_traces:
            if line.date in wrong_dates:
                del self._lines[line.key]
                self._put(line.moved_to(date, backfilled=self._is_backfill(line.judge, date, plan)))
        for judge in result.judges:
            self._put(self._new_line(judge, date, plan, result.by))

        for wrong_date in sorted(wrong_dates):
            self.remarks.append(f"Moved these traces in the history from {wrong_date} to {date}.")
        other_dates = known_dates - wrong_dates - {date}
        if plan.date and other_dates:
            self.remarks.append(
                f"The history has the same traces under {max(other_dates)} too. "
                "If that date is wrong, delete those lines from the file."
            )

    def _new_line(
        self, judge: JudgeRate, date: datetime.date, plan: MonitorPlan, by: str | None
    ) -> HistoryLine:
        slices = [SliceCounts(**dict(part)) for part in judge.slices or ()]
        line = HistoryLine(
            format=1,
            date=date,
            flagged=judge.flagged,
            errors=judge.errors,
            unfinished=judge.unfinished or None,
            sample=plan.sample,
            judge=Standing(**dict(judge)),
            by=by,
            slices=slices or None,
            backfilled=self._is_backfill(judge, date, plan) or None,
            date_given=plan.date is not None,
            landmarks=plan.landmarks,
            includes=self._included_inputs(date, plan) or None,
        )
        # What is known about the date of these traces holds for every later run on them.
        for earlier in self._lines.values():
            if earlier.date == date and earlier.sample.input == plan.sample.input:
                line.date_given = line.date_given or earlier.date_given
                line.moved_from = line.moved_from or earlier.moved_from
        return line

    def _included_inputs(self, date: datetime.date, plan: MonitorPlan) -> list[str]:
        included = set()
        for line in self._lines.values():
            if line.date == date and line.landmarks and line.landmarks.checksums <= plan.met:
                included.add(line.sample.input)
        return sorted(included - {plan.sample.input})

    def _is_backfill(self, judge: Standing, date: datetime.date, plan: MonitorPlan) -> bool:
        """Whether a judge that has changed at some time is being run on a day before its latest."""
        replaced = self._lines.get(LineKey(date, plan.sample.input, judge.name))
        if replaced and replaced.judge.fingerprint == judge.fingerprint:
            return bool(replaced.backfilled)
        own = [line for line in self._lines.values() if line.judge.name == judge.name]
        has_changed = any(line.judge.fingerprint != judge.fingerprint for line in own)
        has_later_day = any(line.date > date and not is_future(line.date) for line in own)
        return has_changed and has_later_day

    def _put(self, line: HistoryLine) -> None:
        earlier = self._lines.get(line.key, line)
        if line.broke_off_before(earlier):
            return
        # A changed judge goes last. Before the day's other inputs, it would look changed and changed back.
        if earlier.judge.fingerprint != line.judge.fingerprint:
            del self._lines[line.key]
        self._lines[line.key] = line


def save_run(path: Path, plan: MonitorPlan, result: MonitorResult) -> History:
    """Adds a run to a history file, with whatever other runs have saved meanwhile."""
    history = History()

    def extended(data: bytes) -> bytes:
        nonlocal history
        history = History.parse(data, str(path))
        history.add(plan, result)
        return "".join(f"{line.text}\n" for line in history.lines).encode()

    rewrite(path, extended, create=True)
    return history


def _wrong_dates(same_traces: list[HistoryLine], given: datetime.date | None) -> set[datetime.date]:
    """The dates that these traces should lose: one in the future, and one that `--date` now corrects.

    A date that was itself given stays, since a quiet product can write the same log on two days.
    """
    dates = {line.date for line in same_traces}
    wrong = set(filter(is_future, dates))
    if given is None:
        return wrong
    for line in same_traces:
        # An older line does not say how it got its date. A forgotten `--date` leaves a single, later one.
        looks_forgotten = line.date_given is None and len(dates) == 1 and line.date > given
        if line.date_given is False or looks_forgotten:
            wrong.add(line.date)
    confirmed = {line.date for line in same_traces if line.date_given and not is_future(line.date)}
    return wrong - confirmed - {given}
