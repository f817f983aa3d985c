"""The history: one JSON line for each day, input and judge, with counts and never a rate or a trace.

Rates follow from the counts, so a line cannot contradict itself. Each line stands alone and carries
its format, so that histories can be cut, joined and merged as text.
"""

import datetime
import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from evalbot.config.values import Count
from evalbot.core.errors import InputError, describe_invalid
from evalbot.files.rewriting import rewrite
from evalbot.files.text import decode, refuse_conflict_markers
from evalbot.gate.result.parts import Part, optional
from evalbot.monitor.result import Draw, MonitorResult, Standing

FORMAT = 1


class HistoryLine(Part):
    format: Literal[1]
    date: datetime.date
    flagged: Count
    errors: Count
    unfinished: Count | None = optional()
    sample: Draw
    judge: Standing
    backfilled: bool | None = optional()
    """It was judged after a later day, so a different fingerprint does not date a change of the judge."""
    written: str = Field(default="", exclude=True)
    """The line as it was read, with any field that a later version added."""

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.flagged > self.judged:
            raise ValueError("it counts more traces than were sampled")
        if self.judge.matrix and min(self.judge.matrix.model_dump().values()) < 0:
            raise ValueError("a count in its matrix is below 0")
        return self

    @property
    def judged(self) -> int:
        return self.sample.sampled - self.errors - (self.unfinished or 0)


class History:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._load(path.read_bytes() if path and path.exists() else b"")

    @property
    def lines(self) -> list[HistoryLine]:
        """Oldest first. Those of one day are in the order of their runs."""
        return sorted(self._lines.values(), key=lambda line: line.date)

    def add(self, result: MonitorResult, date: datetime.date | None, *, save: bool) -> None:
        def extended(data: bytes) -> bytes:
            self._load(data)  # Another run may have saved meanwhile.
            self._add(result, date)
            texts = (line.written or json.dumps(line.model_dump(mode="json")) for line in self.lines)
            return "".join(f"{text}\n" for text in texts).encode()

        if self._path and save:
            rewrite(self._path, extended, create=True)
        else:
            self._add(result, date)

    def _load(self, data: bytes) -> None:
        # By day, input and judge.
        self._lines: dict[tuple[datetime.date, str, str], HistoryLine] = {}
        text = decode(data, name := str(self._path))
        refuse_conflict_markers(text, name)
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                self._put(_parse(line, name, number).model_copy(update={"written": line.strip()}))

    def _add(self, result: MonitorResult, date: datetime.date | None) -> None:
        """Traces that are already here keep their latest date, unless one is given."""
        known = (line.date for line in self.lines if line.sample.input == result.sample.input)
        date = date or max(known, default=datetime.datetime.now(datetime.UTC).date())
        for judge in result.judges:
            line = HistoryLine(
                format=1,
                date=date,
                flagged=judge.flagged,
                errors=judge.errors,
                unfinished=judge.unfinished or None,
                sample=result.sample,
                judge=Standing(**dict(judge)),
                backfilled=self._is_backfill(judge, date, result.sample.input) or None,
            )
            self._put(line)

    def _is_backfill(self, judge: Standing, date: datetime.date, input: str) -> bool:
        replaced = self._lines.get((date, input, judge.name))
        if replaced and replaced.judge.fingerprint == judge.fingerprint:
            return bool(replaced.backfilled)
        own = [line for line in self.lines if line.judge.name == judge.name]
        has_changed = any(line.judge.fingerprint != judge.fingerprint for line in own)
        return has_changed and any(line.date > date for line in own)

    def _put(self, line: HistoryLine) -> None:
        key = line.date, line.sample.input, line.judge.name
        earlier = self._lines.get(key, line)
        # A rerun that broke off must not wipe out one that got further.
        if line.errors and line.judged < earlier.judged:
            return
        # Before the day's other inputs, a changed judge would look like a change and its undoing.
        if earlier.judge.fingerprint != line.judge.fingerprint:
            del self._lines[key]
        self._lines[key] = line


def _parse(line: str, file: str, number: int) -> HistoryLine:
    try:
        return HistoryLine.model_validate_json(line)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        why = describe_invalid(invalid)
    version = error["input"] if error["loc"] == ("format",) else None
    if isinstance(version, int) and version > FORMAT:
        cause = f"This history has the newer format {version}, and this evalbot reads format {FORMAT}."
        raise InputError(cause, fix="Upgrade evalbot.", file=file, line=number)
    cause = f"This is not a line of an evalbot history ({why})."
    fix = "Restore or delete the line, or name another file with `--history`."
    raise InputError(cause, fix=fix, file=file, line=number)
