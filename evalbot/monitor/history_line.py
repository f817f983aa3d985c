"""One line of a history: what one judge found in one day's input. It holds counts, and no trace.

Rates follow from the counts, so a line cannot contradict itself. Each line stands alone and carries its
format, so that histories can be cut, joined and merged as text.
"""

import datetime
import json
from typing import Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from evalbot.config.values import Count
from evalbot.core.errors import InputError, describe_invalid
from evalbot.gate.result.parts import Part, optional
from evalbot.monitor.estimate import estimate
from evalbot.monitor.result import Draw, JudgeRate, Landmarks, SliceCounts, Standing
from evalbot.monitor.tally import Tally

FORMAT = 1


class LineKey(NamedTuple):
    """A history has one line for each of these."""

    date: datetime.date
    input: str
    judge: str


class HistoryLine(Part):
    format: Literal[1]
    date: datetime.date
    flagged: Count
    errors: Count
    unfinished: Count | None = optional()
    sample: Draw
    judge: Standing
    by: str | None = optional()
    slices: list[SliceCounts] | None = optional()
    backfilled: bool | None = optional()
    """It was judged after a later day, so a different fingerprint does not date a change of the judge."""
    date_given: bool | None = optional()
    """Whether `--date` gave the date. Lines from before this field do not say."""
    moved_from: datetime.date | None = optional()
    """The wrong date that these traces had. It keeps the old line out when histories are joined."""
    landmarks: Landmarks | None = optional()
    includes: list[str] | None = optional()
    """The day's earlier inputs whose landmarks all occur in this one."""
    written: str = Field(default="", exclude=True)
    """The line as it was read, with any field that a later version added."""

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.flagged > self.judged or any(part.passed < 0 for part in self.slices or ()):
            raise ValueError("it counts more traces than were sampled")
        if self.judge.matrix and min(self.judge.matrix.model_dump().values()) < 0:
            raise ValueError("a count in its matrix is below 0")
        return self

    @property
    def key(self) -> LineKey:
        return LineKey(self.date, self.sample.input, self.judge.name)

    @property
    def judged(self) -> int:
        return self.sample.sampled - self.errors - (self.unfinished or 0)

    @property
    def text(self) -> str:
        return self.written or json.dumps(self.model_dump(mode="json"))

    def rates(self) -> JudgeRate:
        """The judge's result in that run, but for why a trace got no verdict, which is not kept."""
        tally = Tally(
            flagged=self.flagged, passed=self.judged - self.flagged, unfinished=self.unfinished or 0
        )
        sizes = {}
        for part in self.slices or ():
            value = part.value or ""
            sizes[value] = part.sampled
            tally.slices[value] = Tally(flagged=part.flagged, passed=part.passed, unfinished=part.unfinished)
        rates = estimate(self.judge, self.sample, tally, sizes)
        return rates.model_copy(update={"error_causes": {}})

    def broke_off_before(self, other: Self) -> bool:
        """Whether this run lacks verdicts, and has fewer than the other."""
        return bool(self.errors) and self.judged < other.judged

    def supersedes(self, other: Self) -> bool:
        """Whether this run's input holds the other's traces and more, as a day's log holds its morning's."""
        if self.sample.traces <= other.sample.traces or self.broke_off_before(other):
            return False
        if other.sample.input in (self.includes or ()):
            return True
        if self.landmarks is None or other.landmarks is None:
            return False
        return self.landmarks.grew_from(other.landmarks)

    def moved_to(self, date: datetime.date, *, backfilled: bool) -> "HistoryLine":
        fields = json.loads(self.text)
        fields |= {"date": str(date), "date_given": True, "moved_from": str(self.date)}
        if backfilled:
            fields["backfilled"] = True
        return _validated(json.dumps(fields))


def parse_line(text: str, file: str, number: int) -> HistoryLine:
    try:
        return _validated(text)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        why = describe_invalid(invalid)
    found = first["input"]
    if first["loc"] == ("format",) and isinstance(found, int) and found > FORMAT:
        cause = f"This history has the newer format {found}, and this evalbot reads format {FORMAT}."
        raise InputError(cause, fix="Upgrade evalbot.", file=file, line=number)
    cause = f"This is not a line of an evalbot history ({why})."
    fix = "Restore or delete the line, or name another file with `--history`."
    raise InputError(cause, fix=fix, file=file, line=number)


def _validated(text: str) -> HistoryLine:
    return HistoryLine.model_validate_json(text).model_copy(update={"written": text.strip()})
