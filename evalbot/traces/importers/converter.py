"""Turns the rows of files into traces, by handing each to the reader that knows its shape."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from evalbot.core.batches import read_ahead
from evalbot.traces.importers import exchanges, format_keys, formats, rows, scores
from evalbot.traces.importers.disk import Groups, temporary_database
from evalbot.traces.importers.event_logs import EventLogs, is_log, may_be_event
from evalbot.traces.importers.joining import Sessions
from evalbot.traces.importers.mapping import FieldMapping, has_text
from evalbot.traces.importers.source import MAPPED_ROWS, PLAIN_ROWS, Found, Skipped, SourceTrace
from evalbot.traces.importers.source_texts import prose_in
from evalbot.traces.importers.spans import Span, as_steps
from evalbot.traces.importers.steps import Step
from evalbot.traces.importers.stitching import stitch
from evalbot.traces.trace import Fields
from evalbot.traces.values import filled

# Where formats hold their text. A config that names one of these judges such rows as they are.
_TEXT_KEYS = {"inputs", "outputs", "request", "response", "vars", "gradingResult", "contents", "trajectory"}
_TEXT_KEYS |= {"actualOutput", "actual_output", "turns", "data"}
# Whether a file is a log of events is told from this many of its rows.
_ROWS_TO_TELL_A_LOG = 200


def converted(
    files: Iterable[Iterator[Found]], kept: Collection[str], mapping: FieldMapping
) -> Iterator[Found]:
    with temporary_database() as database:
        converter = _Converter(database, kept, mapping)
        results = read_ahead(chain(chain.from_iterable(map(converter.read_file, files)), converter.finish()))
        if not mapping.join and "content" not in mapping.paths:
            yield from results
        else:
            sessions = Sessions(database, mapping)
            for found in results:
                if isinstance(found, Skipped):
                    yield found
                else:
                    yield from sessions.add(found)
            yield from sessions
        yield from converter.logs


class _Converter:
    """Hands each row to what can read it. The parts of a trace wait on disk for the end of the input."""

    def __init__(self, database: sqlite3.Connection, kept: Collection[str], mapping: FieldMapping) -> None:
        self._kept = kept
        self._read_by_judges = _TEXT_KEYS.intersection(kept)
        self._mapping = mapping
        self._rows = rows.RowReader(kept)
        self._exchanges = exchanges.Exchanges(database, self._rows)
        self._runs: Groups[Step | Span] = Groups(database, "steps")
        self._scores: Groups[scores.Score] = Groups(database, "scores")
        self.logs = EventLogs(database, mapping)
        self._undecided: list[SourceTrace] = []
        self._is_log = False

    def read_file(self, found: Iterator[Found]) -> Iterator[Found]:
        self._is_log = False
        for row in read_ahead(found):
            if isinstance(row, Skipped) or row.format != PLAIN_ROWS:
                yield row
            elif self._mapping.paths:
                yield from self._read_mapped(row)
            else:
                yield from self._read(row)
        yield from self._decide()
        yield from self._exchanges.release()

    def finish(self) -> Iterator[Found]:
        yield from self._exchanges.finish()
        runs = (as_steps(parts, self._mapping) for parts in read_ahead(self._runs))
        for steps in read_ahead(runs):
            yield stitch(steps, self._scores_for(steps))
        for left_over in self._scores:
            for score in left_over:
                reason = "no file holds the trace that this score is for"
                yield Skipped(score.file, score.line, reason, unrelated=True)

    def _scores_for(self, steps: list[Step]) -> Fields:
        if not self._scores.was_used:
            return {}
        targets = dict.fromkeys([steps[0].run, *(step.id for step in steps)])
        return scores.by_name([score for target in targets for score in self._scores.pop(target)])

    def _read_mapped(self, row: SourceTrace) -> Iterator[Found]:
        """Reads a row by the user's paths. One in which they find no text may be in a known format."""
        mapping = self._mapping
        steps = formats.span_contents(row)
        if steps:
            yield from self._keep_parts(steps, row)
            return
        values = mapping.values_in(row.fields)
        if has_text(values):
            mapped = SourceTrace(row.fields | values, row.file, row.line, MAPPED_ROWS, row.fields)
            yield rows.RowReader().read(rows.with_stated_error(mapped))
            return
        if not mapping.locates_text:
            yield from self._read(SourceTrace(row.fields | filled(values), row.file, row.line))
        elif formats.contents(row) or exchanges.is_exchange(row.fields) or _has_reply_field(row.fields):
            yield from self._read(row)
        elif any(prose_in(row.fields)):
            yield row.unreadable("the mapped paths lead to no text in it")
        else:
            yield row.skipped("it holds no text", unrelated=True)

    def _read(self, row: SourceTrace) -> Iterable[Found]:
        is_waited_for = self._undecided or self._exchanges.waiting
        if format_keys.is_plain(row.fields) and not is_waited_for:
            return [row if "output" in self._kept else self._rows.read(row)]
        if "output" in row.fields and format_keys.OF_TOOLS.isdisjoint(row.fields):
            row = rows.with_stated_error(row)
        if not self._read_by_judges.isdisjoint(row.fields):
            return [self._rows.read(row)]
        held = formats.contents(row)
        if held:
            return self._keep_parts(held, row)
        if self._is_log:
            return self._read_beside_events(row)
        if not self._undecided and not may_be_event(row.fields, self._kept):
            return self._exchanges.add(row)
        self._undecided.append(row)
        if len(self._undecided) < _ROWS_TO_TELL_A_LOG:
            return []
        return self._decide()

    def _decide(self) -> Iterator[Found]:
        """Reads the rows that were held back until it was known whether their file is a log of events."""
        undecided = self._undecided
        self._undecided = []
        events = [row for row in undecided if may_be_event(row.fields, self._kept)]
        if events and is_log([row.fields for row in events]):
            self._is_log = True
            self.logs.start_file(events)
        for row in undecided:
            if self._is_log:
                yield from self._read_beside_events(row)
            else:
                yield from self._exchanges.add(row)

    def _read_beside_events(self, row: SourceTrace) -> Iterator[Found]:
        if self.logs.takes(row.fields, self._kept):
            self.logs.add(row)
        else:
            yield from self._exchanges.add(row)

    def _keep_parts(self, contents: Iterable[formats.Content], row: SourceTrace) -> Iterator[Found]:
        """Stores the steps and scores, and gives back the rest."""
        for each in contents:
            if isinstance(each, scores.Score):
                self._scores.add(each.target, each)
            elif not isinstance(each, Step | Span):
                yield each
            elif each.run:
                each.file = row.file
                each.line = row.line
                self._runs.add(each.run, each)
            else:
                is_unrelated = isinstance(each, Step) and each.kind == "other"
                yield row.skipped("this record belongs to no trace", unrelated=is_unrelated)


def _has_reply_field(fields: Fields) -> bool:
    return "output" in fields or "messages" in fields
